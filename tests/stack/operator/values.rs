use std::path::Path;

use serde_json::{Value, json};
use sheerleg::catalog::gpu_addons::OperatorRelease;
use sheerleg::catalog::{Arch, OsRelease, Version};
use sheerleg::change::Change;
use sheerleg::cluster::{self, GpuNode};
use sheerleg::host::facts::driver::{Installed, InstalledBy};
use sheerleg::host::{Facts, Measured};
use sheerleg::spec::{Endpoint, Node};

use crate::support::{file, parse};

const RKE2: &str = "kubernetes: {distribution: rke2}";
const RKE2_SOCKET: &str = "/run/k3s/containerd/containerd.sock";

/// The details of the cluster's steps, the operator's last, for fresh machines whose facts `adjust` has changed.
fn details(text: &str, adjust: impl Fn(&str, &mut Facts)) -> Vec<Value> {
    let spec = parse(text).unwrap_or_else(|problems| panic!("{}", problems.render(false))).spec;
    let of = |node: &Node| {
        let mut facts = Facts::fresh(node.pool.os.as_ref().unwrap(), node.pool.arch.unwrap_or_default(), "root");
        adjust(&node.name, &mut facts);
        GpuNode::as_found(&spec, node, &facts)
    };
    let gpus: Vec<GpuNode> = spec.nodes().iter().filter_map(of).collect();
    let steps = cluster::steps(&spec, &Endpoint { host: "api.invalid".into(), port: 6443 }, &gpus);
    steps.iter().map(|step| step.report(&Change::CREATE).detail).collect()
}

fn values(os: &str, sections: &str) -> Value {
    details(&file(os, "x86_64", sections), |_, _| ()).pop().unwrap()["values"].take()
}

fn variables(part: &Value) -> Vec<String> {
    let spelled = |it: &Value| format!("{}={}", it["name"].as_str().unwrap(), it["value"].as_str().unwrap());
    part["env"].as_array().into_iter().flatten().map(spelled).collect()
}

fn shared(path: &str) -> Option<String> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path);
    std::fs::read_to_string(&path).inspect_err(|_| eprintln!("skipped: {} is absent", path.display())).ok()
}

#[test]
fn sles_with_rke2_gets_suses_image_and_the_socket_but_never_containerd_config() {
    let own = include_str!("../../../examples/sles-rke2-operator.yaml").to_owned();
    for text in [Some(own), shared("examples/sles-rke2.yaml")].into_iter().flatten() {
        let operator = details(&text, |_, _| ()).pop().unwrap();
        let repository = "registry.suse.com/third-party/nvidia";
        assert_eq!(
            operator["values"]["driver"],
            json!({"enabled": true, "repository": repository, "image": "driver", "version": "595", "usePrecompiled": true})
        );
        assert_eq!(variables(&operator["values"]["toolkit"]), [format!("CONTAINERD_SOCKET={RKE2_SOCKET}")]);
        assert_eq!(operator["values"]["cdi"]["enabled"], true);
        assert!(operator["diff"].as_str().unwrap().contains(RKE2_SOCKET), "`plan` shows them");
    }
}

#[test]
fn pods_find_the_runtime_since_the_socket_and_the_class_follow_the_distribution() {
    for (sections, expected) in [
        (RKE2, Some(format!("CONTAINERD_SOCKET={RKE2_SOCKET}"))),
        ("kubernetes: {}", Some("CONTAINERD_SOCKET=/run/containerd/containerd.sock".into())),
        ("kubernetes: {}\nruntime: docker", Some("DOCKER_SOCKET=/var/run/docker.sock".into())),
        ("kubernetes: {}\nruntime: crio", None),
    ] {
        let values = values("rocky-9", &format!("{sections}\ngpu: {{operator: {{}}}}"));
        assert_eq!(variables(&values["toolkit"]), Vec::from_iter(expected));
        assert_eq!(values["operator"]["runtimeClass"], "nvidia");
    }
}

#[test]
fn without_cdi_rke2_names_a_pods_gpus_by_mounts() {
    for (kubernetes, operator) in [
        ("v1.34.3", "version: v25.3.4"),
        ("v1.32.1", "version: v25.10.1"),
        ("v1.34.3", "values: {cdi: {enabled: false}}"),
    ] {
        let sections = format!(
            "kubernetes: {{distribution: rke2, version: {kubernetes}+rke2r1}}\ngpu: {{operator: {{{operator}}}}}"
        );
        let values = values("ubuntu-24.04", &sections);
        assert_eq!(values["cdi"]["enabled"], false);
        assert_eq!(variables(&values["toolkit"])[2], "ACCEPT_NVIDIA_VISIBLE_DEVICES_AS_VOLUME_MOUNTS=true");
        assert_eq!(variables(&values["devicePlugin"]), ["DEVICE_LIST_STRATEGY=volume-mounts"]);
    }
}

#[test]
fn the_users_variables_win_by_name_and_do_not_cost_the_socket() {
    let with = |name: &str| {
        let gpu = format!("gpu: {{operator: {{values: {{toolkit: {{env: [{{name: {name}, value: x}}]}}}}}}}}");
        variables(&values("sles-15", &format!("{RKE2}\n{gpu}"))["toolkit"])
    };
    assert_eq!(with("A"), [format!("CONTAINERD_SOCKET={RKE2_SOCKET}"), "A=x".into()]);
    assert_eq!(with("CONTAINERD_SOCKET"), ["CONTAINERD_SOCKET=x"]);
}

#[test]
fn what_the_host_already_has_is_switched_off_unless_the_file_hands_it_over() {
    let parts = |sections: &str| {
        let found = details(&file("sles-15", "x86_64", sections), |_, facts| {
            facts.driver.installed = Some(Installed { release: "580.65.06".into(), by: InstalledBy::Runfile });
            facts.toolkit.version = Some(Version::new(1, 19, 1));
        });
        let [.., node, operator] = found.as_slice() else { panic!("{found:?}") };
        let enabled = |part: &str| &operator["values"][part]["enabled"];
        json!([enabled("driver"), enabled("toolkit"), node["labels"]["nvidia.com/gpu.deploy.driver"]])
    };
    assert_eq!(parts(&format!("{RKE2}\ngpu: {{operator: {{}}}}")), json!([false, false, "false"]));
    // This containerd has not been told of the toolkit.
    assert_eq!(parts("kubernetes: {}\ngpu: {operator: {}}"), json!([false, true, "false"]));
    assert_eq!(parts(&format!("{RKE2}\ngpu: {{driver: {{managedBy: operator}}}}")), json!([true, true, "false"]));
}

#[test]
fn drivers_become_resources_where_pools_systems_or_architectures_differ() {
    let names = |os: &str, second: &str, adjust: fn(&str, &mut Facts)| {
        let text = format!(
            "name: t\nprovider: ssh\nnodes: [{{name: a, os: {os}, hosts: [a.invalid, b.invalid]}}, \
             {{name: b, os: {os}, hosts: [c.invalid], {second}}}]\n{RKE2}\ngpu: {{driver: {{branch: 595, managedBy: operator}}}}"
        );
        let operator = details(&text, adjust).pop().unwrap();
        let names: Vec<String> = operator["nvidiaDrivers"].as_object().unwrap().keys().cloned().collect();
        assert_eq!(operator["values"]["driver"]["nvidiaDriverCRD"]["enabled"] == true, !names.is_empty());
        names.join(" ").replace("-precompiled", "")
    };
    fn minors(name: &str, facts: &mut Facts) {
        let minor = if name == "a-2" { 6 } else { 7 };
        let release = OsRelease::parse(&format!("ID={}\nVERSION_ID={}.{minor}", facts.os.release_id, facts.os.release));
        facts.measured = Some(Measured { release, ..Measured::default() });
    }
    let (both, other_branch) = ("a-sles-amd64 b-sles-amd64", "gpu: {driver: {branch: 580}}");
    assert_eq!(names("sles-15", "", |_, _| ()), "");
    assert_eq!(names("sles-15", other_branch, |_, _| ()), both);
    assert_eq!(names("sles-15", "", minors), both);
    let one_arm = |name: &str, facts: &mut Facts| facts.arch = if name == "a-2" { Arch::Aarch64 } else { Arch::X86_64 };
    assert_eq!(names("sles-15", "", one_arm), "a-sles-amd64 a-sles-arm64 b-sles-amd64");
    // The operator would take the OS from that node, though it runs no driver there.
    assert_eq!(
        names("sles-15", "arch: arm64, gpu: {driver: {managedBy: host}, operator: {}}", |_, _| ()),
        "a-sles-amd64"
    );
    // One image serves every Rocky 9, but one resource does not.
    assert_eq!(names("rocky-9", "", minors), "");
    assert_eq!(names("rocky-9", other_branch, minors), "a-rocky-9-6-amd64 a-rocky-9-7-amd64 b-rocky-amd64");
}

#[test]
fn every_value_that_is_set_exists_in_each_releases_chart() {
    fn assert_within(ours: &Value, theirs: &Value, path: &str) {
        for (key, value) in ours.as_object().into_iter().flatten() {
            let path = format!("{path}.{key}");
            // This one is only in the values of the chart's dependency.
            if !path.ends_with("node-feature-discovery.master.tolerations") {
                assert_eq!(std::mem::discriminant(value), std::mem::discriminant(&theirs[key]), "{path}");
                assert_within(value, &theirs[key], &path);
            }
        }
    }
    for release in OperatorRelease::pinned() {
        let tag = release.tag();
        let Some(theirs) = shared(&format!("data/gpu-operator/{tag}/values.yaml")) else { return };
        let theirs: Value = serde_saphyr::from_str(&theirs).unwrap();
        assert_eq!(theirs["driver"]["version"].as_str(), release.default_driver);
        let driver = "{branch: 580, modules: open, managedBy: operator, image: example.com/a/b, pullSecret: {env: A}}";
        for cluster in [RKE2, "kubernetes: {}", "kubernetes: {}\nruntime: docker"] {
            for second in ["", "gpu: {driver: {branch: 595}}"] {
                let text = format!(
                    "name: t\nprovider: ssh\nnodes: [{{name: a, os: rocky-9, hosts: [a.invalid], taints: ['a=b:NoSchedule']}}, \
                     {{name: b, os: rocky-9, hosts: [b.invalid], {second}}}]\n{cluster}\n\
                     gpu: {{driver: {driver}, operator: {{version: {tag}}}}}"
                );
                assert_within(&details(&text, |_, _| ()).pop().unwrap()["values"], &theirs, &tag);
            }
        }
    }
}
