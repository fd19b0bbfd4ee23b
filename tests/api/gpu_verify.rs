//! The GPU checks, with stand-in kubelets and a stand-in for what the operator reports.

use std::time::Duration;

use serde_json::{Value, json};
use sheerleg::cluster::{self, Check, Outcome, Patience};
use sheerleg::spec::Mirrors;

use crate::kubelet::{self, exited, register, waiting};
use crate::server::SERVER;
use crate::support::{assert_mentions, context, gpu_nodes, spec_on};

const SAID: &str = "Driver Version : 595.80\nCUDA Version : 13.2\n Product Name : NVIDIA L40S\n";

fn set_status(object: &str, status: Value) {
    SERVER.kubectl(&format!("patch {object} --subresource status --type merge -p '{}'", json!({"status": status})));
}

/// Registers the nodes `POOL-N`, each with one of `offers`.
fn offer(pool: &str, offers: &[Value]) {
    for (index, offer) in offers.iter().enumerate() {
        register(&format!("{pool}-{}", index + 1), Ok(()));
        set_status(&format!("node {pool}-{}", index + 1), json!({"capacity": offer, "allocatable": offer}));
    }
}

/// The checks after the four of every cluster. `cuda` gives the state of a node's CUDA container.
async fn verify(pool: &str, count: usize, gpu: &str, cuda: impl Fn(&str) -> Value) -> Vec<Check> {
    let file = format!("nodes: [{{name: {pool}, hosts: ['h[1:{count}].invalid']}}]\nkubernetes: {{}}\ngpu: {gpu}");
    let spec = spec_on("ssh", &file);
    let (context, _cache) = context(Mirrors::default());
    let (api, gpus) = (SERVER.api(&context).await, gpu_nodes(&spec));
    let patience = Patience {
        gpu: Duration::from_secs(5),
        operator: Duration::ZERO,
        crash: Duration::ZERO,
        ..Patience::default()
    };
    tokio::select! {
        mut found = cluster::verify_within(&api, &spec, &gpus, patience, &|_| ()) => found.checks.split_off(4),
        never = kubelet::run(pool, |node, container| (container == "cuda").then(|| cuda(node))) => match never {},
    }
}

fn failure(check: &Check) -> String {
    check.failure.as_ref().unwrap().to_string()
}

/// A pod whose one container is in `state`.
fn pod_in(namespace: &str, name: &str, node: &str, state: Value) {
    SERVER.create(
        &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": namespace}}),
    );
    let metadata =
        json!({"name": name, "namespace": namespace, "labels": {"app.kubernetes.io/name": "nvidia-device-plugin"}});
    let spec = json!({"nodeName": node, "serviceAccountName": name, "containers": [{"name": "main", "image": "any"}]});
    SERVER.create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}));
    let status = json!({"podIP": "192.0.2.99", "containerStatuses": [{"name": "main", "state": state}]});
    set_status(&format!("-n {namespace} pod {name}"), status);
}

#[tokio::test]
async fn each_gpu_node_reports_its_gpus_or_its_own_cause() {
    let [eight, mig] = [json!({"nvidia.com/gpu": "8"}), json!({"nvidia.com/gpu": "0", "nvidia.com/mig-1g.10gb": "7"})];
    offer("cuda", &[eight.clone(), mig, eight.clone(), eight, json!({"cpu": "1"})]);
    pod_in("kube-system", "plugin-x", "cuda-5", waiting("CrashLoopBackOff", "no NVML"));
    let checks = verify("cuda", 5, "{}", |node| match node {
        "cuda-3" => exited(22, "error code system not yet initialized"),
        "cuda-4" => waiting("ImagePullBackOff", ""),
        _ => exited(0, SAID),
    })
    .await;
    let gpu = json!({"model": "NVIDIA L40S", "count": 8, "driver": "595.80", "cuda": "13.2"});
    let summary = "cuda-1: 8 x NVIDIA L40S, driver 595.80, CUDA 13.2";
    assert_eq!(
        json!(checks[0]),
        json!({"name": "gpu", "outcome": "passed", "summary": summary, "node": "cuda-1", "gpu": gpu})
    );
    assert_eq!(checks[1].outcome, Outcome::Passed);
    assert_mentions(failure(&checks[2]), &["cuda-3: ", "NVSwitch", "fabricManager"]);
    assert_mentions(failure(&checks[3]), &["cuda-4: ", "cannot pull nvcr.io/", "mirrors.registries"]);
    assert_mentions(
        failure(&checks[4]),
        &["cuda-5: the node offers no nvidia.com/gpu", "plugin-x is CrashLoopBackOff", "no NVML"],
    );

    let pods = SERVER.get("pods -A -l app=cuda --field-selector spec.nodeName=cuda-2");
    assert_eq!(
        pods["items"][0]["spec"]["containers"][0]["resources"]["limits"],
        json!({"nvidia.com/mig-1g.10gb": "1"})
    );
}

#[tokio::test]
async fn waits_for_a_cluster_policy_that_has_found_gpus_and_names_the_pod_that_fails() {
    offer("operated", &[json!({"nvidia.com/gpu": "1"})]);
    let verify = async || verify("operated", 1, "{operator: {}}", |_| exited(0, SAID)).await;
    assert_mentions(failure(&verify().await[0]), &["no ClusterPolicy", "sheerleg up"]);

    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    SERVER.create(&json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "clusterpolicies.nvidia.com"},
        "spec": {"group": "nvidia.com", "scope": "Cluster", "names": {"kind": "ClusterPolicy", "plural": "clusterpolicies"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}}]},
    }));
    SERVER.kubectl("wait --for condition=Established crd/clusterpolicies.nvidia.com");
    SERVER.create(&json!({"apiVersion": "nvidia.com/v1", "kind": "ClusterPolicy", "metadata": {"name": "policy"}}));
    let report = |state: &str, reason: &str| {
        set_status(
            "clusterpolicy policy",
            json!({"state": state, "conditions": [{"status": "True", "reason": reason}]}),
        );
    };
    report("ready", "NoGPUNodes");
    assert_mentions(failure(&verify().await[0]), &["no node with a GPU"]);

    SERVER.kubectl("create namespace gpu-operator");
    pod_in("gpu-operator", "a-validator", "operated-1", waiting("PodInitializing", ""));
    pod_in("gpu-operator", "nvidia-driver-x", "operated-1", waiting("ImagePullBackOff", "driver:580-plan9: not found"));
    report("notReady", "OperandNotReady");
    let checks = verify().await;
    assert_mentions(failure(&checks[0]), &["operated-1: ", "nvidia-driver-x is ImagePullBackOff", "driver:580-plan9"]);
    assert_eq!(checks[1].outcome, Outcome::Skipped);

    report("ready", "Reconciled");
    assert_eq!(verify().await.iter().map(|check| check.outcome).collect::<Vec<_>>(), [Outcome::Passed; 2]);

    names_the_cause_when_the_runtimes_config_has_gone_after_containerd_restarted().await;
}

/// Part of the test above, whose ClusterPolicy it needs.
async fn names_the_cause_when_the_runtimes_config_has_gone_after_containerd_restarted() {
    let told = ["operated-1: ", "no working handler `nvidia`", "containerd restarts", "app=nvidia-container-toolkit"];
    let gpu_check = async |cuda: Value| verify("operated", 1, "{operator: {}}", |_| cuda.clone()).await.remove(1);

    // With CDI the workload itself would run. Only the kubelet's list shows it.
    set_status("node operated-1", json!({"runtimeHandlers": [{"name": ""}, {"name": "runc"}]}));
    assert_mentions(failure(&gpu_check(exited(0, SAID)).await), &told);
    set_status("node operated-1", json!({"runtimeHandlers": [{"name": "runc"}, {"name": "nvidia"}]}));
    assert_eq!(gpu_check(exited(0, SAID)).await.outcome, Outcome::Passed);

    // An older containerd lists none. The pod then starts without NVIDIA's libraries, or does not start.
    assert_mentions(failure(&gpu_check(exited(20, "nvidia-smi: not found")).await), &told);
    let refusal =
        waiting("ContainerCreating", "failed to get sandbox runtime: no runtime for \"nvidia\" is configured");
    assert_mentions(failure(&gpu_check(refusal).await), &told);
}
