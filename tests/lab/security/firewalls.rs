//! The real firewalld, ufw and NetworkManager.

use crate::support::{Cluster, Hosts, Run, lab, pool};

const KUBERNETES: &str = "kubernetes: {version: v1.34.3, cni: bridge}\n";
/// Where the packages are not, so that a run ends soon after the firewall's step.
const NO_PACKAGES: &str = "mirrors: {urls: {'https://download.docker.com/': 'http://198.18.0.1/absent/', \
    'http://ftp.debian.org/': 'http://198.18.0.1/absent/'}}";

fn hosts(count: usize) -> Hosts {
    let hosts =
        Hosts::new(&pool("m", "debian-12", &format!(", count: {count}")).replace("debian-12:", "debian-12-firewalls:"));
    for number in 1..=count {
        hosts.sh(&format!("m-{number}"), "systemctl start firewalld");
    }
    hosts
}

fn switch_to_ufw(hosts: &Hosts, node: &str) {
    hosts.sh(node, "systemctl disable --now firewalld; ufw allow 22/tcp; ufw --force enable");
}

fn two_nodes(hosts: &Hosts) -> Cluster {
    let (cp, worker) = (hosts.address("m-1"), hosts.address("m-2"));
    hosts.cluster(&format!("nodes: [{{name: cp, hosts: [{cp}]}}, {{name: worker, hosts: [{worker}]}}]\n{KUBERNETES}"))
}

/// Runs `up` on one host as far as its firewall, with `sections` in the file.
fn up_to_the_firewall(hosts: &Hosts, cluster: &Cluster, sections: &str) -> Run {
    let nodes = format!("nodes: [{{name: cp, hosts: [{}]}}]", hosts.address("m-1"));
    cluster.write(&format!("{}{nodes}\n{sections}\n{NO_PACKAGES}", hosts.access("")));
    cluster.run(&["up", "--yes"])
}

fn firewall_changes(cluster: &Cluster) -> Vec<String> {
    cluster
        .changes()
        .into_iter()
        .filter(|step| step.contains(" firewall/") || step.contains(" network-manager/"))
        .collect()
}

/// Whether a listener that the test starts on a node can be reached from outside it.
fn lets_in(hosts: &Hosts, node: &str, port: u16) -> bool {
    let listen = format!(
        "systemd-run --quiet --socket-property=ListenStream={port} --socket-property=Accept=no sleep 600; \
         bash -c ': </dev/tcp/127.0.0.1/{port}'"
    );
    hosts.sh(node, &listen);
    let connect = format!(": </dev/tcp/{}/{port}", hosts.address(node));
    Run::of(&mut lab(&["run", "timeout", "3", "bash", "-c", &connect])).code == 0
}

/// As the API server reaches a webhook: from a node's own address to a pod on another.
fn reaches_dns_pod_from_each_node(cluster: &Cluster) {
    let pods =
        cluster.kubectl("cp-1", "-n kube-system get pods -l k8s-app=kube-dns -o 'jsonpath={.items[*].status.podIP}'");
    let pod = pods.split(' ').next().unwrap();
    for node in ["cp-1", "worker-1"] {
        cluster.sh(node, &format!("timeout 10 bash -c ': </dev/tcp/{pod}/53'"));
    }
}

fn sorted(words: &str) -> String {
    let mut words: Vec<&str> = words.split_whitespace().collect();
    words.sort();
    words.join(" ")
}

#[test]
#[ignore = "slow: make test-all"]
fn with_firewalld_running_pods_and_dns_cross_nodes_since_forwarding_is_allowed() {
    let hosts = hosts(2);
    let settings = "firewall-cmd --list-all-zones; firewall-cmd --permanent --list-all-zones";
    // Another program's rules, which a reload would drop. One is inside a range of ours.
    hosts.sh("m-2", "firewall-cmd --add-port=8080/tcp --add-port=32222/tcp");
    let before = hosts.sh("m-2", settings);
    let cluster = two_nodes(&hosts);

    let report = cluster.up();
    assert!(report["verify"].to_string().contains("pod-to-pod"), "{report}");
    reaches_dns_pod_from_each_node(&cluster);
    assert_eq!(
        sorted(&hosts.sh("m-1", "firewall-cmd --permanent --list-ports")),
        "10250/tcp 10256/tcp 10257/tcp 10259/tcp 2379-2380/tcp 30000-32767/tcp 30000-32767/udp 6443/tcp"
    );
    assert!(lets_in(&hosts, "m-2", 30999) && lets_in(&hosts, "m-2", 8080));
    assert!(!lets_in(&hosts, "m-2", 6443), "a worker has no API");
    assert_eq!(cluster.changes(), [""; 0]);

    cluster.run(&["down", "--yes"]).succeeded();
    assert_eq!(hosts.sh("m-2", settings), before);
}

#[test]
#[ignore = "slow: make test-all"]
fn with_ufw_enabled_pods_and_dns_cross_nodes() {
    let hosts = hosts(2);
    for node in ["m-1", "m-2"] {
        switch_to_ufw(&hosts, node);
    }
    hosts.sh("m-2", "ufw allow 10250/tcp comment theirs");
    let before = hosts.sh("m-2", "ufw show added");
    let cluster = two_nodes(&hosts);

    cluster.up();
    reaches_dns_pod_from_each_node(&cluster);
    assert!(lets_in(&hosts, "m-2", 30999) && !lets_in(&hosts, "m-2", 6443));
    assert_eq!(cluster.changes(), [""; 0]);

    cluster.run(&["down", "--yes"]).succeeded();
    assert_eq!(hosts.sh("m-2", "ufw show added"), before);
}

#[test]
#[ignore = "slow: make test-all"]
fn firewalld_follows_the_file_in_the_nodes_own_zone_and_keeps_the_hosts_ports() {
    let hosts = hosts(1);
    let theirs = "--zone=work --add-port=31000/tcp --add-port=10250/tcp";
    hosts.sh("m-1", &format!("for scope in '' --permanent; do firewall-cmd $scope --zone=work --add-interface=eth0; firewall-cmd $scope {theirs}; done"));
    let ports = |options: &str| sorted(&hosts.sh("m-1", &format!("firewall-cmd {options} --list-ports")));
    let cluster = hosts.cluster("");

    up_to_the_firewall(&hosts, &cluster, KUBERNETES);
    assert!(ports("--zone=work").contains("30000-30999/tcp 30000-32767/udp 31000/tcp 31001-32767/tcp"));
    assert_eq!(ports("--zone=work"), ports("--zone=work --permanent"));
    assert_eq!(ports("--zone=public"), "");
    hosts.sh("m-1", "firewall-cmd --reload");
    assert_eq!(firewall_changes(&cluster), [""; 0]);

    // A zone's sources come before its links.
    let subnet = format!("{}.0/24", hosts.address("m-1").rsplit_once('.').unwrap().0);
    hosts.sh("m-1", &format!("firewall-cmd --zone=internal --add-source={subnet}"));
    assert_eq!(firewall_changes(&cluster), ["cp-1 firewall/ports"]);
    up_to_the_firewall(&hosts, &cluster, KUBERNETES);
    assert_eq!(ports("--zone=work --permanent"), "10250/tcp 31000/tcp");
    assert!(ports("--zone=internal").contains("6443/tcp"));

    up_to_the_firewall(&hosts, &cluster, "host: {firewall: disable}").succeeded();
    assert_eq!(
        hosts.sh("m-1", "systemctl is-active firewalld || systemctl is-enabled firewalld || true"),
        "inactive\ndisabled"
    );
    assert_eq!(firewall_changes(&cluster), [""; 0]);
    cluster.run(&["down", "--yes"]).succeeded();
    let left = "firewall-offline-cmd --zone=internal --list-ports; firewall-offline-cmd --zone=trusted --list-sources";
    assert_eq!(hosts.sh("m-1", left), "");
}

#[test]
#[ignore = "slow: make test-all"]
fn a_ufw_rule_that_denies_a_needed_port_is_reported_and_kept() {
    let hosts = hosts(1);
    switch_to_ufw(&hosts, "m-1");
    hosts.sh("m-1", "ufw deny 6443/tcp");
    let cluster = hosts.cluster("");
    up_to_the_firewall(&hosts, &cluster, KUBERNETES).failed(1, &["ufw deny 6443/tcp", "host.firewall"]);

    hosts.sh("m-1", "ufw delete deny 6443/tcp");
    up_to_the_firewall(&hosts, &cluster, KUBERNETES);
    assert!(hosts.sh("m-1", "ufw show added").contains("ufw allow 6443/tcp comment 'sheerleg'"));
    up_to_the_firewall(&hosts, &cluster, "").succeeded();
    assert!(!hosts.sh("m-1", "ufw show added").contains("sheerleg"));

    up_to_the_firewall(&hosts, &cluster, "host: {firewall: disable}").succeeded();
    assert_eq!(hosts.sh("m-1", "ufw status"), "Status: inactive");
}

#[test]
#[ignore = "slow: make test-all"]
fn network_manager_gets_the_pod_links_added_to_its_own_list() {
    let hosts = hosts(1);
    hosts.sh(
        "m-1",
        "printf '[keyfile]\\nunmanaged-devices=interface-name:eth0\\n' >/etc/NetworkManager/conf.d/theirs.conf",
    );
    let unmanaged = || hosts.sh("m-1", "NetworkManager --print-config | grep ^unmanaged-devices");
    let cluster = hosts.cluster("");
    up_to_the_firewall(&hosts, &cluster, KUBERNETES);
    assert!(["eth0", "cni0", "cali*"].iter().all(|link| unmanaged().contains(link)), "{}", unmanaged());
    cluster.run(&["down", "--yes"]).succeeded();
    assert_eq!(unmanaged(), "unmanaged-devices=interface-name:eth0");
}
