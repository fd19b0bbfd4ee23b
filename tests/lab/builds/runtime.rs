//! A runtime from source.

use serde_json::json;

use super::sources::{Server, add_go, builds};
use crate::support::{Cluster, changes, mirrors, pool};

const NODE: &str = "node-1";
const NOTHING: [&str; 0] = [];

fn machine() -> (Cluster, String) {
    let nodes = format!("nodes:\n{}", pool("node", "debian-12", ""));
    let cluster = Cluster::new(&nodes);
    cluster.up();
    (cluster, nodes)
}

/// The commit that the unit's daemon was built from. Empty for the package's.
fn running(cluster: &Cluster, unit: &str) -> String {
    let environment = format!("/proc/$(systemctl show -p MainPID --value {unit})/environ");
    cluster.sh(
        NODE,
        &format!("tr '\\0' '\\n' <{environment} >/tmp/environment; sed -n 's/^BUILT_FROM=//p' /tmp/environment"),
    )
}

#[test]
#[ignore = "slow: make test-all"]
fn containerd_is_built_from_a_tag_a_commit_and_a_moving_branch_and_gives_way_to_its_package() {
    let (cluster, nodes) = machine();
    let server = Server::start(&cluster, NODE);
    let repository = format!("{}/containerd", server.url);
    let ask = |git: &str| cluster.write(&format!("{nodes}runtime: {{git: {{{git}}}}}"));
    let first = server.commit("containerd", "first");

    // A host without Go is sent the pinned one, and takes nothing else for it.
    let wrong_go =
        format!("  urls:\n    https://dl.google.com/go/: '{}/go.tar?'\n", super::sources::site("build-tools"));
    let runtime = format!("runtime: {{git: {{repo: '{repository}', ref: first}}}}");
    cluster.write(&format!("{nodes}{runtime}\n{}", mirrors().replace("  urls:\n", &wrong_go)));
    cluster.run(&["up"]).failed(1, &["go1.", "SHA-256"]);
    add_go(&cluster, NODE);

    // Upstream's repository, through a mirror.
    let upstream = format!("  urls:\n    https://github.com/containerd/containerd.git: '{repository}'\n");
    cluster.write(&format!("{nodes}runtime: {{git: {{ref: first}}}}\n{}", mirrors().replace("  urls:\n", &upstream)));
    cluster.up();
    assert_eq!(running(&cluster, "containerd"), first);
    let record = json!({"name": "containerd", "repository": repository, "revision": "first", "commit": first});
    assert_eq!(builds(&cluster), [json!([record])]);
    assert!(cluster.run(&["status"]).succeeded().stdout.contains(&first[..7]));

    ask(&format!("repo: '{repository}', ref: nowhere"));
    cluster.run(&["up"]).failed(1, &["has no branch, tag or commit nowhere"]);
    assert_eq!(builds(&cluster)[0][0]["commit"], first, "what runs is still on record");

    ask(&format!("repo: '{repository}', branch: main"));
    cluster.up();
    assert_eq!(running(&cluster, "containerd"), server.commit("containerd", "main"));
    let start = || cluster.sh(NODE, "systemctl show -p InvocationID containerd");
    let before = start();
    assert_eq!(changes(&cluster.up()), NOTHING);
    assert_eq!(start(), before);

    let head = server.move_branch("containerd");
    assert_eq!(changes(&cluster.up()), ["node-1 runtime/build"]);
    assert_eq!(running(&cluster, "containerd"), head);

    ask(&format!("repo: '{}/plain/containerd', ref: '{}'", server.url, &first[..10]));
    cluster.up();
    assert_eq!(running(&cluster, "containerd"), first);

    cluster.write(&format!("{nodes}runtime: containerd"));
    cluster.up();
    assert_eq!(running(&cluster, "containerd"), "");
    assert_eq!(builds(&cluster), [json!([])]);
    assert_eq!(
        cluster.sh(
            NODE,
            "find /usr/local/bin /etc/systemd/system/containerd.service.d -name 'c*' -type f -o -name 'zz-*'"
        ),
        ""
    );
    assert_eq!(cluster.changes(), NOTHING);
}

#[test]
#[ignore = "slow: make test-all"]
fn docker_and_crio_run_their_builds_with_their_packages_arguments() {
    let (cluster, nodes) = machine();
    let server = Server::start(&cluster, NODE);
    add_go(&cluster, NODE);
    for (runtime, project) in [("docker", "moby"), ("crio", "cri-o")] {
        let commit = server.commit(project, "first");
        let git = format!("{{repo: '{}/{project}', ref: '{commit}'}}", server.url);
        cluster.write(&format!("{nodes}runtime: {{name: {runtime}, git: {git}}}"));
        cluster.up();
        assert_eq!(running(&cluster, runtime), commit);
        assert_eq!(cluster.changes(), NOTHING);
        assert_eq!(builds(&cluster)[0].as_array().unwrap().len(), 1, "the other runtime's build is gone");
        if runtime == "docker" {
            assert!(cluster.sh(NODE, "systemctl show -p ExecStart docker").contains("/usr/local/bin/dockerd -H fd://"));
        }
    }
}
