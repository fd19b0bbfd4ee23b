//! Holodeck's verbs and Action, as far as they need no machine.

mod cloud;
mod launcher;
mod verbs;

#[path = "../../common/runner.rs"]
mod runner;
