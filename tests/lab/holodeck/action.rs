use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::runner::{Job, node};
use super::{HOST, environment, host, public_dns_name};
use crate::support::{Hosts, Run, in_lab, lab};
use crate::tools::tool;

/// The file names a key that is not there, as Holodeck's users' files do.
fn job(hosts: &Hosts, name: &str, spec: &str, native: &str) -> Job {
    let mut job = Job::new(hosts.machines.path(name), &environment(hosts, "/home/runner/.cache/key", spec, native));
    let key = fs::read_to_string(hosts.machines.state("id_ed25519")).unwrap();
    job.inputs.insert("aws_ssh_key", key.trim().into());
    job
}

fn step(job: &Job, step: &str) -> Command {
    job.step(lab(&["run", node().to_str().unwrap()]), step)
}

#[test]
#[ignore = "slow: make test-all"]
fn the_action_leaves_holodecks_files_and_tears_down_without_the_workspace_or_the_state() {
    let hosts = host();
    let kubernetes = "kubernetes: {install: true, version: v1.34.3, kubeConfig: /proc/nowhere}";
    let job = job(&hosts, "job", kubernetes, "kubernetes: {cni: bridge}");
    Run::of(&mut step(&job, "main")).succeeded();
    let (outputs, kubeconfig) = (job.read("GITHUB_OUTPUT"), job.path("workspace/kubeconfig"));
    assert!(outputs["name"].starts_with("ci2-01234567-"), "{outputs:?}");
    assert_eq!([&outputs["host"], &outputs["user"]], [hosts.address(HOST), "sheerleg"]);
    assert_eq!(public_dns_name(&job.path("workspace/.cache/holodeck.yaml")), hosts.address(HOST));
    assert_eq!(fs::metadata(&kubeconfig).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(outputs["kubeconfig"], kubeconfig.to_str().unwrap());
    let kubectl = tool("kubectl");
    let nodes = in_lab(&[kubectl.to_str().unwrap(), "--kubeconfig", &outputs["kubeconfig"], "get", "nodes"]);
    assert!(nodes.contains(" Ready"), "{nodes}");
    assert!(!job.reveals(job.inputs["aws_ssh_key"].lines().nth(3).unwrap()));

    let later = |arguments: &[&str]| {
        let mut command = lab(&["run", env!("CARGO_BIN_EXE_sheerleg")]);
        Run::of(command.args(arguments).envs(job.read("GITHUB_ENV")).current_dir(job.path("workspace"))).succeeded()
    };
    let health = later(&["status", &outputs["name"], "--live", "-o", "json"]).json()["liveHealth"].take();
    assert_eq!([&health["apiServerStatus"], &health["nodes"][0]["version"]], ["Running", "v1.34.3"]);
    let file = fs::read_to_string(job.path("workspace/env.yaml")).unwrap();
    let file = file.replace("/home/runner/.cache/key", &outputs["ssh_key"]).replace("/proc/nowhere", "kubeconfig");
    fs::write(job.path("workspace/env.yaml"), file).unwrap();
    let cache = job.read("GITHUB_ENV")["SHEERLEG_HOME"].clone();
    later(&["create", "-f", "env.yaml", "--name", &outputs["name"], "-p", "-k", "copy", "-c", &cache]);
    assert_eq!(fs::read(job.path("workspace/copy")).unwrap(), fs::read(&kubeconfig).unwrap());

    ["workspace", "temp"].iter().for_each(|name| fs::remove_dir_all(job.path(name)).unwrap());
    Run::of(&mut step(&job, "post")).succeeded();
    hosts.sh(HOST, "test ! -e /etc/sheerleg && test ! -e /etc/kubernetes/admin.conf");
    assert!(!fs::exists(&outputs["ssh_key"]).unwrap());
}

#[test]
fn the_post_step_tears_down_after_a_failed_and_after_a_cancelled_main_step() {
    let hosts = host();
    let mut failing = job(&hosts, "failing", "customTemplates: [{name: breaks, inline: exit 3}]", "");
    let key = failing.inputs.remove("aws_ssh_key").unwrap();
    fs::write(failing.path("workspace/holodeck_ssh_key"), &key).unwrap();
    Run::of(&mut step(&failing, "main")).failed(1, &["breaks"]);
    hosts.sh(HOST, "test -e /etc/sheerleg");
    assert!(!failing.reveals(key.lines().nth(3).unwrap()));
    let cache_file = failing.path("workspace/.cache/holodeck.yaml");
    assert_eq!(public_dns_name(&cache_file), hosts.address(HOST));
    Run::of(&mut step(&failing, "post")).succeeded();
    hosts.sh(HOST, "test ! -e /etc/sheerleg");
    assert!(!cache_file.exists());

    let waits =
        "customTemplates: [{name: waits, inline: 'touch /tmp/begun; while [ -e /tmp/begun ]; do sleep 1; done'}]";
    let cancelled = job(&hosts, "cancelled", waits, "");
    let main = step(&cancelled, "main").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(180);
    while hosts.sh(HOST, "ls /tmp").lines().all(|name| name != "begun") {
        assert!(Instant::now() < deadline, "the hook did not begin");
        std::thread::sleep(Duration::from_millis(300));
    }
    Run::of(Command::new("sh").args(["-c", "kill -INT $0", &main.id().to_string()])).succeeded();
    Run::from(main.wait_with_output().unwrap()).failed(130, &["interrupted"]);
    hosts.sh(HOST, "rm /tmp/begun");
    assert_ne!(cancelled.read("GITHUB_STATE")["name"], failing.read("GITHUB_STATE")["name"]);
    Run::of(&mut step(&cancelled, "post")).succeeded();
    hosts.sh(HOST, "test ! -e /etc/sheerleg");
}
