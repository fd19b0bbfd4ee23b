//! Nothing is dropped in silence.

use serde_json::{Value, json};

use super::{parse, parsed};

const SUM: &str = "sha256:2d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881";

/// Every field of Holodeck's schema, each with a value that is not its default.
fn schema() -> Value {
    let image = json!({
        "architecture": "x86_64", "creationDate": "2026-01-01", "description": "d", "imageId": "ami-0123456789abcdef0",
        "imageLocation": "l", "name": "golden-*", "ownerId": "123456789012",
    });
    let pool = json!({
        "count": 5, "instanceType": "g5.xlarge", "os": "rocky-9", "image": image, "rootVolumeSizeGB": 99,
        "labels": {"team": "ml"},
    });
    let mut control_plane = pool.clone();
    control_plane["dedicated"] = true.into();
    let git = json!({"repo": "https://git.invalid/fork.git", "ref": "topic"});
    let latest = json!({"repo": "https://git.invalid/fork.git", "track": "topic"});
    let kubernetes = json!({
        "install": true, "source": "latest", "release": {"version": "v1.33.7"}, "git": git, "latest": latest,
        "Installer": "kind", "remoteAccess": false, "kubeConfig": "kubeconfig", "Version": "v1.32.11", "Features": ["a"],
        "KubeletReleaseVersion": "v0.1.0", "Arch": "amd64", "CniPluginsVersion": "v1.0.0", "CalicoVersion": "v3.0.0",
        "CrictlVersion": "v1.0.0", "K8sEndpointHost": "api.invalid", "K8sFeatureGates": ["A=true"],
        "kubeAdmConfig": "kubeadm.yaml", "kindConfig": "kind.yaml",
    });
    let auth = json!({
        "keyName": "pair", "username": "ann", "publicKey": "key.pub", "privateKey": "key",
        "sshConfig": {
            "bastion": {"host": "other.invalid", "username": "bob", "privateKey": "gate"}, "useAgent": true,
            "agentSocket": "socket", "knownHostsPolicy": "strict", "connectTimeout": "3s", "handshakeTimeout": "4s",
            "keepaliveInterval": "5s", "maxRetries": 6,
        },
    });
    json!({
        "metadata": {"name": "other", "namespace": "n", "labels": {"a": "b"}, "annotations": {"a": "b"}},
        "status": {"properties": [{"name": "a", "value": "b"}]},
        "spec": {
            "auth": auth,
            "instance": {
                "type": "g5.xlarge", "region": "eu-north-1", "os": "rocky-9", "image": image,
                "ingressIpRanges": ["203.0.113.0/24"], "hostUrl": "other.invalid", "rootVolumeSizeGB": 99,
            },
            "cluster": {
                "region": "eu-north-1", "controlPlane": control_plane, "workers": pool,
                "highAvailability": {"enabled": false, "etcdTopology": "external", "loadBalancerType": "alb"},
            },
            "kernel": {"version": "6.8.0-1020-aws"},
            "nvidiaDriver": {
                "install": true, "source": "git", "package": {"branch": "570", "version": "570.86.15"}, "git": git,
                "runfile": {"url": "https://a.invalid/other.run", "checksum": SUM}, "branch": 575, "version": "575.57.08",
            },
            "containerRuntime": {
                "install": true, "name": "crio", "source": "latest", "package": {"version": "1.7.23"}, "git": git,
                "latest": latest, "version": "1.7.22",
            },
            "nvidiaContainerToolkit": {
                "install": true, "source": "latest", "package": {"channel": "experimental", "version": "1.17.3-1"},
                "git": git, "latest": latest, "enableCDI": true, "version": "1.17.4",
            },
            "kubernetes": kubernetes,
            "loadBalancer": {"enabled": false, "type": "alb", "healthCheckPath": "/healthz"},
            "customTemplates": [{
                "name": "other", "phase": "pre-install", "inline": "y", "file": "b.sh", "url": "https://a.invalid/b.sh",
                "checksum": SUM, "timeout": 7, "continueOnError": true, "env": {"A": "b"},
            }],
        },
    })
}

/// Files in which the fields mean different things.
fn settings() -> Vec<Value> {
    let aws = json!({"provider": "aws", "instance": {"type": "g4dn.xlarge", "region": "us-west-2"}});
    let with = |mut spec: Value, more: Value| {
        spec.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        spec
    };
    let installed = |spec: &Value, how: Value| {
        let parts = ["nvidiaDriver", "containerRuntime", "nvidiaContainerToolkit", "kubernetes"];
        with(spec.clone(), parts.map(|part| (part, with(json!({"install": true}), how.clone()))).into_iter().collect())
    };
    let cluster = |count: u32, more: Value| json!({"provider": "aws", "cluster": with(json!({"region": "us-west-2", "controlPlane": {"count": count}}), more)});
    let by = |installer: &str| {
        with(installed(&aws, json!({})), json!({"kubernetes": {"install": true, "Installer": installer}}))
    };
    let template = |key: &str, value: &str| with(aws.clone(), json!({"customTemplates": [{"name": "a", key: value}]}));
    let runfile = json!({"install": true, "source": "runfile", "runfile": {"url": "https://a.invalid/a.run"}});
    let bastion = json!({"sshConfig": {"useAgent": true, "bastion": {"host": "gate.invalid"}}});
    vec![
        aws.clone(),
        installed(&aws, json!({})),
        installed(&aws, json!({"source": "git", "git": {"ref": "main"}})),
        with(installed(&aws, json!({"source": "latest"})), json!({"nvidiaDriver": runfile})),
        by("kind"),
        by("microk8s"),
        json!({"provider": "ssh", "instance": {"hostUrl": "gpu.invalid"}, "auth": bastion}),
        cluster(1, json!({"workers": {"count": 0}})),
        installed(&cluster(3, json!({"workers": {"count": 1}, "highAvailability": {"enabled": true}})), json!({})),
        template("inline", "x"),
        template("file", "a.sh"),
        template("url", "https://a.invalid/a.sh"),
    ]
}

fn leaves(path: &[String], value: &Value) -> Vec<(Vec<String>, Value)> {
    let below = |key: &str, value| leaves(&[path, &[key.to_owned()]].concat(), value);
    match value {
        Value::Object(map) => map.iter().flat_map(|(key, value)| below(key, value)).collect(),
        Value::Array(list) if list[0].is_object() => below("0", &list[0]),
        _ => vec![(path.to_vec(), value.clone())],
    }
}

fn slot<'a>(file: &'a mut Value, path: &[String]) -> &'a mut Value {
    path.iter().fold(file, |parent, key| match key.as_str() {
        "0" if parent.is_null() => {
            *parent = json!([{}]);
            &mut parent[0]
        }
        "0" => &mut parent[0],
        key => &mut parent[key],
    })
}

#[test]
fn each_field_changes_the_cluster_or_is_named_in_a_warning_or_an_error() {
    let fields = leaves(&[], &schema());
    let mut accepted = vec![false; fields.len()];
    let mut silent = Vec::new();
    for spec in settings() {
        let without = json!({"kind": "Environment", "metadata": {"name": "demo"}, "spec": spec});
        let before = parsed(&format!("{without:#}")).spec;
        for ((path, value), accepted) in fields.iter().zip(&mut accepted) {
            let mut with = without.clone();
            *slot(&mut with, path) = value.clone();
            let Some(after) = parse(&format!("{with:#}")).ok().filter(|_| with != without) else { continue };
            *accepted = true;
            let dotted = path.join(".").replace(".0", "[0]");
            let is_named = after.warnings.iter().any(|it| !it.path.is_empty() && dotted.starts_with(&it.path));
            if after.spec == before && !is_named {
                silent.push(format!("{dotted} in {spec}"));
            }
        }
    }
    // These ask for what is so anyway: a checksum that is right, no load balancer for one control plane,
    // and the instance type's own architecture.
    let holds_anyway = |line: &String| {
        line.starts_with("spec.customTemplates[0].checksum") && line.contains(r#""inline""#)
            || line.starts_with("spec.cluster.highAvailability.enabled") && line.contains(r#""count":0"#)
            || (line.contains(".architecture in") || line.contains(".Arch in")) && line.contains(r#""aws""#)
    };
    silent.retain(|line| !holds_anyway(line));
    assert_eq!(silent, [""; 0]);
    let refused = fields.iter().zip(accepted).filter(|(_, accepted)| !accepted).map(|((path, _), _)| path.join("."));
    assert_eq!(refused.collect::<Vec<_>>(), [""; 0], "each is valid somewhere");
}

#[test]
fn no_value_of_the_wrong_shape_panics_or_draws_a_message_without_a_cure() {
    let odd = [json!([["a"]]), json!({"a": {"b": 1}}), json!(-1), json!("\u{e9} ;"), json!(null)];
    for spec in settings().into_iter().step_by(8) {
        for (path, _) in leaves(&[], &schema()) {
            for (depth, value) in
                [path.len() - 1, path.len()].into_iter().flat_map(|depth| odd.iter().map(move |it| (depth, it)))
            {
                let mut file = json!({"kind": "Environment", "spec": spec});
                *slot(&mut file, &path[..depth]) = value.clone();
                let found = parse(&format!("{file:#}")).map_or_else(|errors| errors.list().to_vec(), |it| it.warnings);
                assert!(found.iter().all(|problem| !problem.help.is_empty()), "{found:?}");
            }
        }
    }
}
