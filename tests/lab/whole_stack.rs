//! Driver, runtime and toolkit together, through real dnf. NVIDIA's packages and CRI-O are stand-ins.

use crate::driver::give_gpu;
use crate::support::{Hosts, changes, pool};

const RUNTIMES: [&str; 3] = ["containerd", "docker", "crio"];

fn converges_twice_on_each_runtime(os: &str) {
    let hosts = Hosts::new(&RUNTIMES.map(|runtime| pool(runtime, os, "")).concat());
    let nodes = RUNTIMES.map(|runtime| {
        let node = format!("{runtime}-1");
        give_gpu(&hosts, &node);
        format!("- {{name: {runtime}, hosts: [{}], runtime: {runtime}}}\n", hosts.address(&node))
    });
    let cluster = hosts.cluster(&format!("nodes:\n{}gpu: {{driver: {{branch: 580}}}}", nodes.concat()));
    cluster.up();
    let second = cluster.up();
    assert_eq!(changes(&second), [""; 0]);
    let checks = second["verify"]["checks"].as_array().unwrap();
    assert_eq!(checks.len(), RUNTIMES.len());
    for check in checks {
        assert!(check["gpu"]["driver"].as_str().unwrap().starts_with("580."), "{check:#}");
    }
}

#[test]
#[ignore = "slow: make test-all"]
fn rocky_converges_twice_on_each_runtime() {
    converges_twice_on_each_runtime("rocky-9");
}

#[test]
#[ignore = "slow: make test-all"]
fn amazon_linux_converges_twice_on_each_runtime() {
    converges_twice_on_each_runtime("amazon-linux-2023");
}

#[test]
#[ignore = "slow: make test-all"]
fn fedora_converges_twice_on_each_runtime() {
    converges_twice_on_each_runtime("fedora-42");
}
