//! The real kind, kubeadm and containerd, over a stand-in for Docker in which nothing runs.
//!
//! The lab's kind is not upstream's own binary, so `up` would refuse it. The steps after its download
//! are taken from the plan's script.

use std::fs::File;

use crate::builds::sources::site;
use crate::support::{Cluster, Hosts, Run, changes, mirrors, pool};

const HOST: &str = "host-1";
const NODE: &str = "/var/lib/stand-in-docker/node";
const KIND: &str =
    "kubernetes: {distribution: kind, version: v1.34.3, podCidr: 10.50.0.0/16, serviceCidr: 10.60.0.0/20}";

fn host() -> Hosts {
    let pools = pool("host", "debian-12", "");
    let hosts = Hosts::new(&pools);
    hosts.machines.write(&format!("nodes:\n{pools}runtime: containerd\n{}", mirrors()));
    hosts.machines.up();
    let (tools, stand_ins) = (site("build-tools"), site("stand-ins"));
    let set_up = format!(
        "rm -r /etc/sheerleg; cd /usr/local/bin; curl -fsS {stand_ins}/kind.tar | tar -x --no-overwrite-dir
         curl -fsS -O {tools}/kind -O {stand_ins}/kubernetes/kubeadm; chmod +x kind kubeadm
         echo runtime >/usr/bin/nvidia-container-runtime; systemd-run --unit docker sleep infinity"
    );
    hosts.sh(HOST, &set_up);
    hosts
}

fn run_steps(hosts: &Hosts, cluster: &Cluster) -> Run {
    let script = cluster.run(&["plan", "--offline", "--script", "gpu-1"]).succeeded().stdout;
    let mut wanted = true;
    let is_wanted = |line: &&str| {
        let id = line.strip_prefix("# ").and_then(|rest| rest.split_once(": ")).map(|(id, _)| id);
        if let Some(id) = id.filter(|id| id.contains('/') && !id.contains(' ')) {
            wanted = id == "base/owner" || (id.starts_with("kubernetes/") && id != "kubernetes/kind");
        }
        wanted
    };
    std::fs::write(cluster.path("steps"), script.lines().filter(is_wanted).collect::<Vec<_>>().join("\n")).unwrap();
    let mut command = hosts.machines.command(&["ssh", HOST, "--", "sudo", "sh", "-c", "cat >/steps && sh /steps"]);
    Run::of(command.stdin(File::open(cluster.path("steps")).unwrap()))
}

#[test]
#[ignore = "slow: make test-all"]
fn kind_makes_a_node_with_our_name_ranges_mirrors_and_nvidia_handler_once_and_down_deletes_it() {
    let hosts = host();
    let nodes = format!("nodes: [{{name: gpu, os: debian-12, hosts: [{}]}}]\n", hosts.address(HOST));
    let cluster = hosts.cluster(&format!("{nodes}{KIND}\ngpu: {{toolkit: {{defaultRuntime: true}}}}"));
    let read = |path: &str| hosts.sh(HOST, &format!("cat {path}"));
    let nodes_made = || hosts.sh(HOST, "grep -c '^run ' /var/lib/stand-in-docker/calls");

    // As a run that was killed leaves it.
    hosts.sh(HOST, "mkdir -p /var/lib/stand-in-docker/node /etc/sheerleg/kind; touch /etc/sheerleg/kind/unfinished");
    run_steps(&hosts, &cluster).succeeded();
    let expected = [
        ("arguments", "--publish=0.0.0.0:6443:6443/TCP"),
        ("arguments", "kindest/node:v1.34.3@sha256:"),
        ("arguments", "--volume=/etc/sheerleg/kind/certs.d:/etc/containerd/certs.d:ro"),
        ("kind/kubeadm.conf", "name: gpu-1"),
        ("kind/kubeadm.conf", "podSubnet: 10.50.0.0/16"),
        ("kind/kubeadm.conf", "serviceSubnet: 10.60.0.0/20"),
        ("containerd-dump", "runtimes.nvidia]"),
        ("containerd-dump", "/usr/bin/nvidia-container-runtime"),
        ("containerd-dump", "/etc/containerd/certs.d"),
        ("usr/bin/nvidia-container-runtime", "runtime"),
    ];
    for (file, text) in expected {
        let content = read(&format!("{NODE}/{file}"));
        assert!(content.contains(text), "`{text}` is not in {file}:\n{content}");
    }
    assert!(read("/etc/sheerleg/kind/certs.d/nvcr.io/hosts.toml").contains("/etc/containerd/certs.d/mirrors.crt"));

    run_steps(&hosts, &cluster).succeeded();
    assert_eq!(nodes_made(), "1");

    cluster.write(&format!("{}{nodes}{KIND}", hosts.access("")));
    let plan = cluster.run(&["plan", "-o", "json"]).failed(2, &["cannot gain or lose its GPUs"]);
    assert!(!changes(&plan.json()).contains(&"gpu-1 kubernetes/init".into()));
    cluster.write(&format!("{}{nodes}{}", hosts.access(""), KIND.replace("1.34.3", "1.35")));
    cluster.run(&["plan"]).failed(2, &["the node runs Kubernetes 1.34.3"]);

    cluster.run(&["down", "--yes"]).succeeded();
    hosts.sh(HOST, &format!("test ! -e {NODE} && test ! -e /etc/sheerleg"));
}
