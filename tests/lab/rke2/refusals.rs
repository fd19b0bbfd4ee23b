//! What preflight, the downloads and the stand-in refuse.

use super::kubernetes;
use crate::support::{Hosts, pool};

fn one_host(hosts: &Hosts, sections: &str) -> String {
    format!("{}nodes: [{{name: node, hosts: [{}]}}]\n{sections}", hosts.access(""), hosts.address("node-1"))
}

#[test]
fn an_unregistered_sles_host_or_a_missing_module_is_found_in_preflight_and_the_named_command_cures_it() {
    let hosts = Hosts::new(&pool("node", "sles-15", ""));
    let cluster = hosts.cluster("");
    hosts.sh("node-1", "SUSEConnect --de-register");
    cluster.write(&one_host(&hosts, &kubernetes("")));
    cluster.run(&["up", "--yes"]).failed(1, &["node-1: the host is not registered", "`SUSEConnect -r CODE`"]);
    hosts.sh("node-1", "test ! -e /etc/sheerleg && SUSEConnect -r CODE");
    cluster.run(&["plan"]).succeeded();

    cluster.write(&one_host(&hosts, "runtime: containerd"));
    let cure = "SUSEConnect -p sle-module-containers/15.6/x86_64";
    cluster.run(&["up", "--yes"]).failed(1, &["sle-module-containers is not activated", cure]);
    hosts.sh("node-1", cure);
    cluster.run(&["plan"]).succeeded();

    // A host that a mirror of its own serves needs no registration.
    hosts.sh("node-1", "rm /etc/zypp/credentials.d/SCCcredentials /etc/products.d/sle-module-*");
    assert!(!cluster.run(&["plan"]).succeeded().stderr.contains("registered"));
}

#[test]
#[ignore = "slow: make test-all"]
fn a_tarball_with_another_checksum_an_unknown_key_and_an_early_join_are_refused() {
    let hosts = Hosts::new(&pool("node", "debian-12", ""));
    let (cluster, sh) = (hosts.cluster(""), |line: &str| hosts.sh("node-1", line));
    cluster.write(&one_host(&hosts, &kubernetes("").replace("rke2r1", "rke2r2")));
    cluster.run(&["up", "--yes"]).failed(1, &["the SHA-256 of", "rke2.linux-amd64.tar.gz"]);
    assert_eq!(sh("find /usr/local -name '*rke2*'"), "");

    cluster.write(&one_host(&hosts, &kubernetes(", rke2: {config: {node-lable: a=b}}")));
    let refused = cluster.run(&["up", "--yes"]).failed(1, &["not defined: -node-lable", "kubernetes.rke2"]);
    assert!(refused.stderr.contains("did you mean `node-label`?"), "{}", refused.stderr);
    let diagnosis = cluster.run(&["diagnose"]).succeeded().stdout;
    assert!(diagnosis.contains("RKE2 stops with an error"), "{diagnosis}");

    sh("systemctl stop rke2-server");
    let run =
        |role: &str, config: &str| sh(&format!("printf '{config}' >/etc/rancher/rke2/config.yaml; ! rke2 {role} 2>&1"));
    let join = "server: https://127.0.0.1:9345\ntoken: early\n";
    assert!(run("agent", join).contains("failed to get CA certs"));
    assert!(run("server", &format!("{join}cni: none\n")).contains("failed to get CA certs"));
    assert!(run("server", "profile: cis\n").contains("unknown user etcd"));
}

#[test]
#[ignore = "slow: make test-all"]
fn preflight_warns_of_firewalld_with_canal_and_of_drop_ins_and_refuses_what_is_in_the_way() {
    let hosts = Hosts::new(&pool("node", "debian-12", "").replace("debian-12:", "debian-12-firewalls:"));
    let (cluster, sh) = (hosts.cluster(""), |line: &str| hosts.sh("node-1", line));
    sh("systemctl start firewalld
        mkdir -p /etc/rancher/rke2/config.yaml.d && echo 'debug: true' >/etc/rancher/rke2/config.yaml.d/own.yaml");
    cluster.write(&one_host(&hosts, "kubernetes: {distribution: rke2}"));
    let planned = cluster.run(&["plan"]).succeeded();
    assert!(planned.stdout.contains("9345/tcp"), "{}", planned.stdout);
    assert!(
        planned.stderr.contains("conflicts with Canal") && planned.stderr.contains("own.yaml"),
        "{}",
        planned.stderr
    );

    sh("touch /etc/systemd/system/multi-user.target.wants/k3s.service");
    cluster.write(&one_host(&hosts, "kubernetes: {distribution: rke2, rke2: {method: rpm}}"));
    cluster.run(&["up", "--yes"]).failed(2, &["the host runs K3s", "no RPM of v1.34.3+rke2r1 for debian-12"]);
}
