//! Whole clusters, from `up` to `down`.

use std::process::Command;

use serde_json::Value;

use super::{kubectl, kubernetes};
use crate::driver::give_gpu;
use crate::support::{Cluster, Hosts, Run, changes, pool};

/// It changes whenever RKE2 is started.
const RUN_ID: &str = "systemctl show --property=InvocationID --value rke2-server rke2-agent";

fn passed(report: &Value) -> Vec<&str> {
    let checks = report["verify"]["checks"].as_array().unwrap().iter();
    checks.filter(|check| check["outcome"] == "passed").map(|check| check["name"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_nowhere(cluster: &Cluster, secret: &str, printed: &[&Run]) {
    assert!(secret.len() >= 16);
    assert!(printed.iter().all(|run| !run.stdout.contains(secret) && !run.stderr.contains(secret)));
    cluster.run(&["diagnose", "--to", "diagnosis.tar.gz"]).succeeded();
    let unpacked = Run::of(Command::new("tar").arg("-xzOf").arg(cluster.path("diagnosis.tar.gz"))).succeeded().stdout;
    assert!(unpacked.contains("is up and running") && unpacked.contains("node-name: ") && !unpacked.contains(secret));
    let found = Run::of(Command::new("grep").args(["-rlF", secret]).arg(cluster.path("home")));
    assert_eq!((found.code, found.stdout.as_str()), (1, ""));
}

#[track_caller]
fn assert_no_trace(hosts: &Hosts, node: &str) {
    let left = "find /etc /opt /usr/bin /usr/local /usr/lib/systemd /var/lib /run/k3s -maxdepth 4 \
            \\( -iname '*rke2*' -o -name rancher -o -name kubelet -o -name k3s \\) -not -path '/var/lib/sheerleg/*' \
            -not -path '/var/lib/dnf/*' 2>/dev/null || true
        rpm --query --all 'rke2-*'
        grep -s rke2 /etc/zypp/locks /etc/dnf/dnf.conf /proc/self/mounts || true
        pgrep --list-name 'containerd|kube|etcd|coredns|rke2' || true
        iptables-save | grep -E 'KUBE|sheerleg' || true";
    assert_eq!(hosts.sh(node, left), "", "{node}");
}

#[test]
fn sles_converges_twice_under_the_cis_profile_with_the_hosts_driver_and_down_leaves_no_trace() {
    let hosts = Hosts::new(&(pool("server", "sles-15", "") + &pool("gpu", "sles-15", "")));
    give_gpu(&hosts, "gpu-1");
    // As the btrfs subvolume of a real installation.
    hosts.sh("server-1", "mount --bind /usr/local /usr/local");
    hosts.sh("gpu-1", "mkdir -p /etc/cni/net.d && touch /etc/cni/net.d/podman.lock");
    let cluster = hosts.cluster(&format!(
        "nodes:\n- {{name: server, hosts: [{}]}}\n- {{name: gpu, hosts: [{}], labels: {{team: ml}}, gpu: {}}}\n{}",
        hosts.address("server-1"),
        hosts.address("gpu-1"),
        "{driver: {branch: 580, managedBy: host}, toolkit: {}}",
        kubernetes(", rke2: {cis: true, config: {write-kubeconfig-mode: 0640, kubelet-arg: [max-pods=50]}}"),
    ));
    let first = cluster.run(&["up", "--yes", "-o", "json"]).succeeded();
    assert_eq!(passed(&first.json()).len(), 5, "{}", first.json()["verify"]);
    assert!(passed(&first.json()).contains(&"gpu"));
    hosts.sh("gpu-1", "rpm -q nvidia-open-driver-G06-signed-cuda-kmp-default && test -x /usr/local/bin/rke2");
    hosts.sh("server-1", "test -x /opt/rke2/bin/rke2 && test -e /etc/systemd/system/rke2-server.service");
    assert_eq!(
        hosts.sh("server-1", "stat -c %a /etc/rancher/rke2/config.yaml /etc/rancher/rke2/rke2.yaml"),
        "600\n640"
    );
    assert_eq!(hosts.sh("gpu-1", "stat -c %a /etc/rancher/rke2/token"), "600");
    assert_eq!(kubectl(&cluster, "server-1", "get node -l team=ml -o 'jsonpath={..capacity.pods}'"), "50");
    let refused = kubectl(&cluster, "server-1", "run root --image none --dry-run=server 2>&1 || true");
    assert!(refused.contains("violates PodSecurity"), "{refused}");

    let runs = || ["server-1", "gpu-1"].map(|node| hosts.sh(node, RUN_ID));
    let before = runs();
    let second = cluster.run(&["up", "--yes", "-o", "json"]).succeeded();
    assert_eq!(changes(&second.json()), [""; 0]);
    assert_eq!(runs(), before);

    let token = hosts.sh("server-1", "cat /var/lib/rancher/rke2/server/token");
    assert_eq!(hosts.sh("gpu-1", "cat /etc/rancher/rke2/token"), token);
    assert_nowhere(&cluster, token.rsplit(':').next().unwrap(), &[&first, &second]);
    for (wrong, refusal) in
        [("wrong".into(), "not authorized"), (token.replace("K10", "K100"), "CA hash does not match")]
    {
        let line = format!("echo {wrong} >/etc/rancher/rke2/token; ! rke2 agent 2>&1");
        assert!(hosts.sh("gpu-1", &format!("PATH=$PATH:/usr/local/bin; {line}")).contains(refusal));
    }

    // As the GPU Operator's pods leave them when they are killed.
    hosts.sh("server-1", "mkdir -p /usr/local/nvidia/toolkit /run/nvidia/driver; mount --bind /etc /run/nvidia/driver");
    cluster.run(&["down", "--yes"]).succeeded();
    hosts.sh("server-1", "test ! -e /usr/local/nvidia/toolkit && test ! -e /run/nvidia/driver/passwd");
    assert_no_trace(&hosts, "server-1");
    assert_no_trace(&hosts, "gpu-1");
    hosts.sh("gpu-1", "test -e /etc/cni/net.d/podman.lock && nvidia-smi");
}

#[test]
#[ignore = "slow: make test-all"]
fn rpms_through_dnf_and_zypper_with_the_users_token_and_a_toolkit_that_comes_later() {
    let hosts = Hosts::new(&(pool("server", "rocky-9", "") + &pool("agent", "sles-15", "")));
    give_gpu(&hosts, "agent-1");
    let cluster = hosts.cluster("");
    let write = |gpu: &str| {
        cluster.write(&format!(
            "{}nodes: [{{name: server, hosts: [{}]}}, {{name: agent, hosts: [{}], gpu: {gpu}}}]\n{}",
            hosts.access(""),
            hosts.address("server-1"),
            hosts.address("agent-1"),
            kubernetes(", rke2: {method: rpm, token: {file: token}}"),
        ));
    };
    let token = "it's a $chosen:token";
    std::fs::write(cluster.path("token"), token).unwrap();
    write("false");
    let first = cluster.run(&["up", "--yes", "-o", "json"]).succeeded();
    assert_eq!(cluster.changes(), [""; 0]);
    assert_eq!(hosts.sh("server-1", "rpm -q --qf %{VERSION} rke2-server"), "1.34.3~rke2r1");
    hosts.sh("agent-1", "rpm -q rke2-agent && grep -q rke2-agent /etc/zypp/locks");
    assert!(hosts.sh("agent-1", "cat /etc/rancher/rke2/token").ends_with(&format!("::server:{token}")));
    assert_nowhere(&cluster, token, &[&first]);

    // RKE2 looks for runtimes only as it starts.
    let server_run = hosts.sh("server-1", RUN_ID);
    write("true");
    assert!(passed(&cluster.up()).contains(&"gpu"));
    assert_eq!(hosts.sh("server-1", RUN_ID), server_run);

    std::fs::write(cluster.path("token"), "another-token-altogether").unwrap();
    cluster.run(&["up", "--yes"]).failed(1, &["is not the token of the cluster", "rke2 token rotate"]);
    assert_eq!(hosts.sh("server-1", RUN_ID), server_run);

    cluster.run(&["down", "--yes"]).succeeded();
    assert_no_trace(&hosts, "server-1");
    assert_no_trace(&hosts, "agent-1");
}

#[test]
#[ignore = "slow: make test-all"]
fn three_servers_join_and_restart_one_at_a_time_and_come_back_when_all_have_stopped() {
    let servers = ["server-1", "server-2", "server-3"];
    let file = |settings: &str| {
        let rke2 = kubernetes(&format!(", rke2: {{server: {{{settings}}}}}"));
        format!("nodes:\n{}{rke2}", pool("server", "opensuse-leap-15", ", count: 3"))
    };
    let cluster = Cluster::new(&file(""));
    let assert_in_turn = || {
        // The nodes share a clock.
        let show = "for moment in InactiveExit ActiveEnter; do
            date +%s -d \"$(systemctl show --value --property=${moment}Timestamp rke2-server)\"; done";
        let moments = servers.map(|node| cluster.sh(node, show)).join("\n");
        assert!(moments.lines().is_sorted(), "{moments}");
    };
    cluster.up();
    assert_in_turn();
    assert_eq!(cluster.changes(), [""; 0]);
    assert_eq!(kubectl(&cluster, "server-3", "get nodes -l node-role.kubernetes.io/etcd -o name").lines().count(), 3);

    // A setting that RKE2 refuses stops at the first server.
    let others = || [servers[1], servers[2]].map(|node| cluster.sh(node, RUN_ID));
    let before = others();
    cluster.write(&file("no-such-setting: 1"));
    cluster.run(&["up", "--yes"]).failed(1, &["server-1", "-no-such-setting", "kubernetes.rke2"]);
    assert_eq!(others(), before);

    cluster.write(&file("etcd-snapshot-retention: 9"));
    cluster.up();
    assert_in_turn();
    assert_ne!(others(), before);

    servers.iter().for_each(|node| drop(cluster.sh(node, "/usr/local/bin/rke2-killall.sh 2>/dev/null")));
    cluster.up();
    assert_eq!(cluster.changes(), [""; 0]);
}
