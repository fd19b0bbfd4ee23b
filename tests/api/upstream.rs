//! The pinned releases themselves. `cargo test --test api -- --ignored` downloads and applies them.

use std::path::PathBuf;

use sheerleg::catalog::gpu_addons::OperatorRelease;
use sheerleg::catalog::kubernetes::{NEWEST_SERIES, OLDEST_SERIES};
use sheerleg::change::Change;
use sheerleg::cluster::{self, Context};
use sheerleg::spec::Mirrors;

use crate::networks::{assert_calico_is_fitted, assert_flannel_is_fitted, with_cni};
use crate::server::Server;
use crate::support::{endpoint, gpu_nodes, spec_on};

/// Installs the release for the oldest series on a server of its own, then upgrades it to that for the newest.
async fn install(cni: &str, check: fn(&Server)) {
    let server = Server::start();
    let cache = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("downloads");
    let context = Context { mirrors: Mirrors::default(), cache };
    let api = server.api(&context).await;
    for version in [OLDEST_SERIES, NEWEST_SERIES] {
        let spec = with_cni(cni, &version.to_string(), 2);
        cluster::prefetch(&spec, &context).await.unwrap();
        let step = cluster::steps(&spec, &endpoint(), &[]).remove(0);
        let found = step.probe(&api).await.unwrap();
        assert_eq!(found == Change::CREATE, version == OLDEST_SERIES);
        for _ in 0..2 {
            step.apply(&api).await.unwrap();
            assert_eq!(step.probe(&api).await, Ok(Change::NONE));
        }
        check(&server);
    }
}

#[tokio::test]
#[ignore = "needs the internet"]
async fn calico() {
    install("calico", assert_calico_is_fitted).await;
}

#[tokio::test]
#[ignore = "needs the internet"]
async fn flannel() {
    install("flannel", assert_flannel_is_fitted).await;
}

#[tokio::test]
#[ignore = "needs the internet"]
async fn cilium() {
    install("cilium", |server| {
        assert_eq!(server.get("-n kube-system configmap cilium-config")["data"]["ipam"], "kubernetes");
        assert_eq!(server.get("-n kube-system deployment cilium-operator")["spec"]["replicas"], 2);
    })
    .await;
}

/// Each pinned release in turn, as upgrades of one another.
#[tokio::test]
#[ignore = "needs the internet"]
async fn gpu_operator() {
    let server = Server::start();
    let cache = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("downloads");
    let api = server.api(&Context { mirrors: Mirrors::default(), cache }).await;
    for release in OperatorRelease::pinned() {
        let file = format!(
            "nodes: [{{name: cp, hosts: [a.invalid], taints: ['team=ml:NoExecute']}}]\nkubernetes: {{cni: none}}\n\
             gpu: {{driver: {{version: 580.65.06, modules: open, managedBy: operator}}, operator: {{version: {}}}}}",
            release.tag()
        );
        let spec = spec_on("ssh", &file);
        let step = cluster::steps(&spec, &endpoint(), &gpu_nodes(&spec)).pop().unwrap();
        assert!(step.probe(&api).await.unwrap().is_needed());
        step.apply(&api).await.unwrap();
        assert_eq!(step.probe(&api).await, Ok(Change::NONE));

        let policy = server.get("clusterpolicy cluster-policy")["spec"].take();
        assert_eq!(
            (&policy["driver"]["version"], &policy["driver"]["kernelModuleType"]),
            (&"580.65.06".into(), &"open".into())
        );
        assert_eq!(policy["cdi"]["enabled"], release.has_native_cdi());
        let tolerant = "deployment/gpu-operator deployment/gpu-operator-node-feature-discovery-master \
                        daemonset/gpu-operator-node-feature-discovery-worker";
        for workload in server.get(&format!("-n gpu-operator {tolerant}"))["items"].as_array().unwrap() {
            assert_eq!(workload["spec"]["template"]["spec"]["tolerations"][2]["key"], "team");
        }
        assert!(!server.has("-n gpu-operator jobs"));

        let pools = "nodes: [{name: a, os: sles-15, hosts: [a.invalid]}, {name: b, os: rocky-9, hosts: [b.invalid]}]";
        let gpu = format!("{{driver: {{branch: 580, managedBy: operator}}, operator: {{version: {}}}}}", release.tag());
        let spec = spec_on("ssh", &format!("{pools}\nkubernetes: {{distribution: rke2}}\ngpu: {gpu}"));
        let step = cluster::steps(&spec, &endpoint(), &gpu_nodes(&spec)).pop().unwrap();
        step.apply(&api).await.unwrap();
        assert_eq!(step.probe(&api).await, Ok(Change::NONE));
        assert_eq!(server.get("nvidiadrivers")["items"].as_array().unwrap().len(), 2);
        assert_eq!(server.get("nvidiadriver a-sles-amd64-precompiled")["spec"]["version"], "580");
    }
}
