//! etcd on machines of its own.

use crate::catalog::security::ports::Ports;
use crate::host::Facts;
use crate::recipes::{Site, Wants};
use crate::spec::Node;

pub const PORTS: &[Ports] = &[];

pub(in crate::recipes) fn member(_wants: &mut Wants, _site: &Site, _node: &Node, _facts: &Facts) {}
