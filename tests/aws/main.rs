//! The provider aws: the real binary against moto, behind a proxy that is as strict as AWS and injects faults.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod balancer;
mod catalogue;
mod changes;
mod cleanup;
mod contract;
mod credentials;
mod faults;
mod images;
mod launch;
mod preflight;
mod support;
mod teardown;
#[path = "../common/tools.rs"]
mod tools;
