//! An environment under the field names that scripts written for Holodeck read.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::environment::Environment;
use crate::engine::{NodeState, Status};
use crate::spec::{Aws, DriverOrigin, GitSource, Node, Pool, Provider, Revision, Role};
use crate::state::Phase;

/// An entry of `instances`.
pub(super) fn listed(it: &Environment) -> Value {
    let (kind, nodes) = match (it.is_cluster(), availability(it).is_some()) {
        (false, _) => ("single", "1".into()),
        (true, is_ha) => (if is_ha { "cluster-ha" } else { "cluster" }, format!("{}/{}", ready(it), total(it))),
    };
    let cluster = json!({
        "region": region(it),
        "controlPlaneCount": it.spec.count(Role::ControlPlane),
        "workerCount": it.spec.count(Role::Worker),
        "totalNodes": total(it),
        "readyNodes": ready(it),
        "controlPlaneEndpoint": endpoint(it),
        "haEnabled": availability(it).is_some(),
    });
    present(json!({
        "id": it.spec.name,
        "name": it.name(),
        "provider": it.record.provider,
        "type": kind,
        "nodes": nodes,
        "status": state(it),
        "provisioned": it.record.phase == Phase::Ready,
        "age": age(it),
        "createdAt": created_at(it),
        "cluster": it.is_cluster().then_some(cluster),
    }))
}

pub(super) fn status(it: &Environment, live: Option<&Status>) -> Value {
    let mode = if is_dedicated(it) { "Dedicated (NoSchedule)" } else { "Shared (workloads allowed)" };
    let cluster = json!({
        "region": region(it),
        "controlPlaneCount": it.spec.count(Role::ControlPlane),
        "controlPlaneType": instance_type(it, Role::ControlPlane),
        "controlPlaneMode": mode,
        "workerCount": it.spec.count(Role::Worker),
        "workerType": instance_type(it, Role::Worker),
        "highAvailability": availability(it),
        "phase": phase(it),
        "totalNodes": total(it),
        "readyNodes": ready(it),
        "controlPlaneEndpoint": endpoint(it),
        "loadBalancerDNS": it.sighting.balancer,
        "nodes": nodes(it, "IP"),
    });
    present(json!({
        "instanceId": it.spec.name,
        "name": it.name(),
        "provider": it.record.provider,
        "status": state(it),
        "createdAt": created_at(it),
        "age": age(it),
        "cacheFile": it.cache_file.to_string_lossy(),
        "cluster": it.is_cluster().then_some(cluster),
        "liveHealth": live.map(|live| health(it, live)),
    }))
}

/// Without Kubernetes, a node is ready when it answers.
fn health(it: &Environment, live: &Status) -> Value {
    let has_kubernetes = it.spec.kubernetes.is_some();
    let is_ready = |node: &NodeState| {
        if has_kubernetes && node.role.is_member() { node.ready == Some(true) } else { node.machine == "running" }
    };
    let node = |node: &NodeState| {
        let status = if is_ready(node) { "Ready" } else { "NotReady" };
        json!({"name": node.name, "role": node.role, "ready": is_ready(node), "status": status, "version": node.kubernetes})
    };
    let api = match (has_kubernetes, live.nodes.iter().any(|node| node.ready.is_some())) {
        (false, _) => "Unknown",
        (true, false) => "Unreachable",
        (true, true) => "Running",
    };
    let (ready, total) = (live.nodes.iter().filter(|node| is_ready(node)).count(), live.nodes.len());
    json!({
        "healthy": ready == total,
        "apiServerStatus": api,
        "totalNodes": total,
        "readyNodes": ready,
        "controlPlanes": it.spec.count(Role::ControlPlane),
        "workers": it.spec.count(Role::Worker),
        "message": format!("{ready}/{total} nodes ready"),
        "nodes": live.nodes.iter().map(node).collect::<Value>(),
    })
}

pub(super) fn description(it: &Environment) -> Value {
    let mut cluster = layout(it);
    for (key, value) in [
        ("phase", json!(phase(it))),
        ("totalNodes", json!(total(it))),
        ("readyNodes", json!(ready(it))),
        ("endpoint", json!(endpoint(it))),
        ("loadBalancerDNS", json!(it.sighting.balancer)),
        ("nodes", nodes(it, "IP")),
    ] {
        cluster[key] = value;
    }
    let resources = named(
        it,
        &[
            ("instanceId", "instanceId"),
            ("instanceType", "instanceType"),
            ("publicDNS", "publicDnsName"),
            ("publicIP", "publicIp"),
            ("privateIP", "privateIp"),
            ("vpcId", "vpcId"),
            ("subnetId", "subnetId"),
            ("securityGroup", "securityGroupId"),
            ("ami", "imageId"),
        ],
    );
    present(json!({
        "instance": {
            "id": it.spec.name,
            "name": it.name(),
            "createdAt": created_at(it),
            "age": age(it),
            "cacheFile": it.cache_file.to_string_lossy(),
            "provisioned": it.record.phase == Phase::Ready,
        },
        "provider": {
            "type": it.record.provider,
            "region": region(it),
            "username": user(it).unwrap_or_default(),
            "keyName": key_name(it).unwrap_or_default(),
        },
        "cluster": it.is_cluster().then_some(cluster),
        "components": components(it),
        "status": {"state": state(it), "conditions": conditions(it)},
        "awsResources": aws(it).map(|_| resources.into_iter().collect::<Value>()),
    }))
}

/// In the shape of an Environment, with nothing that may be a secret.
pub(super) fn cache_file(it: &Environment) -> Value {
    let mut properties = named(
        it,
        &[
            ("vpc-id", "vpcId"),
            ("subnet-id", "subnetId"),
            ("security-group-id", "securityGroupId"),
            ("instance-id", "instanceId"),
        ],
    );
    properties.extend(it.host().map(|host| ("public-dns-name", host)));
    let instance = json!({
        "type": instance_type(it, Role::ControlPlane),
        "region": region(it),
        "os": it.record.nodes.first().and_then(|node| node.os.as_ref()),
        "hostUrl": it.host().filter(|_| aws(it).is_none()),
    });
    let cluster = json!({
        "nodes": nodes(it, "Ip"),
        "controlPlaneEndpoint": endpoint(it),
        "loadBalancerDns": it.sighting.balancer,
        "totalNodes": total(it),
        "readyNodes": ready(it),
        "phase": phase(it),
    });
    let mut labels = it.file.get("metadata.labels").and_then(Value::as_object).cloned().unwrap_or_default();
    labels.extend(aws(it).into_iter().flat_map(|aws| aws.tags.clone()).map(|(key, value)| (key, value.into())));
    let parts = components(it);
    present(json!({
        "apiVersion": "holodeck.nvidia.com/v1alpha1",
        "kind": "Environment",
        "metadata": {"name": it.name(), "labels": (!labels.is_empty()).then_some(labels)},
        "spec": {
            "provider": it.record.provider,
            "auth": {"keyName": key_name(it), "username": user(it), "privateKey": it.main_property("key")},
            "instance": (!it.is_cluster()).then_some(instance),
            "cluster": it.is_cluster().then(|| layout(it)),
            "kernel": parts["kernel"],
            "nvidiaDriver": parts["nvidiaDriver"],
            "containerRuntime": parts["containerRuntime"],
            "nvidiaContainerToolkit": parts["containerToolkit"],
            "kubernetes": parts["kubernetes"],
        },
        "status": {
            "properties": properties.iter().map(|(name, value)| json!({"name": name, "value": value})).collect::<Value>(),
            "conditions": conditions(it),
            "cluster": it.is_cluster().then_some(cluster),
        },
    }))
}

/// The first control plane's properties that it has, each under another name.
fn named<'a>(it: &'a Environment, names: &[(&'static str, &str)]) -> Vec<(&'static str, &'a str)> {
    names.iter().filter_map(|(name, property)| Some((*name, it.main_property(property)?))).collect()
}

fn layout(it: &Environment) -> Value {
    let pool = |role| json!({"count": it.spec.count(role), "instanceType": instance_type(it, role)});
    let mut control_plane = pool(Role::ControlPlane);
    control_plane["dedicated"] = is_dedicated(it).into();
    json!({
        "region": region(it),
        "controlPlane": control_plane,
        "workers": (it.spec.count(Role::Worker) > 0).then(|| pool(Role::Worker)),
        "highAvailability": availability(it),
    })
}

/// The file spells `publicIp`, and the commands `publicIP`.
fn nodes(it: &Environment, ip: &str) -> Value {
    let node = |(name, node): (String, Node)| {
        let property = |name| it.property(&node, name);
        json!({
            "name": name,
            "role": node.pool.role,
            "instanceId": property("instanceId"),
            format!("public{ip}"): property("publicIp").or(property("host")),
            format!("private{ip}"): property("privateIp"),
            "sshUsername": property("user"),
            "phase": if property("host").is_some() { "Ready" } else { "Pending" },
        })
    };
    it.nodes().into_iter().map(node).collect()
}

fn components(it: &Environment) -> Value {
    let gpus = || pools(it).filter_map(|pool| pool.gpu.as_ref());
    let driver = gpus().find_map(|gpu| gpu.driver.as_ref()).map(|driver| {
        let (usual, git) = match &driver.origin {
            DriverOrigin::Git(git) => ("git", Some(git)),
            DriverOrigin::Runfile(_) => ("runfile", None),
            _ => ("package", None),
        };
        let branch = driver.origin.branch().map(|branch| branch.to_string());
        component(json!({"branch": branch, "version": driver.release()}), usual, git)
    });
    let runtime = pools(it).find_map(|pool| pool.runtime.as_ref()).map(|runtime| {
        let version = runtime.version.map(|version| version.to_string());
        component(json!({"name": runtime.name.name(), "version": version}), "package", runtime.git.as_ref())
    });
    let toolkit = gpus().find_map(|gpu| gpu.toolkit.as_ref()).map(|toolkit| {
        let version = toolkit.version.map(|version| version.to_string());
        component(json!({"version": version, "enableCDI": toolkit.cdi}), "package", toolkit.git.as_ref())
    });
    let kubernetes = it.spec.kubernetes.as_ref().map(|kubernetes| {
        let own = json!({"installer": kubernetes.distribution.name(), "version": format!("v{}", kubernetes.version)});
        component(own, "release", kubernetes.git.as_ref())
    });
    json!({
        "kernel": pools(it).find_map(|pool| pool.host.kernel.as_ref()).map(|version| json!({"version": version})),
        "nvidiaDriver": driver,
        "containerRuntime": runtime,
        "containerToolkit": toolkit,
        "kubernetes": kubernetes,
    })
}

fn component(mut own: Value, usual_source: &str, git: Option<&GitSource>) -> Value {
    (own["install"], own["source"]) = (true.into(), usual_source.into());
    if let Some(GitSource { repo, revision }) = git {
        let (source, key) = if matches!(revision, Revision::Branch(_)) { ("latest", "branch") } else { ("git", "ref") };
        (own["source"], own["repo"], own[key]) = (source.into(), json!(repo), revision.name().into());
    }
    own
}

fn condition(it: &Environment) -> &'static str {
    match it.record.phase {
        Phase::Created | Phase::Ready => "Available",
        Phase::Converging | Phase::Removing => "Progressing",
        Phase::Failed => "Degraded",
    }
}

fn conditions(it: &Environment) -> Value {
    let entry = |kind: &str| {
        let holds = kind == condition(it);
        json!({
            "type": kind,
            "status": if holds { "True" } else { "False" },
            "reason": (holds && it.record.phase == Phase::Failed).then_some("ProvisioningFailed"),
            "lastTransitionTime": format!("{:.0}", it.record.updated_at),
        })
    };
    ["Available", "Progressing", "Degraded", "Terminated"].map(entry).into()
}

fn state(it: &Environment) -> &'static str {
    match it.record.phase {
        Phase::Created | Phase::Ready => "running",
        Phase::Converging | Phase::Removing => "progressing",
        Phase::Failed => "degraded (ProvisioningFailed)",
    }
}

fn phase(it: &Environment) -> &'static str {
    match it.record.phase {
        Phase::Created | Phase::Ready => "Ready",
        Phase::Converging => "Provisioning",
        Phase::Removing => "Deleting",
        Phase::Failed => "Failed",
    }
}

fn pools<'a>(it: &Environment<'a>) -> impl Iterator<Item = &'a Pool> {
    it.spec.pools.iter().map(AsRef::as_ref)
}

fn aws<'a>(it: &Environment<'a>) -> Option<&'a Aws> {
    if let Provider::Aws(aws) = &it.spec.provider { Some(aws) } else { None }
}

fn region<'a>(it: &Environment<'a>) -> Option<&'a str> {
    aws(it)?.region.as_deref()
}

fn key_name<'a>(it: &Environment<'a>) -> Option<&'a str> {
    aws(it)?.key_name.as_deref()
}

fn user<'a>(it: &'a Environment) -> Option<&'a str> {
    it.main_property("user").or(it.spec.ssh.user.as_deref())
}

fn instance_type<'a>(it: &Environment<'a>, role: Role) -> Option<&'a str> {
    pools(it).find(|pool| pool.role == role)?.instance_type.as_deref()
}

fn is_dedicated(it: &Environment) -> bool {
    it.spec.kubernetes.is_some() && !it.spec.control_planes_take_workloads()
}

fn availability(it: &Environment) -> Option<Value> {
    let topology = if it.spec.count(Role::Etcd) > 0 { "external" } else { "stacked" };
    let balancer = it.spec.provider_balances().then_some("nlb");
    (it.spec.count(Role::ControlPlane) > 1)
        .then(|| json!({"enabled": true, "etcdTopology": topology, "loadBalancerType": balancer}))
}

fn endpoint<'a>(it: &'a Environment) -> Option<&'a str> {
    let own = it.spec.kubernetes.as_ref().and_then(|kubernetes| kubernetes.endpoint.as_ref());
    own.map(|endpoint| endpoint.host.as_str()).or(it.sighting.balancer.as_deref()).or(it.host())
}

fn total(it: &Environment) -> usize {
    pools(it).map(|pool| pool.count).sum()
}

/// As in Holodeck, a node counts once its machine runs.
fn ready(it: &Environment) -> usize {
    if it.is_stale() { it.record.nodes.len() } else { it.sighting.machines.len() }
}

fn created_at(it: &Environment) -> String {
    format!("{:.0}", it.record.created_at)
}

/// As Go prints a duration.
fn age(it: &Environment) -> String {
    let seconds = Timestamp::now().duration_since(it.record.created_at).as_secs().max(0);
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, seconds) => format!("{seconds}s"),
        (0, minutes, seconds) => format!("{minutes}m{seconds}s"),
        (hours, minutes, seconds) => format!("{hours}h{minutes}m{seconds}s"),
    }
}

/// Without the fields that have no value, at any depth.
fn present(value: Value) -> Value {
    match value {
        Value::Object(entries) => entries
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key, present(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(present).collect(),
        other => other,
    }
}
