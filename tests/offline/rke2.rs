//! What the commands print of an RKE2 cluster.

use crate::support::{Sandbox, assert_mentions};

const NODES: &str = "name: a\nprovider: ssh\nnodes: [{name: s, os: sles-15, hosts: [s.invalid]}]\n";

#[test]
fn no_plan_or_script_shows_a_secret_that_is_passed_through() {
    let settings =
        r#"{agent-token: "it's CANARY", etcd-s3-secret-key: CANARY, datastore-endpoint: "mysql://u:CANARY@db/x"}"#;
    let sandbox =
        Sandbox::with_file(&format!("{NODES}kubernetes: {{distribution: rke2, rke2: {{server: {settings}}}}}"));
    for command in ["plan --offline -o json", "plan --offline --script s-1"] {
        let shown = sandbox.run(command).exits(0).stdout;
        assert!(shown.contains("agent-token: ") && !shown.contains("CANARY"), "{shown}");
    }
    let script = sandbox.run("plan --offline --script s-1").stdout;
    assert!(std::process::Command::new("sh").arg("-n").arg("-c").arg(script).status().unwrap().success());
}

#[test]
fn rke2s_own_chart_may_adopt_the_runtime_class() {
    let sandbox = Sandbox::with_file(&format!("{NODES}gpu: true\nkubernetes: {{distribution: rke2}}"));
    assert_mentions(sandbox.run("plan --offline -o json").exits(0).stdout, &["rke2-runtimeclasses"]);
}
