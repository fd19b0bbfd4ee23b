//! What a load balancer or an etcd member needs of a machine.

use super::{Findings, Subject};

pub(super) fn check(_subject: &Subject, _findings: &mut Findings) {}
