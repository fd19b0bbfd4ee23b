//! A runtime that has lost NVIDIA's handler. The operator's toolkit writes it once, and does not notice when it goes.

use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;

use super::Run;
use super::cuda::NOT_GIVEN_THE_DRIVER;
use crate::cluster::gpu::{GpuNode, OPERATOR_NAMESPACE, Stack};
use crate::cluster::poll;
use crate::failure::{Failure, Severity};

/// For each node in turn. With CDI a workload runs without the handler, but the operator's own pods cannot restart.
pub async fn lost_handlers(run: &Run<'_>, stack: &Stack, nodes: &[GpuNode]) -> Vec<Option<Failure>> {
    let mut lost = Vec::new();
    if matches!(stack, Stack::Operator(_)) {
        // A kubelet reports a new handler with its next status.
        let waited = poll::until(run.patience.crash, async || {
            let live = run.api.node_objects().await?;
            let without: Vec<_> =
                live.iter().filter(|it| lacks(it, stack.runtime_class())).map(Node::name_any).collect();
            let of = |gpu: &GpuNode| {
                let failure = || Failure::new("the node cannot start the GPU Operator's pods").on(&gpu.node.name);
                (stack.access(gpu).has_handler && without.contains(&gpu.node.name)).then(|| gone(failure(), stack, gpu))
            };
            lost = nodes.iter().map(of).collect();
            lost.iter().flatten().next().map_or(Ok(()), |failure| Err(failure.clone().transient()))
        });
        // Each node's failure is in `lost`. An API that does not answer fails the next check.
        let _ = waited.await;
    }
    lost
}

/// Only containerd 2.0 and later list their handlers.
fn lacks(node: &Node, handler: &str) -> bool {
    let Some(status) = &node.status else { return false };
    let handlers = status.runtime_handlers.as_deref().unwrap_or_default();
    status.node_info.as_ref().is_some_and(|info| info.container_runtime_version.starts_with("containerd:"))
        && !handlers.is_empty()
        && !handlers.iter().any(|found| found.name.as_deref() == Some(handler))
}

/// Gives a pod's failure its real cause, where that is the runtime's configuration.
pub fn explain(failure: Failure, stack: &Stack, nodes: &[GpuNode]) -> Failure {
    let parts = failure.parts();
    let Some(gpu) = nodes.iter().find(|gpu| Some(&gpu.node.name) == parts.node.as_ref()) else { return failure };
    let is_unknown = |line: &String| line.contains("no runtime for") || line.contains("failed to find runtime handler");
    let ran_without = parts.cause.as_deref() == Some(NOT_GIVEN_THE_DRIVER) && operator_has_toolkit(stack, gpu);
    if ran_without || parts.output.iter().any(is_unknown) { gone(failure, stack, gpu) } else { failure }
}

fn operator_has_toolkit(stack: &Stack, gpu: &GpuNode) -> bool {
    matches!(stack, Stack::Operator(_)) && !gpu.host_has_toolkit()
}

fn gone(failure: Failure, stack: &Stack, gpu: &GpuNode) -> Failure {
    let cure = if operator_has_toolkit(stack, gpu) {
        format!(
            "have the toolkit write it again: `kubectl -n {OPERATOR_NAMESPACE} delete pod \
             -l app=nvidia-container-toolkit-daemonset --field-selector spec.nodeName={}`",
            gpu.node.name
        )
    } else if gpu.node.pool.runtime.is_some() {
        "run `sheerleg up`, which writes it again".into()
    } else {
        "restart Kubernetes' service on the node, which then finds the host's toolkit".into()
    };
    let cause = format!(
        "the runtime's configuration has no working handler `{}`; it is lost when something writes that configuration \
         anew as containerd restarts",
        stack.runtime_class()
    );
    failure.cause(cause).cure(cure).with_severity(Severity::Failed)
}
