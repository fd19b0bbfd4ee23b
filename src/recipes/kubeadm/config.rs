//! kubeadm's configuration file, in the API version of the release that reads it.

use serde_json::{Value, json};

use crate::catalog::kubernetes::{API_PORT, KubeadmApi};
use crate::host::Facts;
use crate::recipes::{Site, runtime};
use crate::spec::{Cni, Kubernetes, Node, Role};

/// Holds a token, so it is in memory, and only during the join.
pub(super) const DISCOVERY: &str = "/run/sheerleg/discovery.conf";

pub(super) fn for_init(site: &Site, kubernetes: &Kubernetes, node: &Node, facts: &Facts) -> String {
    let api = KubeadmApi::of(kubernetes.version);
    let mut cluster = json!({
        "apiVersion": api.name(),
        "kind": "ClusterConfiguration",
        "clusterName": site.spec.name,
        "kubernetesVersion": format!("v{}", site.topology.release(kubernetes)),
        "controlPlaneEndpoint": site.topology.api_endpoint(kubernetes).to_string(),
        "networking": {"podSubnet": kubernetes.pod_cidr, "serviceSubnet": kubernetes.service_cidr},
    });
    if kubernetes.cni == Cni::Bridge {
        // sheerleg hands out the nodes' subnets, and a second opinion would mislead.
        cluster["controllerManager"] = json!({"extraArgs": arguments(api, &[("allocate-node-cidrs", "false".into())])});
    }
    let mut documents = vec![
        json!({
            "apiVersion": api.name(),
            "kind": "InitConfiguration",
            // kubeadm always makes a token here. Each join gets one of its own.
            "bootstrapTokens": [{"ttl": "1m0s"}],
            "localAPIEndpoint": local_endpoint(facts),
            "nodeRegistration": registration(site, api, node, facts),
        }),
        cluster,
        json!({"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "cgroupDriver": "systemd"}),
    ];
    if facts.container {
        // The disk is the machine's. How full it is says nothing of these nodes, and no eviction would empty it.
        documents[2]["imageGCHighThresholdPercent"] = json!(100);
        documents[2]["evictionHard"] =
            json!({"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"});
        // The size of the connection table belongs to the machine.
        documents.push(json!({
            "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
            "kind": "KubeProxyConfiguration",
            "conntrack": {"maxPerCore": 0},
        }));
    }
    yaml(&documents)
}

pub(super) fn for_join(site: &Site, kubernetes: &Kubernetes, node: &Node, facts: &Facts) -> String {
    let api = KubeadmApi::of(kubernetes.version);
    let mut join = json!({
        "apiVersion": api.name(),
        "kind": "JoinConfiguration",
        "discovery": {"file": {"kubeConfigPath": DISCOVERY}},
        "nodeRegistration": registration(site, api, node, facts),
    });
    if node.pool.role == Role::ControlPlane {
        join["controlPlane"] = json!({"localAPIEndpoint": local_endpoint(facts)});
    }
    yaml(&[join])
}

fn local_endpoint(facts: &Facts) -> Value {
    match facts.address {
        Some(address) => json!({"advertiseAddress": address, "bindPort": API_PORT}),
        None => json!({"bindPort": API_PORT}),
    }
}

/// Taints are set here too, so that no pod lands on a node before it has them.
fn registration(site: &Site, api: KubeadmApi, node: &Node, facts: &Facts) -> Value {
    let mut taints = Vec::new();
    if node.pool.role == Role::ControlPlane && !site.spec.control_planes_take_workloads() {
        taints.push(json!({"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}));
    }
    for taint in &node.pool.taints {
        let mut entry = json!({"key": taint.key, "effect": taint.effect.name()});
        if let Some(value) = &taint.value {
            entry["value"] = json!(value);
        }
        if !taints.contains(&entry) {
            taints.push(entry);
        }
    }
    let mut registration = json!({"name": node.name, "criSocket": runtime::cri_socket(node), "taints": taints});
    let mut kubelet: Vec<_> = facts.address.iter().map(|address| ("node-ip", address.to_string())).collect();
    if facts.container {
        // The machine's swap and kernel build files are not a container's concern.
        kubelet.push(("fail-swap-on", "false".into()));
        registration["ignorePreflightErrors"] = json!(["SystemVerification", "Swap"]);
    }
    if !kubelet.is_empty() {
        registration["kubeletExtraArgs"] = arguments(api, &kubelet);
    }
    registration
}

fn arguments(api: KubeadmApi, pairs: &[(&str, String)]) -> Value {
    match api {
        KubeadmApi::V1Beta3 => {
            Value::Object(pairs.iter().map(|(name, value)| ((*name).into(), json!(value))).collect())
        }
        KubeadmApi::V1Beta4 => pairs.iter().map(|(name, value)| json!({"name": name, "value": value})).collect(),
    }
}

fn yaml(documents: &[Value]) -> String {
    // JSON is YAML too.
    let text = |document| serde_saphyr::to_string(document).unwrap_or_else(|_| format!("{document}\n"));
    documents.iter().map(text).collect::<Vec<_>>().join("---\n")
}
