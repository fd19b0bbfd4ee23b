//! NVIDIADriver resources and the registry's login, under strict field validation.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};
use sheerleg::change::Change;
use sheerleg::cluster::GpuNode;

use super::rig::{Rig, Wish, upstream};
use crate::support::assert_mentions;

const LOGIN: &str = r#"{"auths":{"registry.example.com":{"auth":"aHVudGVyMg=="}}}"#;

/// The pool `b` has `own` settings of the driver.
fn wish(tag: &str, own: &str, values: &str) -> Wish {
    let pools = format!("{{name: a, hosts: [a.invalid]}}, {{name: b, hosts: [b.invalid], gpu: {{driver: {{{own}}}}}}}");
    let gpu =
        format!("{{driver: {{branch: 595, managedBy: operator}}, operator: {{version: {tag}, values: {values}}}}}");
    Wish::new(&pools, &gpu, |_, _| ())
}

fn drivers(rig: &Rig) -> Vec<Value> {
    rig.server.get("nvidiadrivers")["items"].as_array().unwrap().clone()
}

#[tokio::test]
async fn pools_that_differ_get_resources_that_the_real_definitions_accept_and_lose_them_again() {
    let rig = Rig::new(&["a-1", "b-1"]).await;
    let own =
        format!("version: 580.65.06, modules: open, image: registry.example.com/gpu/driver, pullSecret: '{LOGIN}'");
    let values = "{driver: {env: [{name: A, value: b}]}}";
    let (alike, different) = (wish("v26.3.99", "", "{}"), wish("v26.3.99", &own, values));
    rig.up(&alike).await.unwrap();
    let policy = rig.server.get("clusterpolicy cluster-policy")["spec"].take();
    assert_eq!(
        policy["toolkit"]["env"],
        json!([{"name": "CONTAINERD_SOCKET", "value": "/run/k3s/containerd/containerd.sock"}])
    );
    assert_eq!(drivers(&rig), [Value::Null; 0]);

    // The operator would restart every driver at once.
    let job = rig.controller.workload("training", "a-1", Some("ReplicaSet")).await;
    assert_mentions(rig.change(&different).await.unwrap_err(), &["a-1: ", "all at once", "work/training"]);
    rig.controller.delete(&job).await;

    let change = rig.change(&different).await.unwrap();
    let shown = json!(different.steps().pop().unwrap().report(&change)).to_string();
    assert_mentions(&shown, &["NVIDIADriver/b-sles-amd64 is missing"]);
    assert!(!shown.contains("aHVudGVyMg") && !shown.contains(&BASE64_STANDARD.encode(LOGIN)[..40]));
    rig.up(&different).await.unwrap();
    rig.assert_nothing_to_do(&different).await;
    assert_eq!(rig.controller.versions().await, ["595", "580.65.06"]);
    let [a, b] = drivers(&rig).try_into().unwrap();
    assert_eq!(json!([a["metadata"]["name"], a["spec"]["usePrecompiled"]]), json!(["a-sles-amd64-precompiled", true]));
    assert_eq!(json!([b["spec"]["kernelModuleType"], b["spec"]["env"][0]["name"]]), json!(["open", "A"]));
    let secret = rig.server.get(&format!("-n gpu-operator secret {}", b["spec"]["imagePullSecrets"][0]));
    assert_eq!(secret["data"][".dockerconfigjson"], BASE64_STANDARD.encode(LOGIN));

    // `usePrecompiled` is immutable, and in the newer release one resource may call itself the default.
    rig.publish("v26.7.0", "v26.7.99");
    let precompiled = wish("v26.7.99", "branch: 580, build: precompiled, image: registry.example.com/gpu/driver", "{}");
    rig.up(&precompiled).await.unwrap();
    assert_eq!(drivers(&rig)[1]["metadata"]["name"], "b-sles-amd64-precompiled");
    assert_eq!(rig.server.get("-n gpu-operator secrets")["items"], json!([]));

    let mut alike = wish("v26.7.99", "", "{}");
    let gpus = alike.gpus.clone();
    alike.gpus = gpus.iter().cloned().map(GpuNode::silent).collect();
    assert_mentions(rig.change(&alike).await.unwrap_err(), &["left as it is", "a-1 does not answer"]);
    alike.gpus = gpus;
    rig.up(&alike).await.unwrap();
    assert_eq!(drivers(&rig), [Value::Null; 0]);
    assert_eq!(rig.change(&alike).await, Ok(Change::NONE));

    assert_mentions(
        rig.apply(&wish("v26.7.99", "pullSecret: hunter2", "{}")).await.unwrap_err(),
        &["not JSON", "auths"],
    );
    if upstream("v26.7.0").is_some() {
        let misspelt = wish("v26.7.99", "", "{toolkit: {env: [{name: A, valeu: b}]}}");
        assert_mentions(rig.apply(&misspelt).await.unwrap_err(), &["ClusterPolicy", "valeu"]);
    }
}
