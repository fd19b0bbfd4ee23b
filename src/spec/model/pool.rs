//! Pools, and the nodes that they stand for.

use std::collections::BTreeMap;
use std::fmt;
use std::net::Ipv4Addr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Gpu, HostSettings, Login, Runtime, Secret};
use crate::catalog::{Arch, Os};
use crate::spec::choice::spelled;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pool {
    pub name: String,
    pub role: Role,
    /// With `hosts`, their number.
    pub count: usize,
    /// Ranges are expanded.
    pub hosts: Vec<Host>,
    pub os: Option<Os>,
    /// For an offline plan, where the OS is detected.
    pub assume_os: Option<Os>,
    pub arch: Option<Arch>,
    pub image: Option<String>,
    pub image_owner: Option<String>,
    /// With `aws`, always set.
    pub instance_type: Option<String>,
    pub spot: bool,
    pub cpus: Option<u32>,
    pub memory: Option<Size>,
    pub disk: Option<Size>,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
    /// The file's `host`, with the pool's own on top.
    pub host: HostSettings,
    /// The file's `runtime`, with the pool's own on top.
    pub runtime: Option<Runtime>,
    /// The file's `gpu`, with the pool's own on top.
    pub gpu: Option<Gpu>,
}

impl Pool {
    /// What to plan for while no machine can be asked.
    pub fn expected_os(&self) -> Option<&Os> {
        self.os.as_ref().or(self.assume_os.as_ref())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    ControlPlane,
    Worker,
    /// Serves the cluster from outside it: its load balancer.
    Infra,
    /// Runs etcd for the control planes, which then run none.
    Etcd,
}

impl Role {
    /// Whether its machines are nodes of Kubernetes.
    pub fn is_member(self) -> bool {
        matches!(self, Self::ControlPlane | Self::Worker)
    }
}

spelled!(Role { ControlPlane => "control-plane", Worker => "worker", Infra => "infra", Etcd => "etcd" });

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Host {
    pub name: Option<String>,
    /// The file's `address`.
    pub login: Login,
    /// The address that other nodes use, where it is not the one that SSH reaches.
    pub node_ip: Option<Ipv4Addr>,
    /// In lower case, with colons.
    pub mac: Option<String>,
    pub bmc: Option<Bmc>,
    /// Bootstraps the cluster, then joins it.
    pub bootstrap: bool,
}

impl From<Login> for Host {
    fn from(login: Login) -> Self {
        Self { name: None, login, node_ip: None, mac: None, bmc: None, bootstrap: false }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bmc {
    pub address: String,
    pub user: Option<String>,
    pub password: Option<Secret>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Node {
    pub name: String,
    pub pool: Arc<Pool>,
    pub host: Option<Host>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Taint {
    pub key: String,
    pub value: Option<String>,
    pub effect: TaintEffect,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaintEffect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

spelled!(TaintEffect { NoSchedule => "NoSchedule", PreferNoSchedule => "PreferNoSchedule", NoExecute => "NoExecute" });

/// As `kubectl taint` takes it.
impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self { key, value: Some(value), effect } => write!(f, "{key}={value}:{effect}"),
            Self { key, value: None, effect } => write!(f, "{key}:{effect}"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    pub mebibytes: u64,
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.mebibytes {
            whole if whole.is_multiple_of(1024) => write!(f, "{}GiB", whole / 1024),
            mebibytes => write!(f, "{mebibytes}MiB"),
        }
    }
}
