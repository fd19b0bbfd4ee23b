//! The device plugin and the operator, on a server of their own since their names are fixed.

use serde_json::{Value, json};
use sheerleg::change::{Action, Change};
use sheerleg::cluster::{self, Step};

use crate::mirror::Mirror;
use crate::server::Server;
use crate::support::{assert_mentions, endpoint, gpu_nodes, spec_on, tar_gz, tool};

pub const CHARTS: &str = "nvidia.github.io/gpu-operator/stable";

fn steps(pools: &[&str], gpu: &str) -> Vec<Step> {
    let pool = |(index, more)| format!("- {{name: p{index}, hosts: [h{index}.invalid], {more}}}\n");
    let pools: String = pools.iter().enumerate().map(pool).collect();
    let spec = spec_on("ssh", &format!("nodes:\n{pools}kubernetes: {{cni: none}}\ngpu: {gpu}"));
    cluster::steps(&spec, &endpoint(), &gpu_nodes(&spec))
}

fn details(steps: &[Step]) -> Vec<Value> {
    steps.iter().map(|step| step.report(&Change::CREATE).detail).collect()
}

fn values(pools: &[&str], gpu: &str) -> Value {
    details(&steps(pools, gpu)).pop().unwrap()["values"].take()
}

#[test]
fn containers_keep_their_gpus_at_daemon_reload_through_cdi_or_else_devices_from_the_kubelet() {
    let pools = ["gpu: false", "", "runtime: crio", "runtime: docker", "gpu: {toolkit: {version: 1.17.8}}"];
    let found = details(&steps(&pools, "{}"));
    let labels: Vec<&Value> = found[..5].iter().map(|node| &node["labels"]["sheerleg/gpu"]).collect();
    assert_eq!(json!(labels), json!([null, "cdi", "cdi", "envvar", "envvar"]));
    let pod = |index: usize| &found[5]["objects"][index]["spec"]["template"]["spec"];
    assert_eq!(pod(1)["nodeSelector"], json!({"sheerleg/gpu": "cdi"}));
    assert_mentions(&pod(1)["containers"][0]["env"], &["cdi-cri"]);
    assert_mentions(&pod(2)["containers"][0]["env"], &["PASS_DEVICE_SPECS"]);
}

#[test]
fn a_cluster_without_gpu_nodes_gets_nothing_and_one_without_the_plugin_gets_the_class() {
    let ids = |steps: Vec<Step>| steps.iter().map(Step::id).collect::<Vec<_>>();
    assert_eq!(ids(steps(&["gpu: false"], "{operator: {}}")), ["node/p0-1"]);
    assert_eq!(ids(steps(&[""], "{devicePlugin: false}")), ["node/p0-1", "gpu/runtime-class"]);
}

#[test]
fn the_operator_brings_only_what_the_hosts_lack() {
    let parts =
        |values: Value| json!([values["driver"]["enabled"], values["toolkit"]["enabled"], values["cdi"]["enabled"]]);
    assert_eq!(parts(values(&[""], "{operator: {}}")), json!([true, true, true]));
    assert_eq!(parts(values(&[""], "{driver: {}, operator: {}}")), json!([false, true, true]));
    assert_eq!(
        parts(values(&["runtime: docker"], "{driver: {}, toolkit: {}, operator: {}}")),
        json!([false; 3].to_vec())
    );

    let mixed = details(&steps(&["gpu: false", "gpu: {driver: {}}", "taints: ['a=b:NoExecute']"], "{operator: {}}"));
    assert_eq!(mixed[0]["labels"], json!({"nvidia.com/gpu.deploy.operands": "false"}));
    assert_eq!(mixed[1]["labels"]["nvidia.com/gpu.deploy.driver"], "false");
    assert_eq!(mixed[2]["labels"]["nvidia.com/gpu.deploy.driver"], Value::Null);
    assert_eq!(mixed[3]["values"]["driver"]["enabled"], true);
    assert_eq!(
        mixed[3]["values"]["daemonsets"]["tolerations"][2],
        json!({"key": "a", "operator": "Exists", "effect": "NoExecute"})
    );
}

#[test]
fn the_files_values_are_merged_last_and_shown_without_secrets() {
    let gpu = "{operator: {values: {cdi: {enabled: false}, driver: {env: [{name: API_TOKEN, value: hunter2}]}}}}";
    let detail = details(&steps(&[""], gpu)).pop().unwrap();
    assert_eq!(
        (&detail["values"]["cdi"]["enabled"], &detail["values"]["driver"]["enabled"]),
        (&json!(false), &json!(true))
    );
    assert_mentions(&detail["diff"], &["+cdi:", "API_TOKEN"]);
    assert!(!detail.to_string().contains("hunter2"));
}

/// A chart like the operator's: a definition, an object of that kind with one `field`, a Deployment and a hook.
fn publish_chart(mirror: &Mirror, tag: &str, field: &str) {
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": {field: {"type": "boolean"}}}}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "policies.example.com"},
        "spec": {"group": "example.com", "scope": "Cluster", "names": {"kind": "Policy", "plural": "policies"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]},
    });
    let objects = "
apiVersion: example.com/v1
kind: Policy
metadata: {name: policy}
spec:
  FIELD: {{ .Values.driver.enabled }}
  leftEmpty:
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: gpu-operator}
spec:
  selector: {matchLabels: {a: b}}
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: hook, annotations: {helm.sh/hook: pre-delete}}
";
    let archive = tar_gz(&[
        ("gpu-operator/Chart.yaml", "{apiVersion: v2, name: gpu-operator, version: 1.0.0}"),
        ("gpu-operator/crds/policy.yaml", &definition.to_string()),
        ("gpu-operator/templates/all.yaml", &objects.replace("FIELD", field)),
    ]);
    let digest = mirror.publish(&format!("{CHARTS}/gpu-operator-{tag}.tgz"), archive).sha256;
    let index = json!({"entries": {"gpu-operator": [{"version": tag, "digest": digest}]}});
    mirror.publish(&format!("{CHARTS}/index.yaml"), index.to_string());
}

/// Where a download of Helm would have been kept, for machines that have none on PATH.
pub fn cache_helm(mirror: &Mirror) {
    let archive = sheerleg::catalog::addons::helm(std::env::consts::OS, std::env::consts::ARCH.parse().unwrap());
    let directory = mirror.context.cache.join("helm").join(archive.unwrap().sha256);
    std::fs::create_dir_all(&directory).unwrap();
    std::os::unix::fs::symlink(tool("helm"), directory.join("helm")).unwrap();
}

#[tokio::test]
async fn the_plugin_and_then_the_operator_are_accepted_once_and_upgraded() {
    let (server, mirror) = (Server::start(), Mirror::start());
    cache_helm(&mirror);
    let api = server.api(&mirror.context).await;
    let converge = async |step: &Step, action: Action| {
        assert_eq!(step.probe(&api).await.unwrap().action, action);
        step.apply(&api).await.unwrap();
        assert_eq!(step.probe(&api).await, Ok(Change::NONE));
    };
    let plugin = steps(&["", "runtime: docker"], "{}").pop().unwrap();
    converge(&plugin, Action::Create).await;
    assert_eq!(server.get("runtimeclass nvidia")["handler"], "nvidia");
    assert_eq!(server.get("-n kube-system daemonsets")["items"].as_array().unwrap().len(), 2);

    let operator = |tag: &str| steps(&[""], &format!("{{operator: {{version: {tag}}}}}")).pop().unwrap();
    for (tag, field, action) in [("v99.1.0", "old", Action::Create), ("v99.2.0", "new", Action::Update)] {
        publish_chart(&mirror, tag, field);
        converge(&operator(tag), action).await;
        assert_eq!(server.get("policy policy")["spec"], json!({field: true}));
    }
    assert_eq!(server.get("-n kube-system daemonsets")["items"], json!([]), "the plugin makes way");
    let labels = server.get("namespace gpu-operator")["metadata"]["labels"].take();
    assert_eq!(labels["pod-security.kubernetes.io/enforce"], "privileged");
    assert!(!server.has("-n gpu-operator serviceaccount hook"));

    assert_mentions(plugin.probe(&api).await.unwrap_err(), &["beside the GPU Operator", "gpu.devicePlugin"]);
    assert_mentions(operator("v99.3.0").probe(&api).await.unwrap_err(), &["cannot find gpu-operator v99.3.0"]);
    // The index cannot vouch for a release that the catalogue pins.
    publish_chart(&mirror, "v26.3.3", "new");
    assert_mentions(operator("v26.3.3").probe(&api).await.unwrap_err(), &["is not the file that was expected"]);
}
