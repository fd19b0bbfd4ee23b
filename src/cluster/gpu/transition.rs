//! What an apply of the chart does not see to, between the operator that a cluster has and the one that is wanted.

use std::fmt;

use k8s_openapi::api::apps::v1::DaemonSet;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::ResourceExt;
use kube::api::{ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams};
use serde_json::{Value, json};

use super::drivers::OURS;
use super::sight::{DRIVER, POLICY, Sight, conditions, resources};
use super::{OPERATOR_NAMESPACE, PLUGIN_NAMESPACE, is_gpu_resource, plugin};
use crate::cluster::errors::api_failure;
use crate::cluster::manifest::{self, Manifest};
use crate::cluster::{Api, drain};
use crate::failure::{Failure, Result};

/// The fields of a ClusterPolicy's `driver`, or of an NVIDIADriver, that say which driver runs.
const IDENTITY: [&str; 6] = ["enabled", "useNvidiaDriverCRD", "repository", "image", "version", "usePrecompiled"];

/// An object of sheerleg's that is no longer wanted.
pub struct Leftover {
    objects: kube::Api<DynamicObject>,
    kind: &'static str,
    name: String,
}

impl Leftover {
    pub async fn delete(&self) -> Result<()> {
        match self.objects.delete(&self.name, &DeleteParams::background()).await {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
            outcome => outcome.map(drop).map_err(|error| api_failure(&format!("delete {self}"), &error)),
        }
    }
}

impl fmt::Display for Leftover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}

/// NVIDIADrivers, registry logins, and the device plugin of a cluster that had no operator.
pub async fn leftovers(api: &Api, sight: &Sight, wanted: &Manifest, secrets: &[&str]) -> Result<Vec<Leftover>> {
    let failed = |error| api_failure("look for what the GPU Operator no longer needs", &error);
    let within = |namespace, kind: ApiResource| {
        kube::Api::<DynamicObject>::namespaced_with(api.client.clone(), namespace, &kind)
    };
    let mut found: Vec<Leftover> = unwanted_drivers(sight, wanted)
        .map(|name| Leftover { objects: resources(api, DRIVER), kind: DRIVER, name })
        .collect();
    let logins = within(OPERATOR_NAMESPACE, ApiResource::erase::<Secret>(&()));
    for login in logins.list_metadata(&ListParams::default().labels(OURS)).await.map_err(failed)? {
        if !secrets.contains(&login.name_any().as_str()) {
            found.push(Leftover { objects: logins.clone(), kind: "Secret", name: login.name_any() });
        }
    }
    let plugins = within(PLUGIN_NAMESPACE, ApiResource::erase::<DaemonSet>(&()));
    for name in plugin::daemon_set_names() {
        if plugins.get_opt(&name).await.map_err(failed)?.is_some() {
            found.push(Leftover { objects: plugins.clone(), kind: "DaemonSet", name });
        }
    }
    Ok(found)
}

fn unwanted_drivers<'a>(sight: &'a Sight, wanted: &'a Manifest) -> impl Iterator<Item = String> + 'a {
    let ours = sight.drivers.iter().filter(|driver| driver.labels().contains_key(OURS));
    ours.map(ResourceExt::name_any).filter(|name| find(wanted, DRIVER, name).is_none())
}

fn find<'a>(wanted: &'a Manifest, kind: &str, name: &str) -> Option<&'a Value> {
    wanted.objects.iter().find(|object| manifest::kind(object) == kind && manifest::name(object) == name)
}

/// The operator does not say which generation a status is about, so an old `ready` looks like a new one.
/// This writes the generation into the conditions before it changes. The operator's next report takes it out again.
pub async fn date_statuses(api: &Api, sight: &Sight) -> Result<()> {
    for (kind, object) in sight.orders() {
        let mut dated: Vec<Value> = conditions(&object.data["status"]).cloned().collect();
        if dated.iter().all(|condition| condition.get("observedGeneration").is_some()) {
            continue;
        }
        for condition in dated.iter_mut().filter_map(Value::as_object_mut) {
            condition.insert("observedGeneration".into(), json!(object.metadata.generation));
        }
        let patch =
            json!({"metadata": {"resourceVersion": object.resource_version()}, "status": {"conditions": dated}});
        let stored =
            resources(api, kind).patch_status(&object.name_any(), &PatchParams::default(), &Patch::Merge(patch)).await;
        stored.map_err(|error| api_failure(&format!("date the status of {kind}/{}", object.name_any()), &error))?;
    }
    Ok(())
}

/// The upgrade policy covers a change to a driver's DaemonSet. One that is replaced loses all of its pods at once.
pub async fn refuse_disruption(api: &Api, sight: &Sight, wanted: &Manifest, silent: &[String]) -> Result<()> {
    let Some(policy) = &sight.policy else { return Ok(()) };
    let Some(next) = find(wanted, POLICY, &policy.name_any()) else { return Ok(()) };
    let differ =
        |old: &Value, new: &Value, keys: &[&str]| keys.iter().any(|key| !new[key].is_null() && old[key] != new[key]);
    let policy_changes = |keys: &[&str]| differ(&policy.data["spec"]["driver"], &next["spec"]["driver"], keys);
    let unwanted: Vec<String> = unwanted_drivers(sight, wanted).collect();

    let changes = |old: &DynamicObject| {
        find(wanted, DRIVER, &old.name_any()).is_some_and(|new| differ(&old.data["spec"], &new["spec"], &IDENTITY))
    };
    if let Some(node) = silent.first()
        && (policy_changes(&IDENTITY) || !unwanted.is_empty() || sight.drivers.iter().any(changes))
    {
        return Err(Failure::new("the GPU Operator's driver is left as it is")
            .cause(format!("{node} does not answer, so which driver it needs is not known"))
            .cure(format!("bring {node} back, or take it out of the file")));
    }

    let policy_replaces = policy_changes(&["enabled", "useNvidiaDriverCRD", "usePrecompiled"]);
    for node in sight.nodes.keys() {
        let Some(order) = sight.driver_pod(node).and_then(|pod| sight.order_of(pod)) else { continue };
        if !(if order.kind == POLICY { policy_replaces } else { unwanted.contains(&order.name) }) {
            continue;
        }
        if let Some(pod) = drain::running_on(api, node).await?.iter().find(|pod| uses_gpus(pod)) {
            return Err(Failure::new("this change would take the driver away from running pods")
                .on(node)
                .cause(format!(
                    "the operator would replace the drivers of the {} {} all at once, not through its upgrade policy, \
                     and {} uses a GPU",
                    order.kind,
                    order.name,
                    drain::title(pod)
                ))
                .cure("stop the pods that use those nodes' GPUs, and run `sheerleg up` again"));
        }
    }
    Ok(())
}

fn uses_gpus(pod: &Pod) -> bool {
    let containers =
        pod.spec.iter().flat_map(|spec| spec.containers.iter().chain(spec.init_containers.iter().flatten()));
    let mut limits = containers.flat_map(|container| &container.resources).flat_map(|it| it.limits.iter().flatten());
    pod.namespace().as_deref() != Some(OPERATOR_NAMESPACE) && limits.any(|(name, _)| is_gpu_resource(name))
}
