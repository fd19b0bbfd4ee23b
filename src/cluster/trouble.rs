//! Which of some pods is at fault, and what it says for itself.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::{ContainerStatus, Event, Pod};
use kube::ResourceExt;
use kube::api::{ListParams, LogParams};

use super::Api;
use crate::failure::Failure;
use crate::host::mask;

const LOG_LINES: i64 = 12;
const LOG_WAIT: Duration = Duration::from_secs(10);
/// Fewer can be bad luck.
const CRASHES: i32 = 3;
const CANNOT_START: [&str; 5] =
    ["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError"];

struct Trouble<'a> {
    pod: &'a Pod,
    /// The first that is not ready. Absent for a pod that no kubelet has taken up.
    container: Option<&'a ContainerStatus>,
}

impl<'a> Trouble<'a> {
    fn of(pod: &'a Pod) -> Option<Self> {
        let status = pod.status.as_ref().filter(|status| status.phase.as_deref() != Some("Succeeded"))?;
        let mut containers =
            status.init_container_statuses.iter().chain(&status.container_statuses).flatten().peekable();
        if containers.peek().is_none() {
            return Some(Self { pod, container: None });
        }
        Some(Self { pod, container: Some(containers.find(|container| !container.ready)?) })
    }

    fn waiting_for(&self) -> Option<&'a str> {
        self.container?.state.as_ref()?.waiting.as_ref()?.reason.as_deref()
    }

    /// What it said as it last ended, if it has.
    fn last_words(&self) -> Option<&'a str> {
        let container = self.container?;
        let ended =
            [&container.state, &container.last_state].into_iter().find_map(|it| it.as_ref()?.terminated.as_ref());
        Some(ended?.message.as_deref().unwrap_or_default())
    }

    fn is_stuck(&self) -> bool {
        let keeps_crashing = self.container.is_some_and(|container| container.restart_count >= CRASHES);
        self.waiting_for().is_some_and(|it| CANNOT_START.contains(&it) || (it == "CrashLoopBackOff" && keeps_crashing))
    }

    /// As against waiting for something else.
    fn has_failed(&self) -> bool {
        self.last_words().is_some() || self.waiting_for().is_some_and(|it| it.contains("Err") || it.contains("BackOff"))
    }

    /// A node's other pods wait for the driver's, and then for the toolkit's.
    fn rank(&self) -> Option<usize> {
        let name = self.pod.name_any();
        ["driver", "toolkit", ""].iter().position(|part| name.contains(part))
    }

    fn state(&self) -> String {
        let Some(container) = self.container else { return "Pending".into() };
        let state = self.waiting_for().unwrap_or(if self.has_failed() { "failing" } else { "not ready" });
        format!("{state} in its container {}", container.name)
    }

    /// The end of its log where the kubelet serves one, else what its status holds.
    async fn said(&self, pods: &kube::Api<Pod>) -> String {
        let Some(container) = self.container else { return String::new() };
        let waiting = container.state.as_ref().and_then(|state| state.waiting.as_ref());
        let mut log = String::new();
        if waiting.is_none() || self.last_words().is_some() {
            let which = LogParams {
                container: Some(container.name.clone()),
                previous: waiting.is_some(),
                tail_lines: Some(LOG_LINES),
                ..LogParams::default()
            };
            let answer = tokio::time::timeout(LOG_WAIT, pods.logs(&self.pod.name_any(), &which)).await;
            log = answer.ok().and_then(Result::ok).unwrap_or_default();
        }
        let candidates = [Some(log.as_str()), self.last_words(), waiting.and_then(|it| it.message.as_deref())];
        mask(candidates.into_iter().flatten().find(|text| !text.trim().is_empty()).unwrap_or_default())
    }
}

pub fn node_of(pod: &Pod) -> Option<&str> {
    pod.spec.as_ref()?.node_name.as_deref()
}

pub fn is_ready(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_none() && pod.status.is_some() && Trouble::of(pod).is_none()
}

/// It crashes again and again, or its container cannot be made.
pub fn is_stuck(pod: &Pod) -> bool {
    Trouble::of(pod).is_some_and(|trouble| trouble.is_stuck())
}

/// When each pod that is still not well was first seen stuck, by its UID.
#[derive(Default)]
pub struct Crashes(HashMap<Option<String>, Instant>);

impl Crashes {
    /// A pod that has been stuck for that long, and not for want of another on its node.
    pub fn lasting<'a>(&mut self, pods: impl Iterator<Item = &'a Pod>, long: Duration) -> Option<&'a Pod> {
        let troubles: Vec<Trouble> = pods.filter_map(Trouble::of).collect();
        let mut first_ranks = HashMap::new();
        for trouble in &troubles {
            let first = first_ranks.entry(node_of(trouble.pod)).or_insert(trouble.rank());
            *first = trouble.rank().min(*first);
        }
        let mut earlier = std::mem::take(&mut self.0);
        let mut found = None;
        for trouble in troubles.iter().filter(|it| first_ranks.get(&node_of(it.pod)) == Some(&it.rank())) {
            let uid = trouble.pod.uid();
            let Some(since) = earlier.remove(&uid).or_else(|| trouble.is_stuck().then(Instant::now)) else { continue };
            self.0.insert(uid, since);
            found = found.or((trouble.is_stuck() && since.elapsed() >= long).then_some(trouble.pod));
        }
        found
    }
}

/// Names the pod that is most likely at fault, if any is, with its reason and the end of its log.
pub async fn blame<'a>(api: &Api, pods: impl Iterator<Item = &'a Pod>, failure: Failure) -> Failure {
    let Some(trouble) = pods.filter_map(Trouble::of).min_by_key(|it| (!it.has_failed(), it.rank())) else {
        return failure;
    };
    let (name, namespace) = (trouble.pod.name_any(), trouble.pod.namespace().unwrap_or_default());
    let cure = if trouble.state().contains("Image") {
        "see that the image exists for the node's OS, and that the node or mirrors.registries reaches it".into()
    } else {
        format!("look at `kubectl -n {namespace} describe pod {name}`, and at its logs")
    };
    let said = trouble.said(&kube::Api::namespaced(api.client.clone(), &namespace)).await;
    let failure = failure.cause(format!("the pod {name} is {}", trouble.state())).cure(cure).output(&said);
    let failure = node_of(trouble.pod).into_iter().fold(failure, Failure::on);
    with_warning(kube::Api::namespaced(api.client.clone(), &namespace), &name, failure).await
}

/// A pod's status does not say why its sandbox or network could not be set up; only its events do.
pub async fn with_warning(events: kube::Api<Event>, pod: &str, failure: Failure) -> Failure {
    if !failure.parts().output.is_empty() {
        return failure;
    }
    let fields = format!("type=Warning,involvedObject.name={pod}");
    let Ok(events) = events.list(&ListParams::default().fields(&fields)).await else { return failure };
    let latest = events.into_iter().max_by_key(|event| event.last_timestamp.clone());
    failure.output(&latest.and_then(|event| event.message).unwrap_or_default())
}
