//! Where a node is in the operator's upgrade of its driver; and how that is stopped, and taken up again.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::DeleteParams;
use serde_json::json;

use super::labels::{
    DEPLOY_DRIVER, DEPLOY_VALIDATOR, GPU_PRESENT, HELD, SKIP_UPGRADE, UPGRADE_DONE, UPGRADE_FAILED, UPGRADE_REQUIRED,
    UPGRADE_STATE, WAS_CORDONED, is_marked, label,
};
use super::{OPERATOR_NAMESPACE, Sight};
use crate::cluster::Api;
use crate::cluster::errors::api_failure;
use crate::cluster::node_marks::edit_node;
use crate::cluster::trouble::{is_ready, is_stuck};
use crate::failure::Result;

const VALIDATOR: &str = "nvidia-operator-validator";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Stage {
    Ready,
    /// In the operator's word, where it has one.
    Busy(String),
    /// Sheerleg holds it back, until the node that failed is well.
    Held,
    /// It has the old driver, and the user has told the operator to leave that.
    Skipped,
    Failed,
}

pub fn stage(sight: &Sight, name: &str, operator_upgrades: bool) -> Stage {
    let Some(node) = sight.nodes.get(name) else { return Stage::Busy("not registered".into()) };
    let pod = sight.driver_pod(name);
    let is_outdated = pod.is_some_and(|pod| sight.is_outdated(pod));
    let is_validated = || {
        let mut validators =
            sight.pods_on(name).iter().filter(|it| it.labels().get("app").is_some_and(|app| app == VALIDATOR));
        validators.any(is_ready) || label(node, DEPLOY_VALIDATOR) == Some("false")
    };
    let doing = match (label(node, UPGRADE_STATE).unwrap_or(UPGRADE_DONE), pod) {
        (UPGRADE_FAILED, _) => return Stage::Failed,
        (UPGRADE_DONE | UPGRADE_REQUIRED, _) if is_marked(node, HELD) => return Stage::Held,
        (UPGRADE_DONE | UPGRADE_REQUIRED, _)
            if is_outdated && (!operator_upgrades || label(node, SKIP_UPGRADE) == Some("true")) =>
        {
            return Stage::Skipped;
        }
        (UPGRADE_DONE, _) if is_outdated => UPGRADE_REQUIRED,
        (UPGRADE_DONE, None) => "waiting for its pod",
        (UPGRADE_DONE, Some(pod)) if !is_ready(pod) => "starting",
        (UPGRADE_DONE, _) if !is_validated() => "being validated",
        (UPGRADE_DONE, _) => return Stage::Ready,
        (state, _) => state,
    };
    Stage::Busy(doing.into())
}

/// Gives a node another chance, which the operator does not. True if it may stay `upgrade-failed` until it is well.
pub async fn retry(api: &Api, sight: &Sight, name: &str) -> Result<bool> {
    let Some(node) = sight.nodes.get(name) else { return Ok(false) };
    let has_failed = label(node, UPGRADE_STATE) == Some(UPGRADE_FAILED);
    let set = async |key: &str, value: &str| {
        edit_node(api, name, |_| Some(json!({"metadata": {"labels": {key: value}}}))).await
    };
    match sight.driver_pod(name) {
        Some(pod) if has_failed && sight.is_outdated(pod) => {
            return set(UPGRADE_STATE, UPGRADE_REQUIRED).await.map(|()| false);
        }
        // The kubelet may not try again for minutes, and the cause may be gone.
        Some(pod) if is_stuck(pod) && !sight.is_outdated(pod) => {
            let pods = kube::Api::<Pod>::namespaced(api.client.clone(), OPERATOR_NAMESPACE);
            let deleted = pods.delete(&pod.name_any(), &DeleteParams::default()).await;
            deleted.map_err(|error| api_failure("restart the driver's pod", &error).on(name))?;
        }
        // Left from a time when the host had a driver. The operator does not look again.
        None if label(node, GPU_PRESENT) == Some("true")
            && matches!(label(node, DEPLOY_DRIVER), None | Some("pre-installed")) =>
        {
            set(DEPLOY_DRIVER, "true").await?;
        }
        _ => {}
    }
    Ok(has_failed)
}

/// Keeps the operator from beginning on those of `names` that have the old driver. Returns how many are held back.
pub async fn hold(api: &Api, sight: &Sight, names: &[&str]) -> Result<usize> {
    let mut held = 0;
    for name in names.iter().filter(|name| sight.driver_pod(name).is_some_and(|pod| sight.is_outdated(pod))) {
        let Some(node) = sight.nodes.get(*name) else { continue };
        let has_begun = !matches!(label(node, UPGRADE_STATE), None | Some(UPGRADE_DONE | UPGRADE_REQUIRED));
        if has_begun || (label(node, SKIP_UPGRADE) == Some("true") && !is_marked(node, HELD)) {
            continue;
        }
        let patch = json!({"metadata": {"labels": {SKIP_UPGRADE: "true"}, "annotations": {HELD: "true"}}});
        edit_node(api, name, |_| Some(patch.clone())).await?;
        held += 1;
    }
    Ok(held)
}

pub async fn release(api: &Api, sight: &Sight) -> Result<()> {
    for name in sight.nodes.iter().filter(|(_, node)| is_marked(node, HELD)).map(|(name, _)| name) {
        let needs_nothing = sight.driver_pod(name).is_some_and(|pod| !sight.is_outdated(pod));
        edit_node(api, name, |node| {
            let mut metadata = json!({"labels": {SKIP_UPGRADE: null}, "annotations": {HELD: null}});
            // The file has gone back to this node's driver. The operator would evict its pods all the same.
            if needs_nothing && label(node, UPGRADE_STATE) == Some(UPGRADE_REQUIRED) {
                metadata["labels"][UPGRADE_STATE] = UPGRADE_DONE.into();
                metadata["annotations"][WAS_CORDONED] = json!(null);
            }
            Some(json!({"metadata": metadata}))
        })
        .await?;
    }
    Ok(())
}
