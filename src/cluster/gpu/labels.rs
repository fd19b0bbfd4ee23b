//! The labels and annotations of a Node through which the operator is steered, and through which it answers.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;

use super::{DriverOwner, GpuNode};

/// The operator has found the node's GPUs.
pub const GPU_PRESENT: &str = "nvidia.com/gpu.present";
/// Each of its DaemonSets selects nodes by one label with this prefix. It leaves one alone once it is set.
pub const DEPLOY: &str = "nvidia.com/gpu.deploy.";
pub const DEPLOY_DRIVER: &str = "nvidia.com/gpu.deploy.driver";
pub const DEPLOY_VALIDATOR: &str = "nvidia.com/gpu.deploy.operator-validator";
/// While this is `false`, the operator removes all the others.
pub const DEPLOY_OPERANDS: &str = "nvidia.com/gpu.deploy.operands";

pub const UPGRADE_STATE: &str = "nvidia.com/gpu-driver-upgrade-state";
pub const UPGRADE_REQUIRED: &str = "upgrade-required";
pub const UPGRADE_DONE: &str = "upgrade-done";
pub const UPGRADE_FAILED: &str = "upgrade-failed";
pub const SKIP_UPGRADE: &str = "nvidia.com/gpu-driver-upgrade.skip";
/// The operator's annotation that a node was cordoned before its upgrade, and is to stay so.
pub const WAS_CORDONED: &str = "nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable";

/// What NVIDIADriver resources select by. It is there without them too, so that no driver's pod ever loses it.
pub const POOL: &str = "sheerleg/pool";
/// An annotation: [`SKIP_UPGRADE`] is sheerleg's, set when another node failed.
pub const HELD: &str = "sheerleg/upgrade-held";
/// An annotation: the node's hand-over has begun, and has not ended.
pub const HANDING_OVER: &str = "sheerleg/handing-over";

pub fn for_operator(node: Option<&GpuNode>) -> BTreeMap<String, String> {
    let Some(node) = node else { return [(DEPLOY_OPERANDS.into(), "false".into())].into() };
    let parts = [
        ("driver", node.driver != DriverOwner::Operator),
        ("container-toolkit", node.host_has_toolkit()),
        ("device-plugin", !node.wants_plugin()),
    ];
    let unwanted = parts.into_iter().filter(|(_, is_unwanted)| *is_unwanted);
    let pool = (!node.host_has_driver()).then(|| (POOL.into(), node.node.pool.name.clone()));
    unwanted.map(|(part, _)| (format!("{DEPLOY}{part}"), "false".into())).chain(pool).collect()
}

pub fn label<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.labels().get(key).map(String::as_str)
}

pub fn is_marked(node: &Node, annotation: &str) -> bool {
    node.annotations().contains_key(annotation)
}
