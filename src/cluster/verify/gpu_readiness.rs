//! Waits for the operator and the device plugins; and when they do not come up, says which pod fails.

use std::collections::HashMap;

use k8s_openapi::api::core::v1::{Node, Pod};
use kube::ResourceExt;
use kube::api::ListParams;

use super::Run;
use crate::cluster::gpu::{
    GpuNode, OPERATOR_NAMESPACE, PLUGIN_NAME, PLUGIN_NAMESPACE, RESOURCE, Sight, Stack, is_gpu_resource,
};
use crate::cluster::poll;
use crate::cluster::trouble::{self, Crashes};
use crate::failure::{Failure, Result, Severity};

/// The GPUs that a node's device plugin offers.
#[derive(Clone)]
pub struct Offer {
    pub resource: String,
    pub count: usize,
}

pub async fn operator(run: &Run<'_>) -> Result<()> {
    let (mut crashes, mut last) = (Crashes::default(), None);
    let waited = poll::until(run.patience.operator, async || {
        run.say("wait for the GPU Operator".into());
        let sight = last.insert(Sight::take(run.api).await?);
        sight.readiness().map_err(|failure| match crashes.lasting(sight.present_pods(), run.patience.crash) {
            Some(_) => failure.with_severity(Severity::Failed),
            None => failure,
        })
    });
    match (waited.await, &last) {
        (Err(failure), Some(sight)) => Err(trouble::blame(run.api, sight.present_pods(), failure).await),
        (outcome, _) => outcome,
    }
}

/// For each node in turn; `None` where no plugin is meant to run.
pub async fn offers(run: &Run<'_>, stack: &Stack, nodes: &[GpuNode]) -> Result<Vec<Result<Option<Offer>>>> {
    let mut offers = Vec::new();
    let waited = poll::until(run.patience.gpu, async || {
        let live: HashMap<_, _> = run.api.node_objects().await?.into_iter().map(|n| (n.name_any(), n)).collect();
        let of = |gpu: &GpuNode| match live.get(&gpu.node.name).and_then(offer) {
            _ if !stack.access(gpu).by_resource => Ok(None),
            None => Err(no_offer(&gpu.node.name)),
            found => Ok(found),
        };
        offers = nodes.iter().map(of).collect();
        let ready = offers.iter().flatten().count();
        run.say(format!("{ready} of {} GPU nodes offer their GPUs", nodes.len()));
        if ready == nodes.len() { Ok(()) } else { Err(Failure::new("the plugins still start").transient()) }
    });
    if let Err(failure) = waited.await
        && offers.is_empty()
    {
        return Err(failure);
    }
    for (gpu, offer) in nodes.iter().zip(&mut offers) {
        let Err(failure) = offer else { continue };
        let on_node = ListParams::default().fields(&format!("spec.nodeName={}", gpu.node.name));
        let (namespace, which) = match stack {
            Stack::Plugin(_) => (PLUGIN_NAMESPACE, on_node.labels(&format!("app.kubernetes.io/name={PLUGIN_NAME}"))),
            Stack::Operator(_) => (OPERATOR_NAMESPACE, on_node),
        };
        let pods = kube::Api::<Pod>::namespaced(run.api.client.clone(), namespace).list(&which).await;
        let blamed = trouble::blame(run.api, pods.iter().flatten(), failure.clone()).await;
        *failure = blamed.with_severity(Severity::Failed);
    }
    Ok(offers)
}

fn offer(node: &Node) -> Option<Offer> {
    let allocatable = node.status.as_ref()?.allocatable.as_ref()?.iter();
    let mut gpus = allocatable.filter(|(name, _)| is_gpu_resource(name));
    gpus.find_map(|(name, amount)| {
        Some(Offer { resource: name.clone(), count: amount.0.parse().ok().filter(|count| *count > 0)? })
    })
}

fn no_offer(node: &str) -> Failure {
    Failure::new(format!("the node offers no {RESOURCE}"))
        .on(node)
        .cause("no device plugin has registered a healthy GPU with its kubelet")
        .cure(format!("run `sheerleg up`, then read the plugin's log and `sheerleg ssh {node} -- nvidia-smi`"))
}
