//! driver-image.

use clap::Subcommand;

use super::{Ending, Shell};
use crate::failure::Failure;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Build it, and push it under the name that the operator will ask for
    Build,
}

pub(super) async fn run(_shell: &Shell, _command: &Command) -> Ending {
    Err(Failure::usage("this release builds no driver image yet").into())
}
