//! The host that serves the cluster from outside it.

use super::{Site, Wants};
use crate::catalog::security::ports::Ports;
use crate::host::Facts;
use crate::spec::{Node, Spec};

pub(super) fn host(_wants: &mut Wants, _site: &Site, _node: &Node, _facts: &Facts) {}

/// What it listens on.
pub(super) fn ports(_spec: &Spec) -> Vec<Ports> {
    Vec::new()
}
