//! A control plane's way round the load balancer.
//!
//! A balancer that keeps the client's address cannot return a connection to the machine that made it, and a new one
//! passes nothing until its checks succeed. So a control plane's own connections to the endpoint are turned to an
//! API server. Unlike an edit of the kubeconfigs, that also serves kube-proxy and the pod network's agents.

use std::time::Duration;

use crate::catalog::kubernetes::API_PORT;
use crate::host::resources::{Command, File, Service};
use crate::host::{FAIL, Library, Script};
use crate::recipes::{Peer, Topology, Wants};
use crate::spec::{Endpoint, Kubernetes, Node, Role};

const SHORTCUT: Library = include_str!("shortcut.sh");

const SCRIPT: &str = "/etc/sheerleg/api-shortcut.sh";
const UNIT: &str = "sheerleg-api-shortcut.service";

pub(super) struct Shortcut<'a> {
    endpoint: Endpoint,
    own: &'a Peer,
}

impl<'a> Shortcut<'a> {
    /// Nodes speak IPv4 to each other, so none leads away from an IPv6 address.
    pub fn of(topology: &'a Topology, kubernetes: &Kubernetes, node: &Node) -> Option<Self> {
        let endpoint = topology.front(kubernetes).filter(|endpoint| !endpoint.host.contains(':'))?;
        let own = topology.peer(&node.name).filter(|peer| peer.role == Role::ControlPlane)?;
        Some(Self { endpoint, own })
    }

    /// For a node that has no API server yet.
    pub fn lead_to(&self, server: &Peer) -> Script {
        self.call("lay_shortcut", server)
    }

    pub fn lead_home(&self) -> Script {
        self.lead_to(self.own)
    }

    /// Now, and after a reboot.
    pub fn keep(&self, wants: &mut Wants) {
        let summary = format!("reach {} at this node's own API server", self.endpoint);
        let lay = Command::new(summary, self.call("shortcut_leads", self.own), self.lead_home());
        wants.after_packages("kubernetes/shortcut", lay.detached(Duration::from_secs(600)));
        wants.after_packages("kubernetes/shortcut-script", File::ours(SCRIPT, &self.lead_home().to_string()));
        wants.after_packages("kubernetes/shortcut-unit", File::ours(unit_path(), &unit()));
        wants.after_packages("kubernetes/shortcut-service", Service::running(UNIT));
    }

    fn call(&self, function: &'static str, server: &Peer) -> Script {
        let Endpoint { host, port } = &self.endpoint;
        let target = format!("{}:{API_PORT}", server.host());
        Script::call(SHORTCUT, function).using(FAIL).args([host, &port.to_string(), &target])
    }
}

/// The rules go with the cluster's others.
pub(super) fn remove() -> Script {
    let stop = Script::literal("systemctl disable --now").arg(UNIT).then(Script::literal("rm").arg(unit_path()));
    stop.when(Script::literal("test -e").arg(unit_path()))
}

fn unit_path() -> String {
    format!("/etc/systemd/system/{UNIT}")
}

/// Not a oneshot, so that a name which does not resolve holds up no boot.
fn unit() -> String {
    format!(
        "[Unit]\nDescription=Way from this control plane to its own API server\nWants=network-online.target\n\
         After=network-online.target firewalld.service\n\n\
         [Service]\nRemainAfterExit=yes\nExecStart=/bin/sh -eu {SCRIPT}\n\n[Install]\nWantedBy=multi-user.target\n"
    )
}
