//! What a pool asks of AWS.

use super::Review;
use crate::spec::{Pool, Spec};

pub fn check(_review: &mut Review, _spec: &Spec, _pool: &Pool) {}
