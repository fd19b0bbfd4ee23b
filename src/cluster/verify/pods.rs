//! A pod runs on every node; and when one does not, why.

use std::collections::HashMap;

use k8s_openapi::api::core::v1::{ContainerState, Pod, PodStatus, ServiceAccount};
use kube::ResourceExt;
use kube::api::ListParams;

use super::Run;
use super::report::of_every_node;
use super::sandbox::Sandbox;
use super::workload::{self, SERVER, Target};
use crate::catalog::addons::VERIFY_IMAGE;
use crate::cluster::errors::api_failure;
use crate::cluster::poll;
pub use crate::cluster::trouble::with_warning;
use crate::failure::{Failure, Result};

/// Returns each node's server, in the nodes' order.
pub async fn start_servers(run: &Run<'_>, sandbox: &Sandbox) -> Result<Vec<Target>> {
    sandbox.put(&sandbox.objects::<ServiceAccount>(), &workload::account()).await?;
    let pods = run.nodes.iter().enumerate().map(|(index, node)| workload::server(index, node, run.patience));
    sandbox.start(pods).await?;
    let servers = poll::until(run.patience.pods, async || {
        let statuses = statuses(sandbox, SERVER, run.nodes.len()).await?;
        let servers: Vec<_> = run.nodes.iter().zip(&statuses).map(|(node, status)| serving(node, status)).collect();
        run.say(format!("a pod runs on {} of {}", servers.iter().flatten().count(), run.node_count()));
        of_every_node(servers.into_iter())
    });
    match servers.await {
        Err(failure) => match run.nodes.iter().position(|node| Some(node) == failure.parts().node.as_ref()) {
            Some(index) => Err(with_warning(sandbox.objects(), &workload::pod_name(SERVER, index), failure).await),
            None => Err(failure),
        },
        running => running,
    }
}

/// The status of each node's pod of one role, in the nodes' order.
pub async fn statuses(sandbox: &Sandbox, role: &str, count: usize) -> Result<Vec<PodStatus>> {
    let list = sandbox.objects::<Pod>().list(&ListParams::default().labels(&format!("app={role}"))).await;
    let pods = list.map_err(|error| api_failure("list the test pods", &error))?;
    let mut by_name: HashMap<_, _> = pods.into_iter().map(|pod| (pod.name_any(), pod.status)).collect();
    let status = |index| by_name.remove(&workload::pod_name(role, index)).flatten().unwrap_or_default();
    Ok((0..count).map(status).collect())
}

pub fn container_state<'a>(status: &'a PodStatus, container: &str) -> Option<&'a ContainerState> {
    status.container_statuses.as_ref()?.iter().find(|found| found.name == container)?.state.as_ref()
}

fn serving(node: &str, status: &PodStatus) -> Result<Target> {
    match &status.pod_ip {
        Some(address) if container_state(status, SERVER).is_some_and(|state| state.running.is_some()) => {
            Ok(Target { name: node.into(), address: address.clone() })
        }
        _ => Err(not_running(node, status, SERVER, VERIFY_IMAGE)),
    }
}

/// Transient while the kubelet is still trying.
pub fn not_running(node: &str, status: &PodStatus, container: &str, image: &str) -> Failure {
    let registry = image.split('/').next().unwrap_or_default();
    let text = |text: &Option<String>| text.clone().unwrap_or_default();
    let failure = Failure::new("a test pod does not run")
        .on(node)
        .cure(format!("run `sheerleg diagnose`, which gathers the logs of the kubelet and the runtime on {node}"));
    let state = container_state(status, container).cloned().unwrap_or_default();
    if status.phase.as_deref() == Some("Failed") && status.reason.is_some() {
        return failure
            .cause(format!("the kubelet gave it up: {}", text(&status.reason)))
            .output(&text(&status.message));
    }
    if let Some(ended) = state.terminated {
        return failure.cause(format!("it ended with exit code {}", ended.exit_code)).output(&text(&ended.message));
    }
    let Some(waiting) = state.waiting else {
        return failure.cause("the kubelet has reported no result for it").transient();
    };
    let failure = failure.output(&text(&waiting.message)).transient();
    match text(&waiting.reason).as_str() {
        reason @ ("ErrImagePull" | "ImagePullBackOff") => failure
            .cause(format!("the node cannot pull {image} ({reason})"))
            .cure(format!("let it reach {registry}, or name a mirror with that image in mirrors.registries")),
        reason => failure.cause(format!("it is stuck in {reason}")),
    }
}
