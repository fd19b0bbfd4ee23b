//! `action.yml`, and how its scripts come by a binary.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use sheerleg::catalog::sha256;

use super::runner::{Job, manifest, node};
use crate::support::{Run, Sandbox, assert_mentions, checkout, tool};

const HOLODECKS_INPUTS: [&str; 11] = [
    "action",
    "vpc_ids",
    "aws_region",
    "force_cleanup",
    "aws_access_key_id",
    "aws_secret_access_key",
    "aws_ssh_key",
    "vsphere_ssh_key",
    "vsphere_username",
    "vsphere_password",
    "holodeck_config",
];
const TAG: &str = concat!("v", env!("CARGO_PKG_VERSION"));

#[test]
fn actionlint_accepts_a_workflow_with_every_input_of_holodecks() {
    let sandbox = Sandbox::new();
    sandbox.write(".git/HEAD", "");
    sandbox.write("action.yml", include_str!("../../../action.yml"));
    std::os::unix::fs::symlink(checkout().join("action"), sandbox.path("action")).unwrap();
    let lint = |inputs: &[&str]| {
        let with: Vec<String> = inputs.iter().map(|name| format!("{name}: x")).collect();
        let steps = format!(
            "[{{uses: ./, id: it, with: {{{}}}}}, {{run: 'echo ${{{{ steps.it.outputs.host }}}}'}}]",
            with.join(", ")
        );
        sandbox.write(
            ".github/workflows/use.yml",
            &format!("on: push\njobs: {{use: {{runs-on: ubuntu-24.04, steps: {steps}}}}}"),
        );
        Run::of(&mut sandbox.program(tool("actionlint")))
    };
    lint(&HOLODECKS_INPUTS).exits(0);
    assert_mentions(lint(&["no_such_input"]).exits(1).stdout, &["no_such_input"]);
    assert_eq!(manifest()["runs"]["post-if"], "always()");
}

#[test]
fn a_bad_input_fails_the_main_step_and_leaves_the_post_step_nothing() {
    for (input, value, named) in [
        ("holodeck_config", "", "`holodeck_config` is not set"),
        ("holodeck_config", "absent.yaml", "absent.yaml"),
        ("action", "destroy", "create or cleanup"),
        ("ttl", "soon", "soon"),
    ] {
        let sandbox = Sandbox::new();
        let config = "metadata: {name: x}\nspec: {provider: aws, instance: {type: m5.large, region: us-west-2}}";
        let mut job = Job::new(sandbox.path("job"), config);
        job.inputs.insert(input, value.into());
        assert_mentions(Run::of(&mut job.step(sandbox.program(node()), "main")).exits(2).stderr, &[named]);
        assert!(job.read("GITHUB_STATE").is_empty());
        Run::of(&mut job.step(sandbox.program(node()), "post")).exits(0);
    }
}

fn script(sandbox: &Sandbox, name: &str, body: &str) {
    let path = sandbox.write(name, &format!("#!/bin/sh\n{body}\n"));
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}

/// Serves a release as `release.yml` publishes it, and gives the server's URL.
fn serve(archive: Vec<u8>, checksum: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let name = format!("sheerleg-{TAG}-{}-unknown-linux-musl.tar.gz", std::env::consts::ARCH);
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head = BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let head: Vec<String> = head.collect();
            let asks =
                |file: &str| head.contains(&format!("GET /team/sheerleg/releases/download/{TAG}/{file} HTTP/1.1"));
            let (status, body) = match (asks(&name), asks("SHA256SUMS")) {
                (true, _) => (200, archive.clone()),
                (_, true) => (200, format!("{checksum}  {name}\n").into()),
                _ => (404, Vec::new()),
            };
            let head = format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            let _ = client.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    url
}

#[test]
fn a_release_is_downloaded_and_checked_and_any_other_ref_is_built() {
    let sandbox = Sandbox::new();
    script(&sandbox, "sheerleg", r#"echo "released $*""#);
    let tar = Command::new("tar").args(["-cz", "sheerleg"]).current_dir(sandbox.path("")).output().unwrap().stdout;
    let cargo = r#"test -f Cargo.lock && test -z "$INPUT_AWS_SSH_KEY" || exit 1
        until [ "$1" = --root ]; do shift; done
        sed s/released/built/ "$HOME/sheerleg" >"$2/bin/sheerleg" && chmod +x "$2/bin/sheerleg""#;
    script(&sandbox, "programs/cargo", cargo);
    let (good, bad) = (serve(tar.clone(), sha256(&tar)), serve(tar, sha256("other")));
    let main = |name: &str, server: &str, repository: &str, tag: &str| {
        let mut job = Job::new(sandbox.path(name), "");
        job.inputs = [("aws_ssh_key", "secret".into())].into();
        let mut step = job.step(sandbox.program(node()), "main");
        step.env("PATH", format!("{}:/usr/bin:/bin", sandbox.path("programs").display()));
        Run::of(step.envs([
            ("GITHUB_SERVER_URL", server),
            ("GITHUB_ACTION_REPOSITORY", repository),
            ("GITHUB_ACTION_REF", tag),
        ]))
    };
    assert_eq!(main("a", &good, "team/sheerleg", TAG).exits(0).stdout, "released github-action main\n");
    assert_eq!(main("b", &good, "team/sheerleg", "main").exits(0).stdout, "built github-action main\n");
    assert_eq!(main("c", &good, "a/fork", TAG).exits(0).stdout, "built github-action main\n");
    let refused = main("d", &bad, "team/sheerleg", TAG).exits(1);
    assert_mentions(refused.stderr, &["does not have the checksum"]);
    assert_eq!(refused.stdout, "");
}
