//! The three runtimes, through real package managers. CRI-O is a stand-in.

use crate::support::{Cluster, pool};

const RUNTIMES: [&str; 3] = ["containerd", "docker", "crio"];
const BUSYBOX: &str = "registry.k8s.io/e2e-test-images/busybox:1.36.1-1";

/// A node NAME-RUNTIME-1 for each pair.
fn pools(name: &str, os: &str, runtimes: &[&str]) -> String {
    runtimes.iter().map(|runtime| pool(&format!("{name}-{runtime}"), os, &format!(", runtime: {runtime}"))).collect()
}

fn converge_twice(nodes: &str) -> Cluster {
    let cluster = Cluster::new(&format!("nodes:\n{nodes}"));
    cluster.up();
    assert_eq!(cluster.up()["changes"], 0);
    for node in cluster.run(&["status", "-o", "json"]).succeeded().json()["nodes"].as_array().unwrap() {
        let runtime = node["runtime"].as_str().unwrap().replace("cri-o", "crio");
        assert!(node["name"].as_str().unwrap().contains(runtime.split_once("://").unwrap().0), "{node}");
    }
    cluster
}

#[test]
#[ignore = "slow: make test-all"]
fn rocky_amazon_linux_and_fedora_converge_twice_on_each_runtime() {
    let systems = [("rocky", "rocky-9"), ("amazon", "amazon-linux-2023"), ("fedora", "fedora-42")];
    let cluster = converge_twice(&systems.map(|(name, os)| pools(name, os, &RUNTIMES)).concat());
    let as_login = ["ssh", "rocky-docker-1", "--", "docker", "run", "--rm", BUSYBOX, "echo", "pulled from the mirror"];
    assert_eq!(cluster.run(&as_login).succeeded().stdout.trim(), "pulled from the mirror");
    assert_eq!(cluster.sh("amazon-docker-1", "docker info --format '{{.CgroupDriver}}'"), "systemd");

    the_toolkits_drop_in_leaves_crio_a_runtime(&cluster, "amazon-crio-1");
    a_changed_config_restarts_the_runtime_without_reloading_systemd(&cluster, "rocky-docker-1");
}

fn the_toolkits_drop_in_leaves_crio_a_runtime(cluster: &Cluster, node: &str) {
    // As nvidia-ctk writes it when it finds no runtime to copy: without a monitor.
    cluster.sh(
        node,
        r#"install /bin/true /usr/bin/nvidia-container-runtime
        printf '%s\n' '[crio.runtime.runtimes.nvidia]' 'runtime_path = "/usr/bin/nvidia-container-runtime"' \
            'runtime_type = "oci"' >/etc/crio/crio.conf.d/99-nvidia.toml
        systemctl restart crio"#,
    );
    assert_eq!(cluster.sh(node, "rm /usr/local/bin/conmon; systemctl restart crio || echo refused"), "refused");
    cluster.up();
    assert_eq!(cluster.sh(node, "test -e /etc/crio/crio.conf.d/99-nvidia.toml; systemctl is-active crio"), "active");
}

fn a_changed_config_restarts_the_runtime_without_reloading_systemd(cluster: &Cluster, node: &str) {
    let reloads = || cluster.sh(node, "journalctl _PID=1 --output=cat | grep -c '^Reloading'");
    let before = reloads();
    cluster.sh(node, r#"echo '{"labels": ["team=ml"]}' >/etc/docker/daemon.json"#);
    cluster.up();
    assert_eq!(cluster.sh(node, "docker info --format '{{.CgroupDriver}} {{.Labels}}'"), "systemd [team=ml]");
    assert_eq!(reloads(), before);
}

#[test]
#[ignore = "slow: make test-all"]
fn apt_and_zypper_converge_twice_with_versions_held() {
    let pinned = |name: &str, os: &str, runtime: &str, version: &str| {
        pool(&format!("{name}-{runtime}"), os, &format!(", runtime: {{name: {runtime}, version: {version}}}"))
    };
    let nodes = [
        pinned("debian", "debian-12", "docker", "28.5"),
        pinned("debian", "debian-12", "crio", "1.34.1"),
        pinned("suse", "opensuse-leap-15", "crio", "1.34.1"),
        pinned("suse", "opensuse-leap-15", "containerd", "1.7"),
    ];
    let cluster = converge_twice(&nodes.concat());
    assert_eq!(cluster.sh("debian-docker-1", "apt-mark showhold | xargs"), "containerd.io docker-ce docker-ce-cli");
    assert_eq!(cluster.sh("suse-crio-1", "crio --version"), "crio version 1.34.1");
    cluster.sh("suse-containerd-1", "zypper --non-interactive --no-refresh removelock containerd");
    assert_eq!(cluster.changes(), ["suse-containerd-1 runtime/hold"]);
}
