//! One look at the operator and all that it runs.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Debug;

use k8s_openapi::api::apps::v1::{ControllerRevision, DaemonSet, Deployment};
use k8s_openapi::api::core::v1::{Node, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::labels::{HANDING_OVER, HELD, UPGRADE_FAILED, UPGRADE_STATE, is_marked, label};
use super::operator::{NAME, NAMESPACE};
use crate::cluster::Api;
use crate::cluster::errors::api_failure;
use crate::cluster::trouble::node_of;
use crate::failure::{Failure, Result};

pub const POLICY: &str = "ClusterPolicy";
pub const DRIVER: &str = "NVIDIADriver";
pub const READ_ITS_LOG: &str = "look at `kubectl -n gpu-operator logs deployment/gpu-operator`";
const REVISION: &str = "controller-revision-hash";

pub struct Sight {
    pub(super) policy: Option<DynamicObject>,
    pub(super) drivers: Vec<DynamicObject>,
    pub(super) nodes: BTreeMap<String, Node>,
    deployment: Option<Deployment>,
    /// By UID. Only those that the operator made.
    daemon_sets: BTreeMap<String, DaemonSet>,
    /// The newest of each DaemonSet, by its UID.
    revisions: HashMap<String, ControllerRevision>,
    /// By node. Those that have none yet are under "".
    pods: BTreeMap<String, Vec<Pod>>,
}

pub fn resources(api: &Api, kind: &str) -> kube::Api<DynamicObject> {
    let (version, plural) = if kind == POLICY { ("v1", "clusterpolicies") } else { ("v1alpha1", "nvidiadrivers") };
    let resource = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk("nvidia.com", version, kind), plural);
    kube::Api::all_with(api.client.clone(), &resource)
}

/// Nothing, of a kind that is not defined yet.
async fn list<K: Clone + DeserializeOwned + Debug>(objects: kube::Api<K>) -> Result<Vec<K>> {
    match objects.list(&ListParams::default()).await {
        Ok(list) => Ok(list.items),
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(Vec::new()),
        Err(error) => Err(api_failure("read the GPU Operator's state", &error)),
    }
}

impl Sight {
    /// Causes are read before their effects, so that nothing here is older than what it follows from.
    pub async fn take(api: &Api) -> Result<Self> {
        let client = || api.client.clone();
        let deployments = list(kube::Api::<Deployment>::namespaced(client(), NAMESPACE)).await?;
        let policies = list(resources(api, POLICY)).await?;
        let drivers = list(resources(api, DRIVER)).await?;
        let mut daemon_sets = list(kube::Api::<DaemonSet>::namespaced(client(), NAMESPACE)).await?;
        daemon_sets.retain(|set| owner(set).is_some_and(|owner| [POLICY, DRIVER].contains(&owner.kind.as_str())));
        let mut revisions = list(kube::Api::<ControllerRevision>::namespaced(client(), NAMESPACE)).await?;
        revisions.sort_by_key(|revision| revision.revision);
        let mut pods: BTreeMap<String, Vec<Pod>> = BTreeMap::new();
        for pod in list(kube::Api::<Pod>::namespaced(client(), NAMESPACE)).await? {
            pods.entry(node_of(&pod).unwrap_or_default().into()).or_default().push(pod);
        }
        Ok(Self {
            deployment: deployments.into_iter().find(|deployment| deployment.name_any() == NAME),
            policy: policies.into_iter().find(|policy| policy.data["status"]["state"] != "ignored"),
            drivers,
            daemon_sets: daemon_sets.into_iter().filter_map(|set| Some((set.uid()?, set))).collect(),
            revisions: revisions.into_iter().filter_map(|it| Some((owner(&it)?.uid.clone(), it))).collect(),
            pods,
            nodes: api.node_objects().await?.into_iter().map(|node| (node.name_any(), node)).collect(),
        })
    }

    /// The ClusterPolicy and the NVIDIADrivers that count beside it, each with its kind.
    pub(super) fn orders(&self) -> impl Iterator<Item = (&'static str, &DynamicObject)> {
        let in_use = self.policy.as_ref().is_some_and(|it| it.data["spec"]["driver"]["useNvidiaDriverCRD"] == true);
        let drivers = self.drivers.iter().filter(move |it| in_use && it.metadata.deletion_timestamp.is_none());
        self.policy.iter().map(|policy| (POLICY, policy)).chain(drivers.map(|driver| (DRIVER, driver)))
    }

    /// Whether the operator that was last applied has acted on what was last applied. Until then, all else is old news.
    pub(super) fn is_up_to_date(&self) -> Result<()> {
        if self.policy.is_none() {
            return Err(not_ready("the cluster has no ClusterPolicy").cure("run `sheerleg up`"));
        }
        let is_behind = |object: &&DynamicObject| {
            let status = &object.data["status"];
            let mut dates = conditions(status).filter_map(|condition| condition["observedGeneration"].as_i64());
            (status["state"].is_null() && status["conditions"].is_null())
                || dates.any(|date| Some(date) < object.metadata.generation)
        };
        let cause = if self.deployment.as_ref().is_some_and(|deployment| !is_rolled_out(deployment)) {
            "the operator's own pod has not started".into()
        } else if let Some((kind, object)) = self.orders().find(|(_, object)| is_behind(object)) {
            format!("the operator has not taken up the {kind} {}", object.name_any())
        } else if let Some(set) = self.daemon_sets.values().find(|set| !is_observed(set)) {
            format!("Kubernetes has not taken up the DaemonSet {}", set.name_any())
        } else {
            return Ok(());
        };
        Err(not_ready(cause).transient())
    }

    /// Transient while waiting can help.
    pub fn readiness(&self) -> Result<()> {
        self.is_up_to_date()?;
        let of_order = self.orders().find_map(|(kind, object)| {
            Some(format!("the {kind} {} says: {}", object.name_any(), complaint(&object.data["status"])?))
        });
        let of_pods = || {
            let is_mixed = |set: &&DaemonSet| {
                set.status
                    .as_ref()
                    .is_some_and(|it| it.updated_number_scheduled.unwrap_or(0) < it.desired_number_scheduled)
            };
            Some(format!("the DaemonSet {} still has old pods", self.daemon_sets.values().find(is_mixed)?.name_any()))
        };
        of_order.or_else(of_pods).map_or(Ok(()), |cause| Err(not_ready(cause).transient()))
    }

    pub(super) fn pods_on(&self, node: &str) -> &[Pod] {
        self.pods.get(node).map_or(&[], Vec::as_slice)
    }

    /// Without those that are on their way out, whose faults say nothing of what is wanted now.
    pub fn present_pods(&self) -> impl Iterator<Item = &Pod> {
        self.pods.values().flatten().filter(|pod| pod.metadata.deletion_timestamp.is_none() && !self.is_outdated(pod))
    }

    /// As the operator's upgrade controller judges it.
    pub(super) fn is_outdated(&self, pod: &Pod) -> bool {
        let newest = owner(pod).and_then(|set| self.revisions.get(&set.uid));
        newest.is_some_and(|newest| newest.labels().get(REVISION) != pod.labels().get(REVISION))
    }

    pub(super) fn driver_pod(&self, node: &str) -> Option<&Pod> {
        let is_driver =
            |pod: &&Pod| pod.labels().get("app.kubernetes.io/component").is_some_and(|it| it == "nvidia-driver");
        self.pods_on(node).iter().find(is_driver)
    }

    /// The ClusterPolicy or the NVIDIADriver that a pod comes from.
    pub(super) fn order_of(&self, pod: &Pod) -> Option<&OwnerReference> {
        owner(self.daemon_sets.get(&owner(pod)?.uid)?)
    }

    /// What an earlier run left for the next one to finish.
    pub(super) fn unfinished(&self) -> Vec<String> {
        let mut reasons = Vec::new();
        for (name, node) in &self.nodes {
            if is_marked(node, HANDING_OVER) {
                reasons.push(format!("the hand-over of {name} is not finished"));
            } else if label(node, UPGRADE_STATE) == Some(UPGRADE_FAILED) {
                reasons.push(format!("the driver's upgrade failed on {name}"));
            }
        }
        let is_held = self.nodes.values().any(|node| is_marked(node, HELD));
        reasons.extend(is_held.then(|| "the driver's rollout is stopped".into()));
        reasons
    }
}

fn not_ready(cause: impl ToString) -> Failure {
    Failure::new("the GPU Operator is not ready").cause(cause).cure(READ_ITS_LOG)
}

pub fn conditions(status: &Value) -> impl Iterator<Item = &Value> {
    status["conditions"].as_array().into_iter().flatten()
}

/// The policy also calls itself ready while it has found no GPU, and so has nothing to do.
/// And an error that comes before any work leaves the state as it was.
fn complaint(status: &Value) -> Option<String> {
    let latest = conditions(status).find(|condition| condition["status"] == "True").unwrap_or(&Value::Null);
    let state = status["state"].as_str().unwrap_or_default();
    match (state, latest["reason"].as_str()) {
        ("ready", Some("NFDLabelsMissing" | "NoGPUNodes")) => Some("it has found no node with a GPU".into()),
        ("ready", _) if latest["type"] != "Error" => None,
        _ => Some(latest["message"].as_str().unwrap_or(state).replace(char::is_control, " ")),
    }
}

fn owner(object: &impl Resource) -> Option<&OwnerReference> {
    object.meta().owner_references.as_ref()?.first()
}

fn is_observed(set: &DaemonSet) -> bool {
    set.status.as_ref().and_then(|status| status.observed_generation) >= set.metadata.generation
}

fn is_rolled_out(deployment: &Deployment) -> bool {
    deployment.status.as_ref().is_some_and(|status| {
        status.observed_generation >= deployment.metadata.generation
            && status.updated_replicas == status.replicas
            && status.available_replicas > Some(0)
    })
}
