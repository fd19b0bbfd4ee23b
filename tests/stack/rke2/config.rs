//! `config.yaml`, `registries.yaml` and the token.

use serde_json::{Value, json};
use sheerleg::catalog::distributions::rke2::keys;
use sheerleg::host::whole_script;

use super::{document, one_node, plan_of, three_servers};
use crate::builds::support::{detail, ids};
use crate::support::plan;

fn config(text: &str, node: &str) -> Value {
    document(&plan_of(text, node, |_, _| {}), "kubernetes/config")
}

#[test]
fn the_first_server_names_no_server_and_all_others_join_at_the_endpoints_9345() {
    let text = three_servers("endpoint: 'api.invalid:8443'", "");
    let first = json!({
        "node-name": "s-1",
        "node-taint": ["node-role.kubernetes.io/control-plane:NoSchedule"],
        "tls-san": ["api.invalid"],
        "cluster-cidr": "10.42.0.0/16",
        "service-cidr": "10.43.0.0/16",
        "cni": "canal",
    });
    assert_eq!(config(&text, "s-1"), first);
    assert_eq!(config(&text, "s-3")["server"], "https://api.invalid:9345");
    let agent = json!({
        "token-file": "/etc/rancher/rke2/token",
        "server": "https://api.invalid:9345",
        "node-name": "a-1",
        "node-taint": ["gpu=yes:NoSchedule"],
    });
    assert_eq!(config(&text, "a-1"), agent);
    assert_eq!(config(&three_servers("", ""), "a-1")["server"], "https://s1.invalid:9345");
}

#[test]
fn the_users_settings_add_to_our_lists_replace_the_rest_and_reach_only_nodes_that_take_them() {
    let settings = "featureGates: {A: true, B: false}, schedulableControlPlane: true, rke2: {
        config: {tls-san: more.invalid, kubelet-arg: [max-pods=9], debug: true, node-label: [a=b]},
        server: {cni: [multus, canal], write-kubeconfig-mode: 0640, debug: null, node-label+: c=d},
        agent: {debug: false}}";
    let text = three_servers(&settings.replace('\n', " "), "");
    let (server, agent) = (config(&text, "s-1"), config(&text, "a-1"));
    assert_eq!(server["tls-san"], json!(["s1.invalid", "more.invalid"]));
    assert_eq!(server["kubelet-arg"], json!(["feature-gates=A=true,B=false", "max-pods=9"]));
    assert_eq!(server["kube-apiserver-arg"], json!(["feature-gates=A=true,B=false"]));
    assert_eq!([&server["cni"], &server["node-label"]], [&json!(["multus", "canal"]), &json!(["a=b", "c=d"])]);
    // As a number, RKE2's YAML would read it as 416.
    assert_eq!(server["write-kubeconfig-mode"], "0640");
    assert_eq!([server.get("debug"), server.get("node-taint"), agent.get("tls-san")], [None; 3]);
    assert_eq!(agent["debug"], false);
}

#[test]
fn every_key_that_we_set_is_one_that_rke2_has_for_that_role() {
    let fields = "cni: bridge, featureGates: {A: true}, rke2: {cis: true, token: abcdefgh}";
    let text =
        three_servers(fields, "gpu: {driver: {}, toolkit: {defaultRuntime: true}}").replace("sles-15", "rocky-9");
    for node in ["s-2", "a-1"] {
        let config = config(&text, node);
        assert_eq!([&config["selinux"], &config["default-runtime"]], [&json!(true), &json!("nvidia")]);
        for key in config.as_object().unwrap().keys() {
            assert!(keys::all().any(|known| known == key), "{key}");
            assert!(node == "s-2" || !keys::is_for_servers_only(key), "{key}");
        }
    }
}

#[test]
fn no_plan_or_script_holds_a_token() {
    let text = three_servers("rke2: {token: correct-horse, server: {etcd-s3-secret-key: battery-staple}}", "");
    for node in ["s-1", "s-2", "a-1"] {
        let plan = plan_of(&text, node, |_, _| {});
        let shown = json!(plan.iter().map(|planned| planned.report()).collect::<Vec<_>>()).to_string();
        assert!(!shown.contains("correct-horse") && !shown.contains("battery-staple"), "{shown}");
        assert!(!whole_script("", &plan).contains("correct-horse"));
        assert_eq!(detail(&plan, "kubernetes/config")["mode"], "0600");
        assert!(ids(&plan).contains(&"kubernetes/token"));
    }
}

#[test]
fn mirrors_become_registries_yaml_which_goes_with_them_only_if_it_is_ours() {
    let directory = tempfile::tempdir().unwrap();
    let ca = directory.path().join("ca.pem");
    std::fs::write(&ca, "-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----\n").unwrap();
    let urls = ["https://a.invalid:5000", "http://b.invalid"];
    let text = one_node("sles-15", "") + &format!("mirrors: {{registries: {{docker.io: {urls:?}}}, ca: {ca:?}}}");
    let wanted = json!({
        "mirrors": {"docker.io": {"endpoint": urls}},
        "configs": {"a.invalid:5000": {"tls": {"ca_file": "/etc/pki/trust/anchors/sheerleg-mirrors.crt"}}},
    });
    assert_eq!(document(&plan(&text, |_| {}), "kubernetes/registries"), wanted);

    let without = |ours| plan(&one_node("sles-15", ""), |facts| facts.distribution.rke2.has_our_registries = ours);
    assert!(!ids(&without(false)).contains(&"kubernetes/registries"));
    assert_eq!(detail(&without(true), "kubernetes/registries")["content"], Value::Null);
}
