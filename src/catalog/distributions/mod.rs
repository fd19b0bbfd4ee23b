//! The distributions of Kubernetes that run on one machine.

pub mod kind;
pub mod microk8s;
pub mod rke2;
