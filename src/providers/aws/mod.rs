//! EC2 instances, with the network that they need.

use super::Provider;
use crate::failure::{Failure, Result};
use crate::spec::{self, Spec};
use crate::state::Store;

pub(super) fn provider<'a>(
    _spec: &'a Spec,
    _settings: &'a spec::Aws,
    _store: &'a Store,
) -> Result<Box<dyn Provider + 'a>> {
    Err(Failure::usage("this release has no provider aws yet"))
}
