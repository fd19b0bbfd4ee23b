//! Feature gates, the user's own kubeadm configuration, and the user's endpoint.

use super::{NOTHING, kubectl, refused};
use crate::support::{Cluster, Run, pool};

const GATE: &str = "featureGates: {HPAScaleToZero: true}";

fn kubelet(setting: &str) -> String {
    format!("apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n{setting}\n")
}

#[test]
#[ignore = "slow: make test-all"]
fn two_runs_at_once_share_no_kubeadm_config() {
    // Nothing listens at the endpoint, as at a load balancer that never turns healthy.
    let body = |more: &str| {
        let nodes = pool("cp", "debian-12", "");
        let hook = "hooks: [{name: dns, when: pre-install, run: 'echo 198.18.0.1 api.test >>/etc/hosts'}]";
        format!("nodes:\n{nodes}{hook}\nkubernetes: {{version: v1.34.3, cni: bridge, configFile: own.yaml, {more}}}")
    };
    let clusters = [Cluster::new(&body(GATE)), Cluster::new(&body("endpoint: 'api.test:8443'"))];
    let configure = |cluster: &Cluster, text: &str| std::fs::write(cluster.path("own.yaml"), text).unwrap();
    let [gated, named] = &clusters;

    let join = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\nskipPhase: []\n";
    for (text, key) in [(&*kubelet("maxPod: 41"), "maxPod"), (join, "skipPhase")] {
        configure(gated, text);
        gated.run(&["up"]).failed(1, &["kubeadm refuses its configuration", key]);
    }
    configure(gated, &kubelet("maxPods: 41"));
    gated.write(&body("featureGates: {NoSuchGate: true}"));
    gated.run(&["up"]).failed(1, &["refuses a feature gate", "NoSuchGate"]);
    gated.write(&body(GATE));
    configure(named, &kubelet("maxPods: 42"));

    let shared = tempfile::TempDir::new().unwrap();
    std::thread::scope(|scope| {
        for cluster in &clusters {
            let mut up = cluster.command(&["up"]);
            up.env("TMPDIR", shared.path()).env("XDG_CACHE_HOME", shared.path());
            scope.spawn(move || Run::of(&mut up).succeeded());
        }
    });
    for (cluster, pods) in clusters.iter().zip(["41", "42"]) {
        assert_eq!(kubectl(cluster, "get node cp-1 -o jsonpath={.status.capacity.pods}").succeeded().stdout, pods);
        let config = kubectl(cluster, "get --namespace kube-system configmap kubeadm-config -o yaml").succeeded();
        assert!(config.stdout.contains(&format!("clusterName: {}", cluster.name)));
        let is_on = kubectl(cluster, "get --raw /metrics")
            .stdout
            .lines()
            .any(|line| line.starts_with("kubernetes_feature_enabled{name=\"HPAScaleToZero\"") && line.ends_with(" 1"));
        assert_eq!(is_on, cluster.name == gated.name);
    }

    refused(gated, "Zero: true", "Zero: false", &["kubernetes.featureGates cannot change"]);
    configure(gated, &kubelet("# Only a comment is new.\nmaxPods: 41"));
    assert_eq!(gated.changes(), NOTHING);
    configure(gated, &kubelet("maxPods: 43"));
    gated.run(&["up"]).failed(2, &["kubernetes.configFile cannot change in a running cluster"]);
}
