//! From NVIDIA's repository.

use super::Rig;

#[test]
#[ignore = "slow: make test-all"]
fn every_family_gets_its_branch_with_open_modules_and_without_nouveau() {
    let rig = Rig::new(&["amazon-linux-2023", "fedora-42", "opensuse-leap-15", "debian-12"]);
    rig.sh("debian", "mkdir /sys/module/nouveau");
    rig.converge("{branch: 580}");
    for name in ["amazon", "fedora", "debian"] {
        assert_eq!(rig.driver(name), "580.95.05 open", "{name}");
    }
    // User space follows SUSE's signed modules, which are a release behind.
    assert_eq!(rig.driver("opensuse"), "580.65.06 open");
    rig.sh("debian", "test ! -d /sys/module/nouveau && grep -x 'blacklist nouveau' /run/gpu/initramfs");
    rig.sh(
        "amazon",
        "rpm -q kernel6.12-modules-extra && grep -x stream=580-open /etc/dnf/modules.d/nvidia-driver.module",
    );
}

#[test]
#[ignore = "slow: make test-all"]
fn a_pinned_version_is_the_one_installed_is_held_and_gives_way_to_another_branch() {
    let rig = Rig::new(&["rocky-9", "debian-12"]);
    rig.converge("{version: 580.65.06}");
    rig.sh("rocky", "dnf upgrade -y --repo sheerleg-cuda");
    rig.sh("debian", "apt-get upgrade -y");
    for name in ["rocky", "debian"] {
        assert_eq!(rig.driver(name), "580.65.06 open", "{name}");
    }
    rig.converge("{branch: 570, modules: proprietary}");
    for name in ["rocky", "debian"] {
        assert_eq!(rig.driver(name), "570.172.08 proprietary", "{name}");
    }
}

#[test]
#[ignore = "slow: make test-all"]
fn dnf5_and_zypper_change_release_and_kind_of_modules() {
    let rig = Rig::new(&["fedora-42", "opensuse-leap-15"]);
    rig.converge("{version: 580.65.06}");
    rig.converge("{version: 580.95.05, build: dkms}");
    for name in ["fedora", "opensuse"] {
        assert_eq!(rig.driver(name), "580.95.05 open", "{name}");
    }
}

#[test]
#[ignore = "slow: make test-all"]
fn an_nvswitch_machine_gets_the_newest_release_that_has_a_fabric_manager() {
    let rig = Rig::new(&["rocky-9"]);
    rig.sh("rocky", "add_device 0000:00:1f.0 0x068000 0x22a3");
    for (branch, release) in [(580, "580.65.06"), (570, "570.172.08")] {
        rig.converge(&format!("{{branch: {branch}}}"));
        assert_eq!(rig.driver("rocky"), format!("{release} open"));
        rig.sh("rocky", "systemctl is-active nvidia-fabricmanager");
    }
}

#[test]
#[ignore = "slow: make test-all"]
fn precompiled_modules_need_no_compiler_and_a_release_without_them_names_dkms() {
    let rig = Rig::new(&["rocky-9"]);
    let missing = rig.ask_for("{version: 580.95.05, build: precompiled}").run(&["up", "--yes"]);
    missing.failed(1, &["kmod-nvidia-580.95.05-5.14.0-570.12.1", "they have: 580.65.06", "build to dkms"]);
    rig.converge("{branch: 580, build: precompiled}");
    assert_eq!(rig.driver("rocky"), "580.65.06 proprietary");
    rig.sh("rocky", "! rpm -q gcc");
}
