//! Stands in for the GPU Operator, the DaemonSet controller and the kubelets. It goes by the operator's documented
//! labels, and like the real one it neither retries a failed node nor says which generation its status is about.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::time::Duration;

use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, Patch, PatchParams, PostParams};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use sheerleg::catalog::sha256;

use super::rig::Screen;
use crate::server::Server;

pub const STATE: &str = "nvidia.com/gpu-driver-upgrade-state";
pub const STATES: [&str; 9] = [
    "upgrade-required",
    "cordon-required",
    "wait-for-jobs-required",
    "pod-deletion-required",
    "drain-required",
    "pod-restart-required",
    "validation-required",
    "uncordon-required",
    "upgrade-done",
];
const DEPLOY: &str = "nvidia.com/gpu.deploy.";
const REVISION: &str = "controller-revision-hash";
const NAMESPACE: &str = "gpu-operator";

pub struct Controller {
    client: kube::Client,
    /// A node, and a driver version that crashes there.
    pub broken: RefCell<Option<(&'static str, &'static str)>>,
    /// A node whose GPU pods cannot be evicted.
    pub pinned: Cell<Option<&'static str>>,
    /// This node leaves a state only once that is on the screen.
    pub watched: Cell<Option<&'static str>>,
    /// As with a `maxParallelUpgrades` above one, or a resource for each pool: a failed node holds up no other.
    pub goes_on_after_failure: Cell<bool>,
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub fn label<'a>(object: &'a Value, key: &str) -> &'a str {
    object["metadata"]["labels"][key].as_str().unwrap_or_default()
}

fn owned_by(owner: &Value) -> Value {
    let (version, kind, uid) = (&owner["apiVersion"], &owner["kind"], &owner["metadata"]["uid"]);
    json!([{"apiVersion": version, "kind": kind, "name": name(owner), "uid": uid, "controller": true}])
}

fn is_of(pod: &Value, set: &Value) -> bool {
    pod["metadata"]["ownerReferences"][0]["uid"] == set["metadata"]["uid"]
}

fn is_ready(pod: &Value) -> bool {
    pod["status"]["containerStatuses"][0]["ready"] == true
}

fn image(pod_spec: &Value) -> &str {
    pod_spec["containers"][0]["image"].as_str().unwrap()
}

fn revision(set: &Value) -> String {
    sha256(image(&set["spec"]["template"]["spec"]))[..8].into()
}

fn selects(set: &Value, node: &Value) -> bool {
    set["spec"]["template"]["spec"]["nodeSelector"]
        .as_object()
        .unwrap()
        .iter()
        .all(|(key, value)| label(node, key) == value)
}

impl Controller {
    pub async fn new(server: &Server) -> Self {
        #[allow(deprecated, reason = "ring is the only provider that is built in")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let kubeconfig = Kubeconfig::from_yaml(&server.kubeconfig).unwrap();
        let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
        config.proxy_url = None;
        let (broken, pinned, watched, goes_on_after_failure) = Default::default();
        Self { client: config.try_into().unwrap(), broken, pinned, watched, goes_on_after_failure }
    }

    fn api(&self, kind: &str, namespace: Option<&str>) -> kube::Api<DynamicObject> {
        let (group, version) = match kind {
            "ClusterPolicy" => ("nvidia.com", "v1"),
            "NVIDIADriver" => ("nvidia.com", "v1alpha1"),
            "DaemonSet" | "ControllerRevision" => ("apps", "v1"),
            "PodDisruptionBudget" => ("policy", "v1"),
            _ => ("", "v1"),
        };
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        match namespace {
            Some(namespace) => kube::Api::namespaced_with(self.client.clone(), namespace, &resource),
            None => kube::Api::all_with(self.client.clone(), &resource),
        }
    }

    fn api_of(&self, object: &Value) -> kube::Api<DynamicObject> {
        self.api(object["kind"].as_str().unwrap(), object["metadata"]["namespace"].as_str())
    }

    pub async fn list(&self, kind: &str) -> Vec<Value> {
        let list = self.api(kind, None).list(&Default::default()).await.unwrap();
        let typed = |item| {
            let mut item = json!(item);
            (item["apiVersion"], item["kind"]) = (list.types.api_version.clone().into(), kind.into());
            item
        };
        list.items.iter().map(typed).collect()
    }

    pub async fn node(&self, wanted: &str) -> Value {
        self.list("Node").await.into_iter().find(|node| name(node) == wanted).unwrap()
    }

    pub async fn create(&self, object: Value) -> Value {
        let created = serde_json::from_value(object.clone()).unwrap();
        json!(self.api_of(&object).create(&PostParams::default(), &created).await.unwrap())
    }

    async fn apply(&self, object: Value) -> Value {
        let how = PatchParams::apply("stand-in").force();
        json!(self.api_of(&object).patch(name(&object), &how, &Patch::Apply(&object)).await.unwrap())
    }

    /// It may lose to another write, and is then made again in the next round.
    async fn patch(&self, object: &Value, mut patch: Value) {
        patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
        let _ = self.api_of(object).patch(name(object), &PatchParams::default(), &Patch::Merge(patch)).await;
    }

    pub async fn set_status(&self, object: &Value, status: Value) {
        let patch = Patch::Merge(json!({"status": status}));
        let _ = self.api_of(object).patch_status(name(object), &PatchParams::default(), &patch).await;
    }

    pub async fn delete(&self, object: &Value) {
        let _ = self.api_of(object).delete(name(object), &DeleteParams::background().grace_period(0)).await;
    }

    /// A running pod of the user's, in the namespace `work`. `owner` is the kind of its controller.
    pub async fn workload(&self, pod: &str, node: &str, owner: Option<&str>) -> Value {
        self.apply(
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": "work"}}),
        )
        .await;
        let owner = owner.map(|kind| {
            owned_by(&json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "a", "uid": "a"}}))
        });
        let metadata = json!({"name": pod, "namespace": "work", "labels": {"app": pod}, "ownerReferences": owner});
        let container = json!({"name": "main", "image": "any", "resources": {"limits": {"nvidia.com/gpu": 1}}});
        let spec = json!({"nodeName": node, "containers": [container]});
        let pod = self.create(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})).await;
        self.set_status(&pod, json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]})).await;
        pod
    }

    /// `NODE POD` of every pod, sorted; for one of the driver's, its image.
    pub async fn pods(&self) -> Vec<String> {
        let describe = |pod: &Value| {
            let what = if label(pod, "app").starts_with("nvidia-") { image(&pod["spec"]) } else { name(pod) };
            format!("{} {what}", pod["spec"]["nodeName"].as_str().unwrap())
        };
        let mut pods: Vec<String> = self.list("Pod").await.iter().map(describe).collect();
        pods.sort();
        pods
    }

    /// The version of the driver's pod on each node that has one.
    pub async fn versions(&self) -> Vec<String> {
        self.pods()
            .await
            .iter()
            .filter_map(|pod| pod.split_once("driver:"))
            .map(|(_, version)| version.into())
            .collect()
    }

    pub async fn run(&self, screen: &Screen) -> Infallible {
        loop {
            self.round(screen).await;
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    pub async fn round(&self, screen: &Screen) {
        let policy = self.list("ClusterPolicy").await.remove(0);
        let in_resources = policy["spec"]["driver"]["useNvidiaDriverCRD"] == true;
        let orders = match (in_resources, policy["spec"]["driver"]["enabled"] == true) {
            (true, _) => self.list("NVIDIADriver").await,
            (false, enabled) => enabled.then(|| policy.clone()).into_iter().collect(),
        };
        self.label_nodes().await;
        let sets = self.daemon_sets(&policy, &orders).await;
        self.upgrade(&sets, screen).await;
        let is_ready = self.run_pods(&sets).await;
        let (state, kind, reason) =
            if is_ready { ("ready", "Ready", "Reconciled") } else { ("notReady", "Error", "OperandNotReady") };
        let condition = json!({"type": kind, "status": "True", "reason": reason, "message": state, "lastTransitionTime": "2026-01-01T00:00:00Z"});
        let status = json!({"state": state, "conditions": [condition]});
        for order in orders.iter().filter(|_| in_resources).chain([&policy]).filter(|order| order["status"] != status) {
            self.set_status(order, status.clone()).await;
        }
    }

    async fn label_nodes(&self) {
        for node in self.list("Node").await {
            let is_off = label(&node, &format!("{DEPLOY}operands")) == "false";
            let mut labels = serde_json::Map::new();
            for key in
                ["driver", "container-toolkit", "device-plugin", "operator-validator"].map(|it| format!("{DEPLOY}{it}"))
            {
                if label(&node, &key).is_empty() != is_off {
                    labels.insert(key, json!((!is_off).then_some("true")));
                }
            }
            if !labels.is_empty() {
                labels.insert("nvidia.com/gpu.present".into(), "true".into());
                self.patch(&node, json!({"metadata": {"labels": labels}})).await;
            }
        }
    }

    async fn daemon_sets(&self, policy: &Value, orders: &[Value]) -> Vec<Value> {
        let daemon_set = |owner: &Value, app: String, part: &str, image: String| {
            let mut selector = json!({format!("{DEPLOY}{part}"): "true"});
            selector
                .as_object_mut()
                .unwrap()
                .extend(owner["spec"]["nodeSelector"].as_object().cloned().unwrap_or_default());
            let labels = json!({"app": app, "app.kubernetes.io/component": format!("nvidia-{part}")});
            let container = json!({"name": "main", "image": image, "securityContext": {"privileged": true}});
            json!({
                "apiVersion": "apps/v1", "kind": "DaemonSet",
                "metadata": {"name": app, "namespace": NAMESPACE, "ownerReferences": owned_by(owner)},
                "spec": {"selector": {"matchLabels": labels}, "updateStrategy": {"type": "OnDelete"},
                    "template": {"metadata": {"labels": labels}, "spec": {"nodeSelector": selector, "containers": [container]}}},
            })
        };
        let of_order = |order: &Value| {
            let spec = order["spec"].get("driver").unwrap_or(&order["spec"]);
            let [repository, image, version] =
                ["repository", "image", "version"].map(|key| spec[key].as_str().unwrap());
            daemon_set(
                order,
                format!("nvidia-driver-{}", name(order)),
                "driver",
                format!("{repository}/{image}:{version}"),
            )
        };
        let validator =
            daemon_set(policy, "nvidia-operator-validator".into(), "operator-validator", "validator".into());
        let found = self.list("DaemonSet").await;
        let mut sets = Vec::new();
        for wanted in orders.iter().map(of_order).chain([validator]) {
            let is_right = |set: &&Value| {
                name(set) == name(&wanted)
                    && revision(set) == revision(&wanted)
                    && set["status"]["observedGeneration"] == set["metadata"]["generation"]
            };
            if let Some(set) = found.iter().find(is_right) {
                sets.push(set.clone());
                continue;
            }
            let set = self.apply(wanted).await;
            let metadata = json!({"name": format!("{}-{}", name(&set), revision(&set)), "namespace": NAMESPACE,
                "labels": {REVISION: revision(&set)}, "ownerReferences": owned_by(&set)});
            let number = &set["metadata"]["generation"];
            self.apply(json!({"apiVersion": "apps/v1", "kind": "ControllerRevision", "metadata": metadata, "revision": number, "data": {"a": 1}})).await;
            self.apply(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": NAMESPACE}})).await;
            self.set_status(&set, json!({"observedGeneration": number})).await;
            sets.push(set);
        }
        for stale in found.iter().filter(|set| sets.iter().all(|wanted| name(wanted) != name(set))) {
            self.delete(stale).await;
        }
        sets
    }

    /// Whether all are of their DaemonSet's revision, and ready.
    async fn run_pods(&self, sets: &[Value]) -> bool {
        let (nodes, pods) = (self.list("Node").await, self.list("Pod").await);
        let node_of = |pod: &Value| nodes.iter().find(|node| pod["spec"]["nodeName"] == name(node)).unwrap();
        let mut all_ready = true;
        for pod in &pods {
            let is_wanted = sets.iter().any(|set| is_of(pod, set) && selects(set, node_of(pod)));
            if pod["metadata"]["deletionTimestamp"].is_string()
                || (pod["metadata"]["namespace"] == NAMESPACE && !is_wanted)
            {
                self.delete(pod).await;
            }
        }
        for (set, node) in sets
            .iter()
            .flat_map(|set| nodes.iter().map(move |node| (set, node)))
            .filter(|(set, node)| selects(set, node))
        {
            let pod_name = format!("{}-{}", name(set), name(node));
            let found = pods.iter().find(|pod| name(pod) == pod_name);
            all_ready &= found.is_some_and(|pod| is_ready(pod) && label(pod, REVISION) == revision(set));
            match found {
                None => {
                    let mut pod = set["spec"]["template"].clone();
                    let mut labels = pod["metadata"]["labels"].take();
                    labels[REVISION] = revision(set).into();
                    pod["metadata"] = json!({"name": pod_name, "namespace": NAMESPACE, "labels": labels, "ownerReferences": owned_by(set)});
                    (pod["apiVersion"], pod["kind"], pod["spec"]["nodeName"]) =
                        ("v1".into(), "Pod".into(), name(node).into());
                    self.apply(pod).await;
                }
                Some(pod) if pod["status"]["phase"] == "Pending" => {
                    let crashes = self
                        .broken
                        .borrow()
                        .is_some_and(|(on, version)| on == name(node) && image(&pod["spec"]).ends_with(version));
                    let container = match crashes {
                        true => {
                            json!({"name": "main", "restartCount": 11, "state": {"waiting": {"reason": "CrashLoopBackOff"}},
                            "lastState": {"terminated": {"exitCode": 1}}})
                        }
                        false => json!({"name": "main", "ready": true, "state": {"running": {}}}),
                    };
                    self.set_status(pod, json!({"phase": "Running", "containerStatuses": [container]})).await;
                }
                Some(_) => {}
            }
        }
        all_ready
    }

    /// One step for each node, and one node at a time.
    async fn upgrade(&self, sets: &[Value], screen: &Screen) {
        let (nodes, pods) = (self.list("Node").await, self.list("Pod").await);
        let takes_the_slot = |node: &Value| match label(node, STATE) {
            "" | "upgrade-done" | "upgrade-required" => false,
            "upgrade-failed" => !self.goes_on_after_failure.get(),
            _ => true,
        };
        let mut is_taken = nodes.iter().any(takes_the_slot);
        for node in &nodes {
            let is_its_driver =
                |pod: &&Value| pod["spec"]["nodeName"] == name(node) && label(pod, "app").starts_with("nvidia-driver");
            let Some(pod) = pods.iter().find(is_its_driver) else { continue };
            let Some(set) = sets.iter().find(|set| is_of(pod, set)) else { continue };
            let (state, is_new) = (label(node, STATE), label(pod, REVISION) == revision(set));
            let is_on_screen = screen.states(name(node)).last().is_some_and(|last| last == state);
            if self.watched.get() == Some(name(node)) && state != "upgrade-done" && !is_on_screen {
                is_taken = true;
                continue;
            }
            let next = match state {
                "" if is_new => "upgrade-done",
                "" | "upgrade-done" if !is_new => "upgrade-required",
                "upgrade-done" => continue,
                "upgrade-required" if label(node, "nvidia.com/gpu-driver-upgrade.skip") == "true" => continue,
                "upgrade-required" if is_taken && node["spec"]["unschedulable"] != true => continue,
                "pod-deletion-required" if self.pinned.get() == Some(name(node)) => "upgrade-failed",
                "pod-restart-required" if !is_new => {
                    self.delete(pod).await;
                    continue;
                }
                "pod-restart-required" if pod["status"]["containerStatuses"][0]["restartCount"] == 11 => {
                    "upgrade-failed"
                }
                "upgrade-failed" if is_new && is_ready(pod) => "uncordon-required",
                "pod-restart-required" if !is_ready(pod) => continue,
                "upgrade-failed" => continue,
                _ => STATES[STATES.iter().position(|known| *known == state).unwrap() + 1],
            };
            is_taken |= next == "cordon-required";
            let mut patch = json!({"metadata": {"labels": {STATE: next}}});
            if state.ends_with("cordon-required") {
                patch["spec"] = json!({"unschedulable": state == "cordon-required"});
            }
            self.patch(node, patch).await;
        }
    }
}
