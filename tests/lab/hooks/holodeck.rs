//! A Holodeck file on a real host: its bastion, its agent and its templates.

use crate::support::{Cluster, Hosts, Run, lab, mirrors, pool};

#[test]
fn a_bastion_with_its_own_key_and_an_agent_reach_the_host_and_templates_run_as_the_user() {
    let hosts = Hosts::new(&pool("host", "debian-12", ""));
    let cluster = Cluster::new("");
    let [gate, idle] = ["gate-key", "idle-key"].map(|name| {
        Run::of(lab(&["run", "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f"]).arg(cluster.path(name))).succeeded();
        cluster.path(name)
    });
    // The bastion's user takes the bastion's key alone, and the host's user takes only the one in the agent.
    let public = std::fs::read_to_string(gate.with_extension("pub")).unwrap();
    let add_user = "useradd -m -p '*' gate; mkdir ~gate/.ssh";
    hosts.sh("host-1", &format!("{add_user}; echo '{}' >~gate/.ssh/authorized_keys", public.trim()));
    let (name, address) = (cluster.name.to_uppercase(), hosts.address("host-1"));
    let file = format!(
        r#"apiVersion: holodeck.nvidia.com/v1alpha1
kind: Environment
metadata: {{name: {name}}}
spec:
  provider: ssh
  auth:
    username: sheerleg
    privateKey: {idle:?}
    sshConfig:
      bastion: {{host: "{address}:22", username: gate, privateKey: gate-key}}
      useAgent: true
      connectTimeout: 30s
      keepaliveInterval: 1m
  instance: {{hostUrl: 127.0.0.1}}
  customTemplates:
  - name: May fail
    continueOnError: true
    inline: "false; echo went on >>trace"
  - name: Uses bash
    env: {{WORD: 1.10}}
    inline: |
      #!/bin/sh
      [[ $WORD ]] && echo "$(whoami) $WORD $(sudo whoami)" >>trace
sheerleg:
  ssh: {{config: /dev/null, knownHosts: known_hosts}}
"#
    );
    let up = |file: &str, socket: &str| {
        std::fs::write(cluster.path("sheerleg.yaml"), file).unwrap();
        let with_agent = r#"ssh-add -q "$1" && "$2" up"#;
        let mut up = lab(&["run", "ssh-agent", "-a"]);
        up.arg(cluster.path(socket)).args(["sh", "-c", with_agent, "sh"]).arg(hosts.machines.state("id_ed25519"));
        up.arg(env!("CARGO_BIN_EXE_sheerleg")).current_dir(cluster.path("")).env("SHEERLEG_HOME", cluster.path("home"));
        Run::of(&mut up)
    };
    up(&file.replace("useAgent: true", ""), "unasked").failed(1, &["cannot log in"]);
    up(&file, "usual").succeeded();
    up(&file.replace("useAgent: true", "useAgent: true\n      agentSocket: named"), "named").succeeded();
    assert_eq!(hosts.sh("host-1", "cat ~sheerleg/trace"), "went on\nsheerleg 1.10 root");
}

#[test]
#[ignore = "slow: make test-all"]
fn the_login_user_runs_kubectl_without_sudo() {
    let hosts = Hosts::new(&pool("host", "rocky-9", ""));
    let cluster = Cluster::new("");
    let (name, address, key) = (&cluster.name, hosts.address("host-1"), hosts.machines.state("id_ed25519"));
    let mirrors: String = mirrors().lines().map(|line| format!("  {line}\n")).collect();
    let file = format!(
        "kind: Environment
metadata: {{name: {name}}}
spec:
  provider: ssh
  auth: {{username: sheerleg, privateKey: {key:?}}}
  instance: {{hostUrl: {address}}}
  kubernetes: {{install: true, version: v1.34.3}}
  customTemplates: [{{name: looks, phase: post-kubernetes, inline: kubectl get nodes}}]
sheerleg:
  ssh: {{config: /dev/null, knownHosts: known_hosts}}
  kubernetes: {{cni: bridge}}
{mirrors}"
    );
    std::fs::write(cluster.path("sheerleg.yaml"), file).unwrap();
    cluster.up();
    let line = "kubectl get nodes -o name -l nvidia.com/holodeck.managed=true";
    assert_eq!(cluster.run(&["ssh", "node-1", "--", line]).succeeded().stdout, "node/node-1\n");
    assert_eq!(cluster.changes(), [""; 0]);
}
