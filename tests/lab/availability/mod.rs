//! Several control planes, what stands before them, and their etcd.

mod balancer;
mod etcd;
mod settings;

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Cluster, Run, lab};
use crate::tools::tool;

const KUBERNETES: &str = "kubernetes: {version: v1.34.3, cni: bridge}\n";
const NOTHING: [&str; 0] = [];

/// A `hooks` section that gives a pool's Debian or dnf hosts the lab's repository of HAProxy.
pub fn haproxy_repository(pool: &str) -> String {
    let script = r"if [ -d /etc/apt ]; then
  echo 'deb [signed-by=/usr/share/keyrings/lab.asc] http://haproxy.invalid/deb/ ./' >/etc/apt/sources.list.d/haproxy.list
else
  printf '[haproxy]\nname=haproxy\nbaseurl=http://haproxy.invalid/rpm/\n' >/etc/yum.repos.d/haproxy.repo
fi";
    format!("hooks: [{{name: haproxy, when: pre-install, pools: [{pool}], run: {script:?}}}]\n")
}

/// From this machine, with the kubeconfig that the user is given.
fn kubectl(cluster: &Cluster, arguments: &str) -> Run {
    let mut command = lab(&["run"]);
    command.arg(tool("kubectl")).args(["--cache-dir=", "--request-timeout=10s", "--kubeconfig"]);
    Run::of(command.arg(cluster.state("kubeconfig")).args(arguments.split(' ')))
}

#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_mins(5);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came true that {what}");
        std::thread::sleep(Duration::from_millis(500));
    }
}

/// One field of each node in `status`.
fn column(status: &Value, field: &str) -> Value {
    status["nodes"].as_array().unwrap().iter().map(|node| node[field].clone()).collect()
}

/// It is refused before anything is changed.
#[track_caller]
fn refused(cluster: &Cluster, old: &str, new: &str, phrases: &[&str]) {
    let file = std::fs::read_to_string(cluster.path("sheerleg.yaml")).unwrap();
    assert!(file.contains(old), "{file}");
    std::fs::write(cluster.path("other.yaml"), file.replace(old, new)).unwrap();
    cluster.run(&["up", "-f", "other.yaml"]).failed(2, phrases);
}
