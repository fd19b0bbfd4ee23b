//! A configuration of the user's own for kind.

use serde_json::{Value, json};

use super::{SSH, file};
use crate::support::{Sandbox, assert_mentions, items};

const USERS: &str = "kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
name: mine
featureGates: {B: false}
containerdConfigPatches: [patch]
nodes:
- role: worker
- role: control-plane
  labels: {a: b}
  extraMounts: [{hostPath: /dev/zero, containerPath: /var/run/nvidia-container-devices/all}]
";

#[test]
fn it_is_merged_over_ours_and_its_other_nodes_get_the_pinned_image() {
    let kubernetes = "kubernetes: {install: true, installer: kind, kindConfig: kind.yaml, k8sFeatureGates: [A=true]}";
    let sandbox = Sandbox::with_file(&file(&format!("{SSH}nvidiaContainerToolkit: {{install: true}}\n{kubernetes}")));
    sandbox.write("kind.yaml", USERS);
    let plan = sandbox.run("plan --offline -o json").exits(0).json();
    let step = items(&plan["nodes"][0]["steps"]).iter().find(|step| step["id"] == "kubernetes/config").unwrap();
    let config: Value = serde_saphyr::from_str(step["detail"]["content"].as_str().unwrap()).unwrap();
    assert_eq!([&config["name"], &config["featureGates"]], [&json!("sheerleg"), &json!({"A": true, "B": false})]);
    assert_eq!(
        (items(&config["containerdConfigPatches"]).len(), &config["containerdConfigPatches"][2]),
        (3, &json!("patch"))
    );
    let [ours, worker] = items(&config["nodes"]) else { panic!("{config}") };
    assert_eq!(
        [&ours["labels"]["a"], &ours["extraMounts"][1]["hostPath"], &worker["role"]],
        ["b", "/dev/zero", "worker"]
    );
    assert_eq!((items(&ours["extraMounts"]).len(), &worker["image"]), (2, &ours["image"]));
}

#[test]
fn microk8s_refuses_a_configuration_and_feature_gates() {
    let sandbox = Sandbox::with_file(
        "name: a\nprovider: ssh\nnodes: [{name: a, hosts: [a.invalid]}]\n\
         kubernetes: {distribution: microk8s, configFile: a.yaml, featureGates: {A: true}}",
    );
    assert_mentions(sandbox.run("check").exits(2).stderr, &["takes no `configFile`", "takes no `featureGates`"]);
}
