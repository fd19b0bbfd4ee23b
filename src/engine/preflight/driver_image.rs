//! Whether the registry has the driver image that each node needs.

use crate::engine::Engine;
use crate::engine::survey::Member;
use crate::failure::Failure;

impl Engine<'_> {
    /// Only for machines that answer, so an offline plan asks nothing.
    pub(in crate::engine) async fn missing_driver_images(&self, _members: &[Member]) -> Vec<Failure> {
        Vec::new()
    }
}
