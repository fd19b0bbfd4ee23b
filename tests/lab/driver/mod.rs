//! The driver through real dnf, zypper and apt, with stand-ins for its packages, the GPU and the kernel.

mod faults;
mod origins;
mod packages;

use sheerleg::host::quote;

use crate::support::{Cluster, Hosts, mirrors, pool};

const MACHINE: &str = include_str!("machine/give-gpu.sh");

/// All the set-up that `gpu.driver` needs on a node: a Tesla T4, a kernel, and a repository with its headers.
pub fn give_gpu(hosts: &Hosts, node: &str) {
    hosts.sh(node, &gpu_set_up());
}

/// The same, as shell for root on the node.
pub fn gpu_set_up() -> String {
    let (kmod, site) = (quote(include_str!("machine/kmod.sh")), mirror_of("kernels.invalid"));
    format!("{MACHINE}\nprintf %s {kmod} >/usr/local/sbin/kmod.sh\ngive_gpu {site}")
}

/// Shell that may use the functions of `give-gpu.sh`.
fn on_machine(hosts: &Hosts, node: &str, line: &str) -> String {
    hosts.sh(node, &format!("{MACHINE}\n{line}"))
}

/// Over plain HTTP, since a node has the lab's CA only after `up`.
fn mirror_of(host: &str) -> String {
    let mirrors = mirrors();
    let registry = mirrors.split_once("  registries:").unwrap().1.split_once("https://").unwrap().1;
    format!("http://{}/{host}", registry.split(':').next().unwrap())
}

/// Hosts with a GPU each, and a cluster of them. A node is named after its OS, without the release.
struct Rig {
    // Dropped first, while its hosts are there.
    cluster: Cluster,
    hosts: Hosts,
    names: Vec<&'static str>,
}

impl Rig {
    fn new(systems: &[&'static str]) -> Self {
        let names: Vec<&str> = systems.iter().map(|os| os.split('-').next().unwrap()).collect();
        let hosts = Hosts::new(&names.iter().zip(systems).map(|(name, os)| pool(name, os, "")).collect::<String>());
        for name in &names {
            give_gpu(&hosts, &format!("{name}-1"));
        }
        Self { cluster: hosts.cluster(""), hosts, names }
    }

    fn ask_for(&self, driver: &str) -> &Cluster {
        let entry = |name| format!("- {{name: {name}, hosts: [{}]}}\n", self.hosts.address(&format!("{name}-1")));
        let nodes: String = self.names.iter().map(entry).collect();
        self.cluster.write(&format!("{}nodes:\n{nodes}gpu: {{driver: {driver}}}", self.hosts.access("")));
        &self.cluster
    }

    /// `up`, after which nothing is left to do.
    #[track_caller]
    fn converge(&self, driver: &str) {
        self.ask_for(driver).up();
        assert_eq!(self.cluster.changes(), [""; 0]);
    }

    #[track_caller]
    fn sh(&self, name: &str, line: &str) -> String {
        on_machine(&self.hosts, &format!("{name}-1"), line)
    }

    /// The release that answers and its flavour, with persistenced running.
    #[track_caller]
    fn driver(&self, name: &str) -> String {
        let line = "systemctl is-active --quiet nvidia-persistenced
            nvidia-smi --query-gpu=driver_version --format=csv,noheader
            if grep -q P /sys/module/nvidia/taint; then echo proprietary; else echo open; fi";
        self.sh(name, line).replace('\n', " ")
    }
}
