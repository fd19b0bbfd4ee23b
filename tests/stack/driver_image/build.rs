//! `driver-image build --context`, which runs no engine.

use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::{KERNEL, operated, release, wanted};
use crate::support::tool;

const OWN: &str = "image: r.invalid/gpu/driver";

struct Run {
    directory: TempDir,
    code: i32,
    image: Value,
    stderr: String,
}

fn build(file: Option<&str>, flags: &str) -> Run {
    let directory = TempDir::new().unwrap();
    std::fs::write(directory.path().join("login"), "username=SCC_x\npassword=canary-password\n").unwrap();
    file.iter().for_each(|text| std::fs::write(directory.path().join("sheerleg.yaml"), text).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_sheerleg"));
    command.args(["-o", "json", "driver-image", "build", "--context", "out"]).args(flags.split_whitespace());
    let output = command.current_dir(directory.path()).output().unwrap();
    let image = serde_json::from_slice::<Value>(&output.stdout).unwrap_or_default()["images"][0].clone();
    Run { directory, code: output.status.code().unwrap(), image, stderr: String::from_utf8(output.stderr).unwrap() }
}

#[test]
fn from_a_file_it_builds_what_the_operator_will_ask_for() {
    for driver in [
        "branch: 580",
        "version: 580.95.05",
        "branch: 595, build: precompiled",
        "version: 595.71.05, build: precompiled",
    ] {
        let text =
            operated("sles-15", &format!("{OWN}, {driver}"), "") + "host: {kernel: {version: 6.4.0-150700.53.6}}";
        let run = build(Some(&text), "");
        let asked = wanted(&text).unwrap().reference(&release("sles", "15.7"), KERNEL).unwrap();
        assert_eq!(run.image["image"], asked, "{}", run.stderr);
        assert_eq!(run.directory.path().join("out/precompile").exists(), driver.contains("precompiled"));
    }
}

#[test]
fn flags_come_before_the_file_and_a_difference_is_pointed_out() {
    let run = build(
        Some(&operated("sles-15", &format!("{OWN}, branch: 580"), "")),
        &format!("--driver 595 --kernel {KERNEL}"),
    );
    assert_eq!(run.image["image"], format!("r.invalid/gpu/driver:595-{KERNEL}-sles15.7"));
    assert!(run.stderr.contains("the operator asks for r.invalid/gpu/driver:580-sles15.7"), "{}", run.stderr);
}

#[test]
fn each_service_pack_and_architecture_takes_its_own_base_and_repository() {
    for (flags, base, repository) in [
        ("--service-pack 15.7 --driver 580", "15.7", "sles15/x86_64/D42D0685.pub"),
        ("--service-pack 16.0 --driver 595 --arch arm64", "16.0", "suse16/sbsa/3A8B5622.pub"),
    ] {
        let run = build(None, &format!("--image r.invalid/driver {flags}"));
        assert!(
            run.image["command"].as_str().unwrap().contains(&format!("BASE=registry.suse.com/bci/bci-base:{base} "))
        );
        assert!(std::fs::read_to_string(run.directory.path().join("out/install")).unwrap().contains(repository));
    }
}

#[test]
fn every_engine_gets_credentials_only_as_a_secrets_path_and_the_context_passes_shellcheck() {
    let mirrors = "mirrors: {registries: {registry.suse.com: ['https://m.invalid']}, urls: {'https://a.invalid/': 'https://b.invalid/'}}";
    let text = operated("sles-15", &format!("{OWN}, build: precompiled"), "") + mirrors;
    for engine in ["podman", "buildah", "docker"] {
        let run = build(Some(&text), &format!("--kernel {KERNEL} --credentials login --engine {engine}"));
        let (command, root) = (run.image["command"].as_str().unwrap(), run.directory.path().canonicalize().unwrap());
        assert!(
            command.starts_with(&format!("{engine} build ")) && command.contains("BASE=m.invalid/bci/bci-base:15.7")
        );
        assert!(command.contains(&format!(" --secret=id=SCCcredentials,src={}/login ", root.display())), "{command}");
        let files = Vec::from_iter(std::fs::read_dir(root.join("out")).unwrap().map(|entry| entry.unwrap().path()));
        assert_eq!(files.len(), 4);
        assert!(files.iter().all(|file| !std::fs::read_to_string(file).unwrap().contains("canary")));
        if engine == "docker" {
            let scripts = files.iter().filter(|file| !file.ends_with("Containerfile"));
            let output = tool("shellcheck").arg("--severity=warning").args(scripts).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        }
    }
}

#[test]
fn what_cannot_be_built_is_refused_with_the_flag_that_cures_it() {
    let own = "--image r.invalid/driver --service-pack 15.7";
    let (of_suse, precompiled) =
        (operated("sles-15", "", ""), operated("sles-15", &format!("{OWN}, build: precompiled"), ""));
    for (file, flags, phrase) in [
        (None, "--service-pack 15.7".into(), "give --image"),
        (Some(&of_suse), "--service-pack 15.7".into(), "give --image"),
        (Some(&precompiled), "--service-pack 15.7".into(), "give --kernel"),
        (Some(&precompiled), "--service-pack 16.0".into(), "runs sles-15"),
        (Some(&precompiled), "--pool other".into(), "no pool other"),
        (None, "--image r.invalid/driver".into(), "give --service-pack"),
        (None, "--image r.invalid/driver:1 --service-pack 15.7".into(), "has a tag"),
        (None, "--image r.invalid/Driver --service-pack 15.7".into(), "lower case"),
        (None, format!("{own} --kernel 6.4.0-150600.23.25-default"), "is of SLES 15.6"),
        (None, format!("{own} --kernel 6.4.0-150700.1-a;b"), "`uname -r`"),
        (None, format!("{own} --driver latest"), "not a driver's branch"),
        (None, format!("{own} --driver 550"), "use branch 575"),
        (None, format!("{own} --credentials absent"), "cannot read absent"),
        (None, format!("{own} --base=-x"), "give --base"),
    ] {
        let run = build(file.map(String::as_str), &flags);
        assert!(run.code == 2 && run.stderr.contains(phrase), "{flags}: {}", run.stderr);
        assert!(!run.directory.path().join("out").exists());
    }
}
