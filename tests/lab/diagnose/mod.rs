//! `diagnose`, on clusters that are whole, half-built, locked and out of reach.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Cluster, Hosts, Run, pool};

struct Diagnosed {
    document: Value,
    files: BTreeMap<String, String>,
}

impl Diagnosed {
    fn of(cluster: &Cluster, run: Run) -> Self {
        let document = run.succeeded().json();
        let archive = std::fs::File::open(cluster.path(document["archive"].as_str().unwrap())).unwrap();
        assert_eq!(archive.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        let mut files = BTreeMap::new();
        for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive)).entries().unwrap() {
            let (mut entry, mut text) = (entry.unwrap(), String::new());
            entry.read_to_string(&mut text).unwrap();
            let name = entry.path().unwrap().to_str().unwrap().split_once('/').unwrap().1.to_owned();
            assert!(!files.is_empty() || name == "summary.txt", "the summary is on top");
            files.insert(name, text);
        }
        Self { document, files }
    }

    #[track_caller]
    fn assert_cause(&self, node: Option<&str>, what: &str, evidence: &str) {
        let is_it = |cause: &Value| {
            cause["node"].as_str() == node && cause["what"] == what && cause["evidence"].to_string().contains(evidence)
        };
        assert!(self.document["causes"].as_array().unwrap().iter().any(is_it), "{:#}", self.document);
    }

    #[track_caller]
    fn assert_holds(&self, file: &str, text: &str) {
        let found = self.files.get(file).unwrap_or_else(|| panic!("{file} is not among {:?}", self.files.keys()));
        assert!(found.contains(text), "`{text}` is not in {file}:\n{found}");
    }
}

#[test]
fn a_half_built_locked_and_partly_dead_cluster_is_diagnosed_and_not_changed() {
    let hosts = Hosts::new(&pool("host", "debian-12", ""));
    let address = hosts.address("host-1");
    let run = "echo the disk is not there\n[ -e /second-try ] || exit 4\ntouch /waiting\nuntil [ -e /go-on ]; do sleep 0.1; done";
    let hooks = json!([{"name": "disk", "run": run, "timeout": "3m"}]);
    let cluster = hosts.cluster(&format!("nodes: [{{name: web, hosts: [{address}, '{address}:2']}}]\nhooks: {hooks}"));
    let diagnose = || Diagnosed::of(&cluster, cluster.run(&["diagnose", "-o", "json"]));
    diagnose().assert_cause(Some("web-2"), "the node does not answer", "unreachable");
    assert!(!cluster.state("").exists());
    cluster.run(&["diagnose", "--to", "missing/"]).failed(2, &["cannot write missing/", "check the path"]);
    std::os::unix::fs::symlink("sheerleg.yaml", cluster.path("link")).unwrap();
    cluster.run(&["diagnose", "--to", "link"]).failed(2, &["not a regular file"]);

    cluster.run(&["up"]).failed(1, &["status 4"]);
    hosts.sh(
        "host-1",
        "mkdir -p /var/lib/kubelet /var/lib/dkms/nvidia/580.65.06/build /var/log/audit
         mount -t tmpfs -o size=64k small /var/lib/kubelet; head -c 65536 /dev/zero >/var/lib/kubelet/full
         echo 'nv.c:1:2: error: too few arguments' >/var/lib/dkms/nvidia/580.65.06/build/make.log
         echo 'type=AVC msg=audit(1.2:3): avc:  denied  { read } for comm=\"pod\" permissive=0' >/var/log/audit/audit.log
         touch /var/tmp/before",
    );
    let state = || ["state.json", "logs/web-1.log"].map(|name| std::fs::read(cluster.state(name)).unwrap());
    let (before, found) = (state(), diagnose());
    found.assert_cause(Some("web-1"), "a step of `up` failed", "the disk is not there");
    found.assert_cause(Some("web-1"), "a disk is full", "/var/lib/kubelet");
    found.assert_cause(Some("web-1"), "the NVIDIA kernel module failed to build", "too few arguments");
    found.assert_cause(Some("web-1"), "SELinux denied something", "{ read }");
    found.assert_holds("nodes/web-1/facts.txt", "bookworm");
    found.assert_holds("cluster/state.json", r#""phase": "failed""#);
    assert!(before == state());
    assert_eq!(hosts.sh("host-1", "find /etc /root /var/lib /run/sheerleg* -newer /var/tmp/before -type f"), "");

    hosts.sh("host-1", "touch /second-try");
    let mut up = cluster.command(&["up"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    hosts.sh("host-1", "timeout 120 sh -c 'until [ -e /waiting ]; do sleep 0.1; done'");
    let while_locked = cluster.run(&["diagnose", &cluster.name, "--to", "locked.tgz"]);
    hosts.sh("host-1", "touch /go-on");
    up.wait().unwrap();
    let printed = while_locked.succeeded().stdout;
    assert!(printed.starts_with("likely cause: web-2") && printed.contains("`up` has not ended"), "{printed}");
    assert!(cluster.path("locked.tgz").exists());
}

/// The hooks spill every secret into their output and into a journal that `diagnose` reads.
#[test]
#[ignore = "slow: make test-all"]
fn no_join_token_or_other_secret_reaches_a_log_the_output_or_the_archive() {
    let hosts = Hosts::new(&pool("host", "rocky-9", ""));
    hosts.sh(
        "host-1",
        "useradd -m -p '*' asks; cp -r /home/sheerleg/.ssh /home/asks; chown -R asks /home/asks
         echo 'asks ALL=(ALL) ALL' >/etc/sudoers.d/asks; echo asks:canary-sudo | chpasswd
         echo canary-sudo canary-registry >/root/spilt; echo canary-registry >/root/registry",
    );
    let registry = "mkdir -p /etc/containerd\ncat >/etc/containerd/config.toml <<END\nversion = 2\n\
        [plugins.\"io.containerd.grpc.v1.cri\".registry.configs.\"private.example.com\".auth]\n\
        username = 'me'\npassword = '$(cat /root/registry)'\nEND";
    let spill = "kubectl get nodes\nkubeadm token create | tee /root/token\n\
        { echo \"$A $B $C\"; cat /root/token; grep client-key-data \"$KUBECONFIG\"; } | tee -a /root/spilt\n\
        systemd-run --quiet --wait --unit nvidia-persistenced cat /root/spilt";
    let env = json!({"A": "canary-literal", "B": {"env": "FROM_ENV"}, "C": {"file": "secret"}});
    let hooks = json!([
        {"name": "registry", "when": "pre-install", "run": registry},
        {"name": "runtime", "when": "post-runtime", "run": "ctr version; test ! -e /etc/kubernetes/admin.conf"},
        {"name": "spill", "when": "post-kubernetes", "run": spill, "env": env},
        {"name": "pod", "run": "kubectl -n kube-system run lost --image=registry.k8s.io/lost:1",
         "unless": "kubectl -n kube-system get pod lost"},
    ]);
    let access = hosts.access(", sudoPassword: canary-sudo").replace("user: sheerleg", "user: asks");
    let cluster = Cluster::new(&format!(
        "{access}nodes: [{{name: cp, hosts: [{}]}}]\nkubernetes: {{version: v1.34.3, cni: bridge}}\nhooks: {hooks}",
        hosts.address("host-1")
    ));
    std::fs::write(cluster.path("secret"), "canary-file\n").unwrap();
    let run = |arguments: &[&str]| Run::of(cluster.command(arguments).env("FROM_ENV", "canary-env"));
    let up = run(&["up", "-o", "json"]).succeeded();
    assert_eq!(run(&["plan", "-o", "json"]).succeeded().json()["changes"], 0);
    hosts.sh(
        "host-1",
        "grep -q canary-registry /etc/containerd/config.toml; grep -q SystemdCgroup /etc/containerd/config.toml",
    );

    hosts.sh(
        "host-1",
        "export KUBECONFIG=/etc/kubernetes/admin.conf
         kubectl -n kube-system wait pod/lost --timeout=120s --for=jsonpath='{..waiting.reason}'=ImagePullBackOff
         systemctl stop kubelet",
    );
    let found = Diagnosed::of(&cluster, run(&["diagnose", "-o", "json"]));
    found.assert_cause(Some("cp-1"), "a service is not running", "kubelet");
    found.assert_cause(None, "an image cannot be pulled", "lost");
    found.assert_holds("cluster/conditions.txt", "cp-1 ");
    found.assert_holds("cluster/events.txt", "registry.k8s.io/lost:1");
    found.assert_holds("nodes/cp-1/configs.txt", "private.example.com");
    found.assert_holds("nodes/cp-1/runtime.log", "containerd");
    found.assert_holds("nodes/cp-1/nvidia-services.log", "******** ******** ********");

    let token = hosts.sh("host-1", "cut -d . -f 2 /root/token");
    let key = hosts.sh("host-1", "awk '/client-key-data/ { print substr($2, 100, 40) }' /etc/kubernetes/admin.conf");
    let log = std::fs::read_to_string(cluster.state("logs/cp-1.log")).unwrap();
    let shown = [("log", log), ("up", up.stdout + &up.stderr), ("diagnose", found.document.to_string())];
    for (place, text) in shown.map(|(place, text)| (place.to_owned(), text)).into_iter().chain(found.files) {
        for secret in ["canary", &token, &key] {
            assert_eq!(text.lines().find(|line| line.contains(secret)), None, "{place} holds a secret");
        }
    }
}
