//! Makes a node a member of a kubeadm cluster.

mod config;
pub(super) mod etcd;

use std::time::Duration;

use config::DISCOVERY;

use super::{NODE_IS_UP, Site, Topology, Wants, downloads, runtime};
use crate::catalog::Version;
use crate::catalog::kubernetes::{self as catalog, IMAGE_REGISTRY};
use crate::host::facts::runtimes::KUBELET_SOCKET;
use crate::host::resources::{Command, File, Import, Package, Service};
use crate::host::{After, Facts, Library, Script};
use crate::spec::{Kubernetes, Node, Role};

const KUBEADM: Library = include_str!("kubeadm.sh");
const INVITE: Library = include_str!("invite.sh");
const LEAVE: Library = include_str!("leave.sh");

const CONFIG: &str = "/etc/sheerleg/kubeadm.yaml";
const TIME_LIMIT: Duration = Duration::from_secs(1200);

pub(super) fn member(wants: &mut Wants, site: &Site, kubernetes: &Kubernetes, node: &Node, facts: &Facts) {
    let topology = site.topology;
    let release = topology.release(kubernetes);
    downloads::repository(
        wants,
        "kubernetes/repository",
        catalog::repository(release, &facts.os),
        facts,
        &site.spec.mirrors,
    );
    // Members of one series may differ in their patch, and a running one is not upgraded in passing.
    let own = facts.kubelet.filter(|&found| facts.joined && kubernetes.version.admits(found));
    wants.install(["kubeadm", "kubelet", "kubectl"].map(|name| Package::at(name, own.or(Some(release)))));

    let pull = pull_images(release, node);
    wants.after_packages("kubernetes/images", until_joined("pull the Kubernetes images", pull));

    let starts_cluster = topology.leader().is_some_and(|leader| leader.name == node.name)
        && topology.control_planes().next().is_some_and(|first| first.name == node.name);
    let config = if starts_cluster { config::for_init } else { config::for_join };
    wants.after_packages("kubernetes/config", File::ours(CONFIG, &config(site, kubernetes, node, facts)));
    if starts_cluster {
        let init = Script::literal("kubeadm init --skip-token-print --config").arg(CONFIG);
        wants.after_packages(
            "kubernetes/init",
            until_joined("start the control plane", attempt(init).then(Script::call(KUBEADM, "wait_for_controllers"))),
        );
    } else {
        join(wants, topology, kubernetes, node, facts);
    }
    wants.after_packages(NODE_IS_UP, Service::running("kubelet")).watches =
        vec!["kubernetes/build".into(), "kubernetes/build-unit".into()];
}

/// Only saves time: kubeadm and the kubelet pull what is missing.
fn pull_images(release: Version, node: &Node) -> Script {
    if node.pool.role == Role::ControlPlane {
        let arguments = [runtime::cri_socket(node), "--kubernetes-version", &format!("v{release}")];
        return Script::literal("kubeadm config images pull --cri-socket").args(arguments);
    }
    let proxy = format!("{IMAGE_REGISTRY}/kube-proxy:v{release}");
    let pull = Script::call(KUBEADM, "pull_node_images").arg(runtime::name_of(node).name());
    pull.arg(catalog::pause_image(release)).arg(proxy)
}

fn join(wants: &mut Wants, topology: &Topology, kubernetes: &Kubernetes, node: &Node, facts: &Facts) {
    let leader = topology.leader().map(|leader| leader.name.clone()).unwrap_or_default();
    let mut command =
        until_joined("join the cluster", attempt(Script::call(KUBEADM, "join_cluster").args([CONFIG, DISCOVERY])));
    let invitation =
        Script::call(INVITE, "print_invitation").arg(format!("https://{}", topology.api_endpoint(kubernetes)));
    command.imports.push(Import { variable: "INVITATION", from: leader.clone(), script: invitation });
    let mut first = vec![leader.clone()];
    if node.pool.role == Role::ControlPlane {
        command.imports.push(Import {
            variable: "SHARED_PKI",
            from: leader,
            script: Script::call(INVITE, "print_shared_pki"),
        });
        // etcd takes one new member at a time.
        let earlier = topology.control_planes().take_while(|peer| peer.name != node.name);
        first.extend(earlier.filter(|peer| peer.answers && !peer.joined).last().map(|peer| peer.name.clone()));
        first.dedup();
    }
    let step = wants.after_packages("kubernetes/join", command);
    if !facts.joined {
        step.after = first.into_iter().map(|node| After { node, step: NODE_IS_UP }).collect();
    }
}

fn until_joined(summary: &str, run: Script) -> Command {
    Command::new(summary, Script::call(KUBEADM, "node_has_joined"), run).detached(TIME_LIMIT)
}

fn attempt(kubeadm: Script) -> Script {
    Script::call(KUBEADM, "begin_attempt")
        .using(KUBELET_SOCKET)
        .then(kubeadm)
        .then(Script::call(KUBEADM, "end_attempt"))
}

pub(super) fn leave() -> Script {
    Script::call(LEAVE, "leave_cluster").using(KUBEADM).using(KUBELET_SOCKET)
}
