//! The user's scripts on real hosts.

mod holodeck;

use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Cluster, Hosts, Run, in_lab, pool};

const HOSTILE: &str = "it's \"$(touch /var/tmp/ran)\" `touch /var/tmp/ran`\n-n * \\ %s $HOME";
const URL: &str = "https://hooks.example.com/trace.sh";

/// One host on the ssh provider, whose hooks leave their trace in `/var/tmp/trace`.
struct Site {
    cluster: Cluster,
    hosts: Hosts,
}

impl Site {
    fn new(os: &str) -> Self {
        let hosts = Hosts::new(&pool("host", os, ""));
        Self { cluster: hosts.cluster(""), hosts }
    }

    fn write(&self, hooks: &Value) {
        let (access, address) = (self.hosts.access(""), self.hosts.address("host-1"));
        self.cluster.write(&format!("{access}nodes: [{{name: web, hosts: [{address}]}}]\nhooks: {hooks}"));
    }

    #[track_caller]
    fn sh(&self, line: &str) -> String {
        self.hosts.sh("host-1", line)
    }

    /// What has run since it was last asked.
    fn trace(&self) -> String {
        self.sh("touch /var/tmp/trace; cat /var/tmp/trace; rm /var/tmp/trace").replace('\n', ", ")
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.cluster.state("logs/web-1.log")).unwrap()
    }
}

fn traced(name: &str, mut more: Value) -> Value {
    more["name"] = name.into();
    more["run"] = format!("echo {name} >>/var/tmp/trace\n{}", more["run"].as_str().unwrap_or_default()).into();
    more
}

fn checksum_of_url() -> String {
    in_lab(&["sh", "-c", "curl -fsSk https://198.18.0.1/hooks.example.com/trace.sh | sha256sum"])[..64].into()
}

#[test]
fn a_hook_runs_again_only_when_it_changed_or_its_test_fails() {
    let site = Site::new("rocky-9");
    // To remove this is a step that the first plan cannot have.
    let stray = "echo '# Written by sheerleg' >/etc/yum.repos.d/sheerleg-stray.repo";
    let mut hooks = json!([
        traced("last", json!({"env": {"WORD": "one"}})),
        traced("guarded", json!({"when": "post-toolkit", "run": "touch /made", "unless": "test -e /made"})),
        traced("needless", json!({"when": "post-runtime", "unless": "test \"$SHEERLEG_NODE\" = web-1"})),
        traced("first", json!({"when": "pre-install", "run": stray})),
    ]);
    site.write(&hooks);
    assert!(site.cluster.changes().contains(&"web-1 hooks/first".into()));
    assert_eq!(
        site.sh("ls -d /var/lib/sheerleg/hooks /run/sheerleg-hook* 2>/dev/null || true"),
        "",
        "a plan is harmless"
    );
    site.cluster.up();
    assert_eq!(site.trace(), "first, guarded, last");
    assert_eq!(site.cluster.up()["changes"], 0);

    site.sh("rm /made");
    hooks[0]["env"]["WORD"] = "two".into();
    hooks[2]["run"] = "echo edited >>/var/tmp/trace".into();
    site.write(&hooks);
    let plan = site.cluster.run(&["plan"]).succeeded().stdout;
    for line in ["last (its env changed)", "guarded (its test fails)", "needless (its script changed)", "+echo edited"]
    {
        assert!(plan.contains(line), "`{line}` is not in:\n{plan}");
    }
    site.cluster.up();
    assert_eq!(site.trace(), "edited, guarded, last");
    assert_eq!(site.sh("stat -c %a%U /var/lib/sheerleg/hooks/* | sort -u"), "600root");

    site.cluster.run(&["down", "--yes"]).succeeded();
    site.cluster.up();
    assert_eq!(site.trace(), "first, last", "a new cluster runs its hooks");
}

#[test]
fn scripts_of_every_kind_run_as_root_where_nothing_may_be_executed() {
    let site = Site::new("rocky-9");
    site.sh("for place in /tmp /run /var; do mount -o remount,bind,noexec $place; done; rm -f /usr/bin/tar");
    let file = HOSTILE.replace('/', "_");
    std::fs::write(
        site.cluster.path(&file),
        "\u{feff}#!/usr/bin/awk -f\r\nBEGIN { print \"awk\" >>\"/var/tmp/trace\" }\r\n",
    )
    .unwrap();
    let inline = format!(
        "cat >/var/tmp/text <<'END'\n{HOSTILE}\nEND\nprintf %s \"$TEXT\" >/var/tmp/env\n\
        echo \"$(id -un) $HOME $SHEERLEG_CLUSTER $SHEERLEG_NODE $SHEERLEG_ROLE ${{KUBECONFIG:-none}}\" >>/var/tmp/trace"
    );
    let unless = format!("test \"$TEXT\" = {} && test -e /var/tmp/env", sheerleg::host::quote(HOSTILE));
    let mut hooks = json!([
        {"name": "url", "when": "pre-install", "url": URL, "sha256": checksum_of_url()},
        {"name": "file", "file": file},
        {"name": "inline", "run": inline, "env": {"TEXT": HOSTILE}, "unless": unless},
        {"name": "path", "run": "echo $PATH >>/var/tmp/trace", "env": {"PATH": "/nowhere"}},
    ]);
    site.write(&hooks);
    assert!(!site.cluster.up().to_string().contains("base/tools"), "no package comes before a pre-install hook");
    let name = &site.cluster.name;
    assert_eq!(site.trace(), format!("downloaded by bash, awk, root /root {name} web-1 control-plane none, /nowhere"));
    assert_eq!(site.sh("cat /var/tmp/text /var/tmp/env; test ! -e /var/tmp/ran"), format!("{HOSTILE}\n{HOSTILE}"));
    assert_eq!(site.cluster.changes(), [""; 0]);

    hooks[0]["sha256"] = "0".repeat(64).into();
    site.write(&hooks);
    site.cluster.run(&["up"]).failed(1, &["web-1: cannot download", "the SHA-256 of"]);
    hooks[0]["continueOnError"] = true.into();
    site.write(&hooks);
    assert!(site.cluster.run(&["up"]).succeeded().stderr.contains("its script is not on the node"));
    assert_eq!(site.trace(), "", "neither the wrong script nor the old one ran");
}

#[test]
fn a_login_hook_has_the_users_home_groups_and_shell_and_no_secret_in_an_argument() {
    let site = Site::new("rocky-9");
    site.sh("install -m 666 /dev/null /var/tmp/trace");
    let run = "[[ $WORD = c?nary-word ]]; ! grep -qs 'c[a]nary' /proc/[0-9]*/cmdline || exit 9\n\
               echo said >/dev/stderr; touch made; id -nG | grep -qw crew\n\
               echo \"$(id -un) $USER $HOME $PWD ${SUDO_USER:-none}\" >>/var/tmp/trace";
    let mut hooks = json!([
        {"name": "group", "run": "groupadd crew; gpasswd --add \"$SHEERLEG_USER\" crew"},
        {"name": "mine", "runAs": "login", "run": run, "env": {"WORD": "canary-word"}, "unless": "test -O made"},
        {"name": "plain", "run": "id -un >>/var/tmp/who"},
    ]);
    site.write(&hooks);
    site.cluster.up();
    assert_eq!(site.trace(), "sheerleg sheerleg /home/sheerleg /home/sheerleg none");
    assert_eq!(site.cluster.changes(), [""; 0]);

    hooks[2]["runAs"] = "login".into();
    site.write(&hooks);
    assert!(site.cluster.run(&["plan"]).succeeded().stdout.contains("plain (its runAs changed)"));
    site.cluster.run(&["up"]).failed(1, &["cannot run hook plain", "Permission denied"]);
}

#[test]
fn a_failed_hook_stops_its_node_unless_told_otherwise_and_is_tried_again() {
    let site = Site::new("debian-12");
    // What it prints would have one of sheerleg's own steps retried.
    let flaky =
        json!({"run": "touch /half; echo connection timed out; test -e /mended; true", "unless": "test -e /half"});
    let url = json!({"name": "url", "url": URL, "sha256": checksum_of_url()});
    let mut hooks = json!([traced("flaky", flaky), traced("next", json!({})), url]);
    site.write(&hooks);
    site.cluster.run(&["up"]).failed(1, &["web-1: cannot run hook flaky", "| connection timed out", "status 1"]);
    assert_eq!(site.trace(), "flaky");

    hooks[0]["continueOnError"] = true.into();
    site.write(&hooks);
    assert!(site.cluster.run(&["up"]).succeeded().stderr.contains("warning: web-1: cannot run hook flaky"));
    assert_eq!(site.trace(), "flaky, next, downloaded by bash");
    site.sh("touch /mended");
    site.cluster.up();
    assert_eq!(site.trace(), "flaky");
    assert_eq!(site.cluster.changes(), [""; 0]);
}

#[test]
fn a_timeout_ends_a_hooks_children_and_a_daemon_holds_up_nothing() {
    let site = Site::new("debian-12");
    let stubborn = "(trap '' TERM; exec sleep 1001) &\ntimeout 1002 sleep 1002 &\necho waiting; sleep 1003";
    site.write(&json!([{"name": "daemon", "run": "sleep 1000 &"}, {"name": "slow", "run": stubborn, "timeout": 2}]));
    site.cluster.run(&["up"]).failed(1, &["cannot run hook slow", "| waiting", "stopped at its limit of 2 s"]);
    let sleepers =
        "flock -n /run/sheerleg/lock true; cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' '\\n' | grep -x '100[0-9]'";
    assert_eq!(site.sh(sleepers), "1000");
}

#[test]
fn a_hooks_env_is_in_no_argument_plan_log_error_or_file() {
    let site = Site::new("debian-12");
    std::fs::write(site.cluster.path("secret"), "canary-line-1\ncanary-line-2\n").unwrap();
    let run = "#!/bin/bash -x\nenv | grep -e ^A= -e ^B=; : \"$A\"; echo \"$C\"; echo \"$B\" | base64\n\
               ! grep -qs 'c[a]nary' /proc/[0-9]*/cmdline || exit 9\nexit 3";
    let env = json!({"A": "canary's literal", "B": {"env": "FROM_ENV"}, "C": {"file": "secret"}});
    site.write(&json!([traced("before", json!({})), {"name": "talks", "run": run, "env": env}]));
    site.cluster.run(&["up"]).failed(2, &["$FROM_ENV", "is not set"]);
    assert_eq!(site.sh("ls -d /etc/sheerleg /var/tmp/trace 2>/dev/null || true"), "", "nothing was changed");

    let with_secret = |arguments: &[&str]| Run::of(site.cluster.command(arguments).env("FROM_ENV", "canary-env"));
    let runs = [
        with_secret(&["up", "-o", "json"]).failed(1, &["| + : '********'", "status 3"]),
        with_secret(&["plan", "-o", "json"]).succeeded(),
        with_secret(&["check", "-o", "json"]).succeeded(),
    ];
    let shown = runs.map(|run| run.stdout + &run.stderr).concat() + &site.log();
    assert!(shown.contains("B=********") && !shown.contains("canary") && !shown.contains("Y2FuYXJ5"), "{shown}");
    assert_eq!(site.sh("grep -rlsa -D skip 'c[a]nary' /run /tmp /var /etc /root /home || true"), "");
}

#[test]
fn a_connection_that_drops_under_a_long_silent_command_neither_ends_it_nor_repeats_it() {
    let site = Site::new("rocky-9");
    let run = "until [ -e /go-on ]; do sleep 0.1; done; echo ended >>/var/tmp/trace";
    site.write(&json!([traced("began", json!({"run": run, "timeout": "3m"}))]));
    let up = site.cluster.command(&["up"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // The sessions above the process that waits for the job, and not the listener.
    let cut = r#"timeout 120 sh -c 'until [ -e /var/tmp/trace ]; do sleep 0.1; done'
        parent() { sed -n 's/^PPid:\t//p' "/proc/$1/status"; }
        process=$(grep -lsx flock /proc/[0-9]*/comm | cut -d / -f 3) sessions=
        while [ "$(parent "$process")" != 1 ]; do
          if grep -q ^sshd "/proc/$process/comm"; then sessions="$sessions $process"; fi
          process=$(parent "$process")
        done
        kill -9 $sessions || true # The second may have ended with the first.
        timeout 120 sh -c 'until [ "$(grep -lsx flock /proc/[0-9]*/comm | wc -l)" -ge 2 ]; do sleep 0.1; done'
        touch /go-on"#;
    site.sh(cut);
    Run::from(up.wait_with_output().unwrap()).succeeded();
    assert!(site.log().contains("connection lost"));
    assert_eq!(site.trace(), "began, ended");
}

#[test]
#[ignore = "slow: make test-all"]
fn a_hook_that_takes_its_node_down_is_not_run_again_when_the_node_is_back() {
    let site = Site::new("debian-12");
    site.write(&json!([traced("down", json!({"run": "systemctl poweroff; sleep 100"}))]));
    let mut up = site.cluster.command(&["up"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let machine =
        || site.hosts.machines.run(&["status", "-o", "json"]).succeeded().json()["nodes"][0]["machine"].take();
    while up.try_wait().unwrap().is_none() {
        if machine() == "stopped" {
            // This `up` refuses a host that another cluster has claimed, but starts it first.
            eprintln!("{}", site.hosts.machines.run(&["up"]).stderr);
        }
    }
    Run::from(up.wait_with_output().unwrap()).failed(1, &["cannot run hook down", "the node went down"]);
    assert_eq!(site.trace(), "down");
}

#[test]
fn the_offline_script_runs_hooks_too() {
    let site = Site::new("debian-12");
    let hooks = json!([
        traced("fails", json!({"run": "false", "continueOnError": true})),
        traced("reads", json!({"run": "echo $WORD >>/var/tmp/trace", "env": {"WORD": {"env": "SHEERLEG_UNSET"}}})),
    ]);
    site.cluster.write(&format!(
        "provider: ssh\nnodes: [{{name: web, os: debian-12, hosts: [web.invalid]}}]\nmirrors: {{}}\nhooks: {hooks}"
    ));
    let script = site.cluster.run(&["plan", "--offline", "--script", "web-1"]).succeeded().stdout;
    let run = format!("WORD=exported sh -c {}", sheerleg::host::quote(&script));
    site.sh(&run);
    assert_eq!(site.trace(), "fails, reads, exported");
    site.sh(&run);
    assert_eq!(site.trace(), "fails");
}
