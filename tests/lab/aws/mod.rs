//! Whole clusters on the provider aws: moto answers the API, and lab hosts stand behind its instances.

mod cloud;

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use cloud::{CALLER, Cloud, REGION, SLOW_TYPE};
use serde_json::Value;

use crate::support::{Cluster, Run, changes, lab, mirrors};

const KUBERNETES: &str = "kubernetes: {version: v1.34.3, cni: bridge}";

fn on_aws(body: &str) -> Cluster {
    Cluster::new(&format!("provider: {{aws: {{allowFrom: {CALLER}}}}}\n{body}"))
}

/// For under an Environment's key `sheerleg`.
fn indented_mirrors() -> String {
    mirrors().lines().map(|line| format!("  {line}\n")).collect()
}

fn up(cloud: &Cloud, cluster: &Cluster) -> Value {
    cloud.run(cluster, &["up", "--yes", "-o", "json"]).succeeded().json()
}

fn outcome<'a>(report: &'a Value, name: &str) -> &'a Value {
    &report["verify"]["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap()["outcome"]
}

fn holodecks_file_ends_verified_and_leaves_nothing(os: &str, user: &str) {
    let (cloud, cluster) = (Cloud::start(), Cluster::new(""));
    let key = cluster.path("key");
    Run::of(lab(&["run", "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f"]).arg(&key)).succeeded();
    cloud.ask(&format!("ec2.import_key_pair(KeyName='team', PublicKeyMaterial=open('{}.pub').read())", key.display()));
    let mirrors = indented_mirrors();
    let file = format!(
        "apiVersion: holodeck.nvidia.com/v1alpha1
kind: Environment
metadata: {{name: {}}}
spec:
  provider: aws
  auth: {{keyName: team, privateKey: {key:?}}}
  instance: {{type: g4dn.xlarge, region: {REGION}, os: {os}, ingressIpRanges: [203.0.113.0/24]}}
  nvidiaDriver: {{install: true}}
  containerRuntime: {{install: true, name: containerd}}
  nvidiaContainerToolkit: {{install: true}}
  kubernetes: {{install: true, installer: kubeadm, version: v1.34.3, kubeConfig: admin}}
sheerleg:
  kubernetes: {{cni: bridge}}
{mirrors}",
        cluster.name
    );
    std::fs::write(cluster.path("sheerleg.yaml"), file).unwrap();
    std::fs::write(cluster.path("admin"), "another cluster's").unwrap();
    let before = cloud.contents();

    let report = up(&cloud, &cluster);
    assert_eq!([&report["nodes"][0]["os"], &report["nodes"][0]["user"]], [os, user]);
    assert_eq!([outcome(&report, "service-dns"), outcome(&report, "gpu")], ["passed"; 2]);
    assert_eq!(report["needsTunnel"], Value::Null);
    let read = |path| std::fs::read_to_string(path).unwrap();
    assert_eq!(read(cluster.path("admin")), read(cluster.state("kubeconfig")));
    assert_eq!(read(cluster.path("admin.old")), "another cluster's");
    assert_eq!(changes(&cloud.run(&cluster, &["plan", "-o", "json"]).succeeded().json()), [""; 0]);

    assert_ne!(cloud.contents(), before);
    std::fs::remove_dir_all(cluster.path("home")).unwrap();
    cloud.run(&cluster, &["down", "--yes"]).succeeded();
    assert_eq!(cloud.contents(), before);
}

#[test]
fn a_holodeck_file_for_rocky_ends_verified_and_down_leaves_the_account_as_it_was() {
    holodecks_file_ends_verified_and_leaves_nothing("rocky-9", "rocky");
}

#[test]
#[ignore = "slow: make test-all"]
fn a_holodeck_file_for_amazon_linux_ends_verified_and_down_leaves_the_account_as_it_was() {
    holodecks_file_ends_verified_and_leaves_nothing("amazon-linux-2023", "ec2-user");
}

#[test]
fn an_instance_is_set_up_while_another_boots_and_a_failure_says_what_is_billed() {
    let cloud = Cloud::start();
    let cluster = on_aws(&format!(
        "nodes: [{{name: slow, os: debian-12, instanceType: {SLOW_TYPE}}}, {{name: quick, os: debian-12}}]
hooks: [{{name: mark, run: 'touch /marked'}}, {{name: break, pools: slow, run: 'exit 7'}}]"
    ));
    let mut command = cloud.reached_by(cluster.command(&["up", "--yes"]));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(progress.any(|line| line.contains("quick-1") && line.contains("mark")));
    cloud.finish_slow_boots();
    let rest = progress.collect::<Vec<_>>().join("\n");

    let run = Run::from(child.wait_with_output().unwrap());
    assert_eq!(run.code, 1, "{rest}");
    assert!(rest.contains("slow-1: cannot run hook break"), "{rest}");
    let (summary, billed) = run.stdout.split_once("billed until").unwrap();
    assert!(summary.contains("1 of 2 nodes done; not done: slow-1"), "{summary}");
    assert!(billed.contains(SLOW_TYPE) && billed.contains("m5.xlarge"), "{billed}");
}

#[test]
#[ignore = "slow: make test-all"]
fn three_control_planes_form_behind_the_providers_load_balancer() {
    let cloud = Cloud::start();
    let cluster = on_aws(&format!("nodes: [{{name: cp, count: 3, os: debian-12}}]\n{KUBERNETES}"));
    let before = cloud.contents();
    assert_eq!(outcome(&up(&cloud, &cluster), "nodes"), "passed");
    assert_eq!(changes(&cloud.run(&cluster, &["plan", "-o", "json"]).succeeded().json()), [""; 0]);
    let name = cloud.ask("print(elb.describe_load_balancers()['LoadBalancers'][0]['DNSName'].lower())");
    let admin = cloud.run(&cluster, &["ssh", "cp-3", "--", "sudo grep server: /etc/kubernetes/admin.conf"]);
    assert!(admin.succeeded().stdout.contains(&name));
    cloud.run(&cluster, &["down", "--yes"]).succeeded();
    assert_eq!(cloud.contents(), before);
}

#[test]
#[ignore = "slow: make test-all"]
fn the_end_to_end_suite_passes_for_each_os_and_runtime() {
    let (cloud, scratch) = (Cloud::start(), Cluster::new(""));
    std::fs::write(scratch.path("settings.yaml"), mirrors()).unwrap();
    let before = cloud.contents();
    let mut suite = cloud.reached_by(lab(&["run", concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/e2e-aws")]));
    suite.env("SHEERLEG", env!("CARGO_BIN_EXE_sheerleg")).env("SHEERLEG_HOME", scratch.path("home"));
    suite.env("E2E_SETTINGS", scratch.path("settings.yaml")).env("E2E_RESULTS", scratch.path("results"));
    // The lab runs no Kubernetes on Docker or on its stand-in for CRI-O.
    let run = Run::of(suite.env("E2E_KUBERNETES", "")).succeeded();
    assert_eq!(run.stdout.lines().filter(|line| line.starts_with("passed ")).count(), 9, "{}", run.stdout);
    assert_eq!(cloud.contents(), before);
}

#[test]
#[ignore = "slow: make test-all"]
fn holodecks_verbs_make_a_machine_then_set_it_up_and_delete_it() {
    let (cloud, cluster) = (Cloud::start(), Cluster::new(""));
    let name = cluster.name.as_str();
    let mirrors = indented_mirrors();
    let file = format!(
        "apiVersion: holodeck.nvidia.com/v1alpha1\nkind: Environment\nmetadata: {{name: {name}}}
spec:
  provider: aws
  instance: {{type: m5.large, region: {REGION}, os: rocky-9}}
  containerRuntime: {{install: true, name: containerd}}
sheerleg:\n{mirrors}"
    );
    std::fs::write(cluster.path("env.yaml"), file).unwrap();
    let before = cloud.contents();
    let holodeck = |line: &str| {
        let words: Vec<&str> = line.split(' ').collect();
        Run::of(cloud.reached_by(cluster.command(&words)).env("HOME", cluster.path("user")))
    };

    holodeck("create -f env.yaml").succeeded();
    assert_eq!(holodeck(&format!("ssh {name} -- test -e /usr/bin/containerd")).code, 1);
    holodeck("create -f env.yaml --provision").succeeded();
    holodeck(&format!("ssh {name} -- test -e /usr/bin/containerd")).succeeded();
    holodeck(&format!("update {name} -l team=ml")).succeeded();
    let tagged = "print(len(ec2.describe_instances(Filters=[{'Name': 'tag:team', 'Values': ['ml']}])['Reservations']))";
    assert_eq!(cloud.ask(tagged), "1");
    holodeck(&format!("delete {name}")).succeeded();
    assert_eq!(cloud.contents(), before);
}
