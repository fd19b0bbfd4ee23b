//! Machines on which the driver cannot simply be installed.

use super::Rig;
use crate::support::{Hosts, pool};

#[test]
#[ignore = "slow: make test-all"]
fn headers_are_those_of_the_running_kernel_and_a_failed_build_shows_its_log() {
    let rig = Rig::new(&["rocky-9"]);
    let up = || rig.ask_for("{branch: 580}").run(&["up", "--yes"]);

    rig.sh("rocky", "run_kernel 5.14.0-362.8.1.el9_3.x86_64");
    up().failed(1, &["kernel-devel for the running kernel", "set host.kernel.version to 5.14.0-570.12.1.el9_6,"]);
    rig.sh("rocky", "! rpm -q kernel-devel");

    // The vault has this one's. dnf exits 0 although the build fails.
    rig.sh("rocky", "run_kernel 5.14.0-427.13.1.el9_4.x86_64 && touch /run/gpu/kernel-too-new");
    up().failed(1, &["implicit declaration of function", "do not build for kernel", "make.log"]);
    assert_eq!(rig.sh("rocky", "rpm -q kernel-devel"), "kernel-devel-5.14.0-427.13.1.el9_4.x86_64");

    rig.sh("rocky", "rm /run/gpu/kernel-too-new");
    rig.converge("{branch: 580}");
    assert_eq!(rig.driver("rocky"), "580.95.05 open");
}

#[test]
#[ignore = "slow: make test-all"]
fn apt_names_the_newer_kernel_and_shows_the_build_log_too() {
    let rig = Rig::new(&["debian-12"]);
    let up = || rig.ask_for("{}").run(&["up", "--yes"]);
    rig.sh("debian", "run_kernel 6.1.0-9-amd64");
    up().failed(1, &["linux-headers-6.1.0-9-amd64", "set host.kernel.version to 6.1.0-37-amd64,"]);
    rig.sh("debian", "run_kernel 6.1.0-37-amd64 && touch /run/gpu/kernel-too-new");
    up().failed(1, &["implicit declaration of function", "make.log"]);
    rig.sh("debian", "rm /run/gpu/kernel-too-new");
    rig.converge("{}");
    assert_eq!(rig.driver("debian"), "580.95.05 open");
}

#[test]
fn preflight_finds_a_rebuilt_kernel_without_precompiled_modules_an_old_gpu_and_secure_boot() {
    let rig = Rig::new(&["rocky-9"]);
    let up = |driver| rig.ask_for(driver).run(&["up", "--yes"]);

    rig.sh("rocky", "echo 5.14.0-570.12.1.el9_6.0.1.x86_64 >/run/gpu/kernel");
    up("{build: precompiled}").failed(2, &["no precompiled NVIDIA module matches", "el9_6.0.1", "build to dkms"]);

    rig.sh("rocky", "add_device 0000:00:1e.0 0x030200 0x1db1");
    up("{branch: 595}").failed(2, &["does not support Volta", "use 580"]);

    rig.sh(
        "rocky",
        r"mount -t tmpfs gpu /sys/firmware && mkdir -p /sys/firmware/efi/efivars
        if [ -e /sys/kernel/security/lockdown ]; then mount -t tmpfs gpu /sys/kernel/security; fi
        printf '\6\0\0\0\1' >/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c",
    );
    up("{}").failed(1, &["Secure Boot would refuse", "mokutil --import"]);
    rig.sh("rocky", "test ! -e /etc/sheerleg");
}

#[test]
fn a_missing_gpu_stops_a_worker_and_is_skipped_on_a_control_plane_beside_workers() {
    let hosts = Hosts::new(&pool("bare", "debian-12", ", count: 2"));
    for node in ["bare-1", "bare-2"] {
        hosts.sh(node, "if [ -d /sys/bus/pci/devices ]; then mount -t tmpfs none /sys/bus/pci/devices; fi");
    }
    let (first, second) = (hosts.address("bare-1"), hosts.address("bare-2"));
    let cluster = hosts
        .cluster(&format!("nodes: [{{name: cp, hosts: [{first}]}}, {{name: work, hosts: [{second}]}}]\ngpu: true"));
    let run =
        cluster.run(&["up", "--yes"]).failed(2, &["work-1", "has no NVIDIA GPU", "`gpu: false` on the pool work"]);
    assert!(run.stderr.lines().any(|line| line.contains("cp-1") && line.contains("skipped")), "{}", run.stderr);

    let alone = hosts.cluster(&format!("nodes: [{{name: cp, hosts: [{first}]}}]\ngpu: true"));
    alone.run(&["up", "--yes"]).failed(2, &["`gpu: false` on the pool cp"]);
}
