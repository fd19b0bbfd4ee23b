//! RKE2 through real zypper, dnf and systemd. Its program is a strict stand-in that runs real Kubernetes.

mod clusters;
mod refusals;

use crate::support::Cluster;

/// The stand-in has no pod network of its own.
fn kubernetes(more: &str) -> String {
    format!("kubernetes: {{distribution: rke2, version: v1.34.3+rke2r1, cni: bridge{more}}}\n")
}

#[track_caller]
fn kubectl(cluster: &Cluster, server: &str, arguments: &str) -> String {
    let kubectl = "/var/lib/rancher/rke2/bin/kubectl --kubeconfig /etc/rancher/rke2/rke2.yaml";
    cluster.sh(server, &format!("{kubectl} {arguments}"))
}
