//! `scripts/e2e-rke2`, with a sheerleg that checks each file and command line, and reaches no host.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

/// The stages' verdicts, and the commands that were run. `verify` finds `driver`, or else what the file asks for.
fn run_suite(driver: &str) -> (String, String) {
    let directory = tempfile::tempdir().unwrap();
    let stand_in = directory.path().join("sheerleg");
    std::fs::write(&stand_in, include_str!("sheerleg.sh")).unwrap();
    std::fs::set_permissions(&stand_in, PermissionsExt::from_mode(0o755)).unwrap();
    let output = Command::new("bash")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/e2e-rke2"))
        .envs([("E2E_SERVERS", "root@s.invalid"), ("E2E_GPU_HOSTS", "a.invalid b.invalid:2222")])
        .envs([("E2E_IMAGE", "registry.invalid/nvidia/driver"), ("E2E_VERSIONS", "580.65.06 580.95.05")])
        .envs([("REAL", env!("CARGO_BIN_EXE_sheerleg")), ("DRIVER", driver)])
        .envs([("SHEERLEG", stand_in.as_path()), ("E2E_RESULTS", directory.path())])
        .output()
        .unwrap();
    let verdicts = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.success(), !verdicts.contains("FAILED"), "{verdicts}");
    (verdicts, std::fs::read_to_string(directory.path().join("commands")).unwrap())
}

#[test]
fn the_suite_goes_through_each_way_the_hand_over_and_a_version_change_and_ends_with_down() {
    let (verdicts, commands) = run_suite("");
    assert_eq!(verdicts, "passed host-driver\npassed hand-over\npassed own-image\npassed version-change\n");
    let (packaged, built) = ("up verify plan ssh ", "ssh driver-image up verify plan ");
    assert_eq!(commands, [packaged, packaged, built, built, "down "].concat());
}

#[test]
fn a_driver_that_did_not_change_fails_its_stage_and_the_hosts_are_still_cleared() {
    let (verdicts, commands) = run_suite("580.65.06");
    assert!(verdicts.starts_with("passed host-driver\nFAILED hand-over"), "{verdicts}");
    assert!(commands.ends_with("verify diagnose down "), "{commands}");
}
