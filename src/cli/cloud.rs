//! cleanup and os ami: what is asked of AWS with no cluster in hand.

use clap::Args;

use super::{Ending, Shell};
use crate::failure::Failure;

#[derive(Debug, Args)]
pub struct Cleanup {}

#[derive(Debug, Args)]
pub struct Ami {}

pub(super) async fn cleanup(_shell: &Shell, _arguments: &Cleanup) -> Ending {
    Err(Failure::usage("this release has no provider aws yet").into())
}

pub(super) async fn ami(_shell: &Shell, _arguments: &Ami) -> Ending {
    Err(Failure::usage("this release has no provider aws yet").into())
}
