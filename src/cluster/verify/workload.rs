//! The objects that a verification runs. They pass the `restricted` pod security level.

use serde_json::{Value, json};

use super::{Patience, cuda};
use crate::catalog::addons::VERIFY_IMAGE;
use crate::catalog::gpu_addons::WORKLOAD_IMAGE;

pub const SERVER: &str = "server";
pub const CLIENT: &str = "client";
pub const CUDA: &str = "cuda";
/// The client's containers, each named after its function in `client.sh`.
pub const PEER_REQUEST: &str = "peer";
pub const SERVICE_REQUEST: &str = "service";
/// Exit codes of `client.sh`.
pub const NO_ANSWER: i32 = 10;
pub const WRONG_ANSWER: i32 = 11;
pub const NOT_RESOLVED: i32 = 12;

const NAME: &str = "verify";
const PORT: u16 = 8080;
const NOBODY: u32 = 65534;
const SERVER_SCRIPT: &str = r#"echo "$NODE" >/www/index.html && exec httpd -f -p "$PORT" -h /www"#;

/// Something that answers over HTTP: a node's server, or the Service.
pub struct Target {
    pub name: String,
    pub address: String,
}

/// Our own, since a new namespace gets its default account only after a while.
pub fn account() -> Value {
    json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": NAME}})
}

pub fn service() -> Value {
    let spec = json!({"selector": {"app": SERVER}, "ports": [{"port": PORT}]});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": NAME}, "spec": spec})
}

pub fn service_name(namespace: &str) -> String {
    format!("{NAME}.{namespace}.svc.cluster.local")
}

/// Answers with its node's name.
pub fn server(index: usize, node: &str, patience: Patience) -> Value {
    let mut container = container(SERVER, SERVER_SCRIPT, &[("NODE", node)]);
    container["volumeMounts"] = json!([{"name": "www", "mountPath": "/www"}]);
    let mut pod = pod(SERVER, index, node, vec![container], patience);
    pod["spec"]["volumes"] = json!([{"name": "www", "emptyDir": {}}]);
    pod
}

pub fn client(index: usize, node: &str, peer: Option<&Target>, service: &Target, patience: Patience) -> Value {
    let seconds = patience.pods.as_secs().to_string();
    let request = |name, variable, target: &Target| {
        let environment = [(variable, target.name.as_str()), ("ADDRESS", &target.address), ("PATIENCE", &seconds)];
        container(name, include_str!("client.sh"), &environment)
    };
    let mut containers = vec![request(SERVICE_REQUEST, "NAME", service)];
    containers.extend(peer.map(|peer| request(PEER_REQUEST, "EXPECT", peer)));
    pod(CLIENT, index, node, containers, patience)
}

/// Without a `resource` to ask for, it takes all of the node's GPUs from the runtime.
pub fn cuda(
    index: usize,
    node: &str,
    resource: Option<&str>,
    runtime_class: Option<&str>,
    patience: Patience,
) -> Value {
    let mut environment = cuda::ENVIRONMENT.to_vec();
    environment.extend(resource.is_none().then_some(("NVIDIA_VISIBLE_DEVICES", "all")));
    // A pod's log needs a way from the API server to the kubelet; its termination message does not.
    let script = format!("exec >/dev/termination-log 2>&1\nset -- {}\n{}", cuda::PROGRAM, cuda::SCRIPT);
    let mut container = container(CUDA, &script, &environment);
    container["image"] = WORKLOAD_IMAGE.into();
    if let Some(resource) = resource {
        container["resources"] = json!({"limits": {resource: 1}});
    }
    let mut pod = pod(CUDA, index, node, vec![container], patience);
    if let Some(class) = runtime_class {
        pod["spec"]["runtimeClassName"] = class.into();
    }
    pod
}

/// Numbered, since a node's name may be too long for a pod's.
pub fn pod_name(role: &str, index: usize) -> String {
    format!("{role}-{}", index + 1)
}

fn pod(role: &str, index: usize, node: &str, containers: Vec<Value>, patience: Patience) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": pod_name(role, index), "labels": {"app": role}},
        "spec": {
            "nodeName": node,
            "tolerations": [{"operator": "Exists"}],
            "restartPolicy": "Never",
            // The pods of a killed run stop by themselves.
            "activeDeadlineSeconds": patience.sandbox().as_secs().max(1),
            "terminationGracePeriodSeconds": 1,
            "serviceAccountName": NAME,
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": NOBODY,
                "runAsGroup": NOBODY,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": containers,
        },
    })
}

fn container(name: &str, script: &str, environment: &[(&str, &str)]) -> Value {
    let port = PORT.to_string();
    let environment = environment.iter().copied().chain([("PORT", port.as_str())]);
    json!({
        "name": name,
        "image": VERIFY_IMAGE,
        // The kubelet expands `$(NAME)` in a command, and turns `$$` back into `$`.
        "command": ["sh", "-c", script.replace('$', "$$"), "sh", name],
        "env": environment.map(|(name, value)| json!({"name": name, "value": value})).collect::<Vec<_>>(),
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
    })
}
