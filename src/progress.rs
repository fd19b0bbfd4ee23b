//! What a run says while it goes.

use std::time::Duration;

use crate::failure::Failure;

/// The name under which work that belongs to no node is shown. No node's name has a bracket.
pub const CLUSTER: &str = "(cluster)";

#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    Doing(&'a str),
    /// A change was made.
    Did(&'a str, Duration),
    Retrying(&'a Failure, Duration),
    /// Nothing more will be done there.
    Finished,
    Failed(&'a Failure),
    Warning(&'a str),
}

pub trait Progress {
    /// `place` is a node's name, or [`CLUSTER`].
    fn report(&self, place: &str, event: Event);
}

pub struct Silence;

impl Progress for Silence {
    fn report(&self, _place: &str, _event: Event) {}
}
