//! What an infra node forwards, as data.

use crate::catalog::distributions::rke2::SUPERVISOR_PORT;
use crate::catalog::kubernetes::API_PORT;
use crate::spec::{Distribution, Role, Spec};

/// A TCP port, passed on to the same port of some nodes.
pub(super) struct Frontend {
    pub name: &'static str,
    pub port: u16,
    pub to: Role,
    /// Asked over HTTPS. Without one, a node that accepts connections is healthy.
    pub health_path: Option<&'static str>,
}

const API: Frontend = Frontend { name: "api", port: API_PORT, to: Role::ControlPlane, health_path: Some("/readyz") };

const RKE2_SUPERVISOR: Frontend =
    Frontend { name: "supervisor", port: SUPERVISOR_PORT, to: Role::ControlPlane, health_path: None };

pub(super) fn of(spec: &Spec) -> &'static [Frontend] {
    match spec.kubernetes.as_ref().map(|kubernetes| kubernetes.distribution) {
        None => &[],
        Some(Distribution::Rke2) => &[API, RKE2_SUPERVISOR],
        Some(_) => &[API],
    }
}

pub fn listening_ports(spec: &Spec) -> Vec<u16> {
    of(spec).iter().map(|frontend| frontend.port).collect()
}
