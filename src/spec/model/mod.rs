//! The resolved file: defaults filled in, paths absolute, every value valid.

mod access;
mod gpu;
mod hook;
mod kubernetes;
mod mirrors;
mod origin;
mod pool;
mod provider;
mod software;

use std::sync::Arc;

pub use access::*;
pub use gpu::*;
pub use hook::*;
pub use kubernetes::*;
pub use mirrors::*;
pub use origin::*;
pub use pool::*;
pub use provider::*;
pub use software::*;

pub const API_VERSION: &str = "sheerleg/v1";
pub const KIND: &str = "Cluster";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Spec {
    pub name: String,
    pub provider: Provider,
    pub ssh: Ssh,
    pub pools: Vec<Arc<Pool>>,
    pub kubernetes: Option<Kubernetes>,
    pub mirrors: Mirrors,
    pub hooks: Vec<Hook>,
    /// What each pool starts from. A node's own settings are on its pool.
    pub defaults: PoolDefaults,
}

impl Spec {
    /// Every node, in the file's order.
    pub fn nodes(&self) -> Vec<Node> {
        let of_pool = |pool: &Arc<Pool>| {
            let node = |index: usize| {
                let host = pool.hosts.get(index).cloned();
                let name = host.as_ref().and_then(|host| host.name.clone());
                Node {
                    name: name.unwrap_or_else(|| format!("{}-{}", pool.name, index + 1)),
                    pool: Arc::clone(pool),
                    host,
                }
            };
            (0..pool.count).map(node).collect::<Vec<_>>()
        };
        self.pools.iter().flat_map(of_pool).collect()
    }

    pub fn control_planes_take_workloads(&self) -> bool {
        let said = self.kubernetes.as_ref().and_then(|kubernetes| kubernetes.schedulable_control_plane);
        said.unwrap_or_else(|| self.count(Role::Worker) == 0)
    }

    /// How many nodes have this role.
    pub fn count(&self, role: Role) -> usize {
        self.pools.iter().filter(|pool| pool.role == role).map(|pool| pool.count).sum()
    }

    /// Whether the provider puts a load balancer of its own before the control planes.
    pub fn provider_balances(&self) -> bool {
        matches!(self.provider, Provider::Aws(_))
            && self.kubernetes.as_ref().is_some_and(|kubernetes| kubernetes.endpoint.is_none())
            && self.count(Role::ControlPlane) > 1
            && self.count(Role::Infra) == 0
    }
}
