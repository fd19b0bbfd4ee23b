//! Reads `kubernetes.configFile`.

use serde_json::Value;

use super::{Distribution, Kubernetes, Source};
use crate::catalog::kubernetes::{API_PORT, KubeadmApi};
use crate::failure::{Failure, Result};

/// What is wrong, and what to do.
type Fault = (String, String);

const KUBEADM_KINDS: [&str; 3] = ["InitConfiguration", "ClusterConfiguration", "JoinConfiguration"];
const COMPONENT_KINDS: [&str; 2] = ["KubeletConfiguration", "KubeProxyConfiguration"];

/// A template's placeholder in one of these stands for what sheerleg puts there anyway.
const FILLED_IN: [(&str, &str); 5] = [
    ("/nodeRegistration", "criSocket"),
    ("", "clusterName"),
    ("", "kubernetesVersion"),
    ("", "controlPlaneEndpoint"),
    ("/networking", "podSubnet"),
];

/// Each has a `kind`, and no two the same.
pub(super) fn read(kubernetes: &Kubernetes) -> Result<Vec<Value>> {
    let is_used = matches!(kubernetes.distribution, Distribution::Kubeadm | Distribution::Kind);
    let Some(path) = kubernetes.config_file.as_ref().filter(|_| is_used) else { return Ok(Vec::new()) };
    let unusable = |(cause, cure): Fault| {
        Failure::usage(format!("cannot use {}, the kubernetes.configFile", path.display())).cause(cause).cure(cure)
    };
    path.metadata().map_err(|error| unusable((error.to_string(), "check the path".into())))?;
    let mut documents = documents(&Source::read(path)?.text).map_err(unusable)?;
    if kubernetes.distribution == Distribution::Kubeadm {
        check_kinds(&documents, kubernetes).map_err(unusable)?;
        documents.iter_mut().try_for_each(|document| settle(document, kubernetes)).map_err(unusable)?;
    }
    Ok(documents)
}

fn documents(text: &str) -> Result<Vec<Value>, Fault> {
    // A snippet could show a secret.
    let options = serde_saphyr::options! { with_snippet: false };
    let mut documents: Vec<Value> = serde_saphyr::from_multiple_with_options(text, options)
        .map_err(|error| (format!("it is not YAML: {error}"), "correct that line".into()))?;
    documents.retain(|document| !document.is_null());
    if documents.is_empty() {
        return Err(("it is empty".into(), "write a configuration in it, or remove `configFile`".into()));
    }
    for (place, document) in documents.iter().enumerate() {
        let (Some(kind), Some(_)) = (document["kind"].as_str(), document["apiVersion"].as_str()) else {
            return Err((format!("document {} lacks `kind` or `apiVersion`", place + 1), "give it both".into()));
        };
        if documents.iter().take(place).any(|earlier| earlier["kind"] == kind) {
            return Err((format!("it has two documents of the kind {kind}"), "make them one".into()));
        }
    }
    Ok(documents)
}

fn check_kinds(documents: &[Value], kubernetes: &Kubernetes) -> Result<(), Fault> {
    let newest = KubeadmApi::of(kubernetes.version).name();
    let mut first_version = None;
    for document in documents {
        let [kind, version] = ["kind", "apiVersion"].map(|key| document[key].as_str().unwrap_or_default());
        if COMPONENT_KINDS.contains(&kind) {
            continue;
        }
        if !KUBEADM_KINDS.contains(&kind) {
            let known = [&KUBEADM_KINDS[..], &COMPONENT_KINDS].concat().join(", ");
            return Err((format!("kubeadm's init and join read no {kind}"), format!("keep to {known}")));
        }
        let cure = format!("write it all as {newest}; `kubeadm config migrate` converts an older file");
        if ![newest, KubeadmApi::V1Beta3.name()].contains(&version) {
            return Err((format!("kubeadm {} does not read {version}", kubernetes.version), cure));
        }
        if *first_version.get_or_insert(version) != version {
            return Err(("it mixes two versions of kubeadm's format".into(), cure));
        }
    }
    Ok(())
}

/// Refuses what would part the cluster from what the rest of sheerleg knows of it, and drops what only repeats that.
fn settle(document: &mut Value, kubernetes: &Kubernetes) -> Result<(), Fault> {
    for (parent, key) in FILLED_IN {
        if document.pointer(parent).and_then(|map| map[key].as_str()).is_some_and(|text| text.contains("{{")) {
            take(document, parent, key);
        }
    }
    let is = |agreed: &dyn ToString| Some(agreed.to_string());
    let endpoint = kubernetes.endpoint.as_ref().map(ToString::to_string);
    // Each with the one value that it may have, and what to do instead.
    let reserved = [
        ("", "kubernetesVersion", Some(format!("v{}", kubernetes.version)), "set kubernetes.version"),
        ("", "controlPlaneEndpoint", endpoint, "set kubernetes.endpoint"),
        ("/networking", "podSubnet", is(&kubernetes.pod_cidr), "set kubernetes.podCidr"),
        ("/networking", "serviceSubnet", is(&kubernetes.service_cidr), "set kubernetes.serviceCidr"),
        ("", "certificatesDir", is(&"/etc/kubernetes/pki"), "keep the usual directory"),
        ("/etcd/local", "dataDir", is(&"/var/lib/etcd"), "mount the disk at /var/lib/etcd"),
        ("", "cgroupDriver", is(&"systemd"), "keep systemd, which the runtime is given"),
        ("/nodeRegistration", "name", None, "name the pool or the host"),
        ("/nodeRegistration", "taints", None, "set the pool's `taints` or kubernetes.schedulableControlPlane"),
        ("/localAPIEndpoint", "advertiseAddress", None, "set the host's `nodeIp`"),
        ("/localAPIEndpoint", "bindPort", is(&API_PORT), "put the port in kubernetes.endpoint"),
        ("", "discovery", None, "let sheerleg invite each node"),
        ("", "controlPlane", None, "set the pool's `role`"),
    ];
    for (parent, key, agreed, instead) in reserved {
        let Some(value) = take(document, parent, key).filter(|value| !value.is_null()) else { continue };
        if agreed != Some(value.as_str().map_or_else(|| value.to_string(), String::from)) {
            let path = format!("{parent}/{key}").replace('/', ".");
            let kind = document["kind"].as_str().unwrap_or_default();
            return Err((
                format!("it sets {kind}{path}, which follows from the cluster's file"),
                format!("remove it, and {instead}"),
            ));
        }
    }
    // An empty section would erase ours, and anything else than a map cannot be merged with it.
    let Some(fields) = document.as_object_mut() else { return Ok(()) };
    fields.retain(|_, value| !value.is_null());
    let mut sections = ["nodeRegistration", "localAPIEndpoint", "networking", "etcd"].into_iter();
    match sections.find(|key| fields.get(*key).is_some_and(|value| !value.is_object())) {
        Some(key) => Err((format!("its `{key}` is not a map"), "write its keys under it".into())),
        None => Ok(()),
    }
}

fn take(document: &mut Value, parent: &str, key: &str) -> Option<Value> {
    document.pointer_mut(parent)?.as_object_mut()?.shift_remove(key)
}
