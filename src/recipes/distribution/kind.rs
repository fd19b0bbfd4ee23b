//! kind: one node, in a container of the host's Docker.

use std::time::Duration;

use serde_json::{Value, json};

use super::{NODE_IS_UP, containerd, uses_host_toolkit, yaml};
use crate::catalog::distributions::kind::{NodeImage, node_image};
use crate::catalog::kubernetes::API_PORT;
use crate::host::resources::{Command, Download, File};
use crate::host::{FAIL, Facts, Library, Script};
use crate::recipes::wants::PACKAGES;
use crate::recipes::{Site, Wants};
use crate::spec::{Cni, Kubernetes, Node};

const KIND: Library = include_str!("kind.sh");

/// A host belongs to one cluster.
const NAME: &str = "sheerleg";
const CONFIG: &str = "/etc/sheerleg/kind/cluster.yaml";
const REGISTRIES: &str = "/etc/sheerleg/kind/certs.d";
const REGISTRIES_IN_NODE: &str = "/etc/containerd/certs.d";
const MIRROR_CA: &str = "mirrors.crt";
const TIME_LIMIT: Duration = Duration::from_secs(1800);

pub(super) fn member(wants: &mut Wants, site: &Site, kubernetes: &Kubernetes, node: &Node, facts: &Facts) {
    // `check` has refused a version that has none.
    let Some(image) = node_image(kubernetes.version) else { return };
    let (mirrors, has_gpus) = (&site.spec.mirrors, uses_host_toolkit(site, node, facts));
    let (url, sha256) = (image.kind.url(facts.arch), image.kind.sha256(facts.arch));
    wants.after_packages("kubernetes/kind", Download::new(&url, sha256, "/usr/local/bin/kind", 0o755, mirrors));

    let ca = site.inputs.mirror_ca.as_ref().map(|certificate| {
        wants.after_packages("kubernetes/mirror-ca", File::new(format!("{REGISTRIES}/{MIRROR_CA}"), certificate));
        format!("{REGISTRIES_IN_NODE}/{MIRROR_CA}")
    });
    containerd::registry_mirrors(wants, REGISTRIES, mirrors, ca.as_deref(), facts);
    let own = config(kubernetes, node, image, has_gpus);
    let config = site.inputs.kubernetes_config.iter().fold(own, |config, users| with_users(config, users, image));
    wants.after_packages("kubernetes/config", File::ours(CONFIG, &yaml(&config)));

    if has_gpus {
        let accept =
            Script::literal("nvidia-ctk config --in-place --set accept-nvidia-visible-devices-as-volume-mounts=true");
        let command =
            Command::new("let a container's mounts select its GPUs", kind("volume_mounts_select_gpus"), accept);
        wants.after_packages("kubernetes/gpu-mounts", command);
    }
    let create =
        Command::new("start the control plane", kind("kind_node_exists"), kind("create_kind_cluster").arg(CONFIG));
    wants.after_packages("kubernetes/init", create.detached(TIME_LIMIT));
    if has_gpus {
        let copy =
            Command::new("copy the toolkit into kind's node", kind("kind_has_toolkit"), kind("copy_toolkit_to_kind"));
        wants.after_packages("kubernetes/toolkit", copy).watches = vec![PACKAGES.into(), "toolkit/build".into()];
    }
    let start = Command::new("run kind's node", kind("kind_is_up"), kind("start_kind_node"));
    // A Docker that restarts takes the node with it.
    wants.after_packages(NODE_IS_UP, start.detached(TIME_LIMIT)).watches.push("runtime/service".into());
}

fn config(kubernetes: &Kubernetes, node: &Node, image: NodeImage, has_gpus: bool) -> Value {
    let mut mounts = vec![registries_mount()];
    let mut containerd = vec![containerd::registries_at(REGISTRIES_IN_NODE)];
    if has_gpus {
        mounts.push(json!({"hostPath": "/dev/null", "containerPath": "/var/run/nvidia-container-devices/all"}));
        let settings = [
            ("runtime_type", "io.containerd.runc.v2".into()),
            ("base_runtime_spec", "/etc/containerd/cri-base.json".into()),
        ];
        containerd.push(containerd::nvidia_handler(&settings, &[("SystemdCgroup", true.into())]));
    }
    let mut config = json!({
        "kind": "Cluster",
        "apiVersion": "kind.x-k8s.io/v1alpha4",
        "name": NAME,
        "networking": {
            "apiServerAddress": "0.0.0.0",
            "apiServerPort": API_PORT,
            "podSubnet": kubernetes.pod_cidr,
            "serviceSubnet": kubernetes.service_cidr,
            "disableDefaultCNI": kubernetes.cni == Cni::None,
        },
        "nodes": [{"role": "control-plane", "image": image.reference(), "extraMounts": mounts}],
        "kubeadmConfigPatches": [yaml(&json!({"kind": "InitConfiguration", "nodeRegistration": {"name": node.name}}))],
        "containerdConfigPatches": containerd,
    });
    if !kubernetes.feature_gates.is_empty() {
        config["featureGates"] = json!(kubernetes.feature_gates);
    }
    config
}

fn registries_mount() -> Value {
    json!({"hostPath": REGISTRIES, "containerPath": REGISTRIES_IN_NODE, "readOnly": true})
}

/// The user's first control plane is the file's node. Their other nodes get its image and mirrors.
fn with_users(mut config: Value, users: &Value, image: NodeImage) -> Value {
    let Some(mut users) = users.as_object().cloned() else { return config };
    users.remove("name");
    let nodes = users.remove("nodes");
    let mut nodes = nodes.as_ref().and_then(Value::as_array).cloned().unwrap_or_default();
    nodes.retain(Value::is_object);
    if let Some(first) = nodes.iter().position(|node| node["role"] != "worker") {
        add(&mut config["nodes"][0], &nodes.remove(first));
    }
    for node in nodes {
        let mut other =
            json!({"role": "control-plane", "image": image.reference(), "extraMounts": [registries_mount()]});
        add(&mut other, &node);
        add(&mut config["nodes"], &json!([other]));
    }
    add(&mut config, &users.into());
    config
}

/// Maps merge, and lists grow: kind applies patches in order. Docker refuses two mounts at one place.
fn add(own: &mut Value, users: &Value) {
    match (own, users) {
        (_, Value::Null) => {}
        (Value::Object(own), Value::Object(users)) => {
            users.iter().for_each(|(key, value)| add(own.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(own), Value::Array(users)) => {
            let place = |mount: &Value| mount.get("containerPath").cloned();
            own.retain(|mount| place(mount).is_none() || users.iter().all(|other| place(other) != place(mount)));
            own.extend(users.iter().cloned());
        }
        (own, users) => *own = users.clone(),
    }
}

fn kind(function: &'static str) -> Script {
    Script::call(KIND, function).using(FAIL)
}

pub(super) fn admin_kubeconfig() -> Script {
    kind("in_kind_node").args(["cat", "/etc/kubernetes/admin.conf"])
}

pub(super) fn leave() -> Script {
    kind("leave_kind")
}
