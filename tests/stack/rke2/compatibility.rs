//! What the file alone shows to be wrong.

use super::{one_node, three_servers};
use crate::builds::support::{assert_refused, warnings};

#[test]
fn what_rke2_cannot_do_is_refused_with_a_cure() {
    for (fields, phrase) in [
        ("git: {ref: master}", "brings its own Kubernetes"),
        ("configFile: kubeadm.yaml", "kubernetes.rke2.config"),
        ("version: v1.34.0", "use one from v1.34.1+rke2r1"),
        ("rke2: {method: rpm}", "use auto or tarball"),
        ("rke2: {config: {token: abc}}", "use kubernetes.rke2.token"),
        ("rke2: {agent: {server+: abc}}", "use kubernetes.endpoint"),
        ("rke2: {server: {data-dir: /data}}", "/var/lib/rancher"),
        ("rke2: {server: {cni: cilium}}", "set kubernetes.cni"),
        ("rke2: {server: {cluster-cidr: 10.9.0.0/16}}", "set kubernetes.podCidr"),
        ("rke2: {config: {kubelet-arg: {max-pods: 9}}}", "name=value"),
    ] {
        assert_refused(&one_node("ubuntu-24.04", fields), phrase);
    }
    let etcd = "- {name: e, role: etcd, os: sles-15, hosts: ['e[1:3].invalid']}";
    assert_refused(&three_servers("", etcd), "servers run etcd themselves");
}

#[test]
fn what_may_be_a_mistake_is_a_warning() {
    for (fields, phrase) in [
        ("rke2: {config: {node-lable: a=b}}", "did you mean `node-label`?"),
        ("rke2: {config: {quite-new-in-rke2: 1}}", "it is passed on"),
        ("rke2: {agent: {tls-san: a}}", "move it to kubernetes.rke2.server"),
        ("rke2: {server: {cluster-domain: corp}}", "cluster.local"),
        ("rke2: {method: rpm}", "auto takes the tarball"),
        ("version: v1.34.99", "it will be tried"),
    ] {
        assert!(warnings(&one_node("sles-15", fields)).contains(phrase), "{fields}");
    }
    assert!(warnings(&(one_node("sles-15", "") + "runtime: containerd")).contains("its own containerd"));
    let dual_stack = "rke2: {server: {cluster-cidr: '10.42.0.0/16,fd00::/56', cni: [multus, canal]}}";
    assert_eq!(warnings(&one_node("sles-15", dual_stack)), "");
}
