//! The hand-over from the host's driver to the GPU Operator's, with stand-ins for the driver and the operator.

use sheerleg::catalog::Arch;
use sheerleg::host::{Facts, plan_for_fresh_machine, quote, whole_script};
use sheerleg::recipes::driver::hand_over;
use sheerleg::spec::Gpu;

use crate::driver::give_gpu;
use crate::support::{Hosts, Run, changes, pool};

const LEAVING: &str = "/var/lib/sheerleg/driver-leaving";

#[test]
#[ignore = "slow: make test-all"]
fn zypper_and_apt_remove_the_hosts_driver_and_one_that_is_in_use_is_left_for_the_reboot() {
    let systems = [("suse", "opensuse-leap-15"), ("debian", "debian-12")];
    let hosts = Hosts::new(&systems.map(|(name, os)| pool(name, os, "")).concat());
    let entries = systems.map(|(name, _)| {
        give_gpu(&hosts, &format!("{name}-1"));
        format!("- {{name: {name}, hosts: [{}]}}\n", hosts.address(&format!("{name}-1")))
    });
    let cluster = hosts.cluster(&format!("nodes:\n{}gpu: {{driver: {{branch: 580}}}}", entries.concat()));
    cluster.up();

    for (name, os) in systems {
        let facts = Facts::fresh(&os.parse().unwrap(), Arch::X86_64, "root");
        let sh = |line: &str| hosts.sh(&format!("{name}-1"), line);
        let steps = plan_for_fresh_machine(hand_over::steps(&Gpu::default(), &facts));
        let reboot = steps.iter().position(|step| step.reboots()).unwrap();
        sh(&hand_over::rehearsal(&facts).to_string());
        sh("nvidia-smi -L; mkdir -p /run/cdi; touch /run/cdi/nvidia.yaml /run/gpu/nvidia-in-use");

        sh(&whole_script("Up to the reboot.", &steps[..reboot]));
        sh(&format!("test -d /sys/module/nvidia; test -e {LEAVING}; test ! -e /run/cdi/nvidia.yaml"));
        let left = "rpm -qa; dpkg -l | grep '^.i'; cat /etc/zypp/locks; ls /etc/modules-load.d /etc/apt/preferences.d";
        assert_eq!(sh(&format!("(set +e; {left}) 2>/dev/null | grep nvidia || true")), "", "{name}");

        // Again from the start, as after a run that was killed. Now it unloads, and so does not reboot.
        sh("rm /run/gpu/nvidia-in-use");
        sh(&whole_script("All of it.", &steps));
        sh(&format!("test ! -d /sys/module/nvidia; test ! -e {LEAVING}; ! command -v nvidia-smi"));
    }
}

#[test]
#[ignore = "slow: make test-all"]
fn plan_shows_the_hand_over_and_up_asks_before_it_drains_the_node_and_removes_its_driver() {
    let hosts = Hosts::new(&pool("gpu", "rocky-9", ""));
    give_gpu(&hosts, "gpu-1");
    let file = |gpu: &str| {
        let nodes = format!("nodes: [{{name: gpu, hosts: [{}]}}]", hosts.address("gpu-1"));
        format!(
            "{nodes}\nruntime: {{name: containerd, version: 1.7}}\nkubernetes: {{version: v1.34.3, cni: bridge}}\ngpu: {gpu}"
        )
    };
    let cluster = hosts.cluster(&file("{driver: {}, devicePlugin: false}"));
    cluster.up();
    let image = "nvcr.io/nvidia/idle-driver";
    cluster.kubectl("gpu-1", &format!("create deployment job --image {image}:580.65.06-rocky9"));
    cluster.kubectl(
        "gpu-1",
        r#"patch deployment job -p '{"spec": {"template": {"spec": {"terminationGracePeriodSeconds": 1}}}}'"#,
    );
    cluster.kubectl("gpu-1", "rollout status deployment job --timeout 180s");
    let job = || {
        cluster.kubectl(
            "gpu-1",
            "get pods -l app=job --sort-by .metadata.creationTimestamp -o 'jsonpath={.items[-1].metadata.name}'",
        )
    };
    let first_job = job();
    cluster.sh(
        "gpu-1",
        &format!("printf %s {} >/run/operator.sh; systemd-run sh /run/operator.sh", quote(include_str!("operator.sh"))),
    );

    let driver = format!("{{version: 580.65.06, managedBy: operator, image: {image}}}");
    let gpu = format!("{{driver: {driver}, devicePlugin: false, operator: {{version: v26.3.99}}}}");
    cluster.write(&format!("{}{}", hosts.access(""), file(&gpu)));
    let helm = crate::tools::tool("helm");
    let path = format!("{}:{}", std::env::var("PATH").unwrap(), helm.parent().unwrap().display());
    let run = |arguments: &[&str]| Run::of(cluster.command(arguments).env("PATH", &path));
    let planned = || changes(&run(&["plan", "-o", "json"]).succeeded().json());
    assert!(planned().contains(&"gpu/hand-over/gpu-1".into()));
    run(&["up"]).failed(2, &["drain gpu-1", "--yes"]);
    cluster.sh("gpu-1", "nvidia-smi -L");

    // The stand-in has no toolkit, so the real containerd has lost its handler, and `verify` says so.
    let up = run(&["up", "--yes", "-o", "json"]).failed(1, &["no runtime for", "no working handler `nvidia`"]);
    assert!(up.stderr.contains("gpu-1: hand the driver over to the GPU Operator: done"), "{}", up.stderr);
    cluster.sh(
        "gpu-1",
        "test ! -d /sys/module/nvidia; ! rpm -q libnvidia-ml && ! systemctl is-enabled nvidia-cdi-refresh.path",
    );
    assert_eq!(cluster.kubectl("gpu-1", "get node gpu-1 -o 'jsonpath={.spec.unschedulable}'"), "");
    cluster.kubectl("gpu-1", "-n gpu-operator wait --for condition=Ready --timeout 0s pod -l app=nvidia-driver");
    assert_ne!(job(), first_job);
    assert_eq!(planned(), [""; 0]);
}
