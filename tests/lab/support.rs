use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// `lab/lab ARGUMENTS`.
pub fn lab(arguments: &[&str]) -> Command {
    let mut command = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("lab/lab"));
    command.args(arguments).stdin(Stdio::null());
    command
}

/// What a program prints in the lab, where it must succeed.
pub fn in_lab(arguments: &[&str]) -> String {
    Run::of(lab(&["run"]).args(arguments)).succeeded().stdout
}

fn ask_lab(arguments: &[&str]) -> String {
    let run = Run::of(&mut lab(arguments));
    assert_eq!(run.code, 0, "run `lab/lab build && lab/lab start` as root first: {}", run.stderr);
    run.stdout
}

/// A pool of the lab's image of `os`, as one entry of `nodes`. `more` is further fields, each after a comma.
pub fn pool(name: &str, os: &str, more: &str) -> String {
    format!("- {{name: {name}, os: {os}, image: '{}'{more}}}\n", image_of(os))
}

pub fn image_of(os: &str) -> String {
    ask_lab(&["image", os]).trim().into()
}

pub fn mirrors() -> String {
    ask_lab(&["mirrors"])
}

pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.code, 0, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// It ended with `code`, and its error has each of `phrases`.
    #[track_caller]
    pub fn failed(self, code: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        let error = self.stderr.find("error").map_or("", |start| &self.stderr[start..]);
        for phrase in phrases {
            assert!(error.contains(phrase), "`{phrase}` is not in the error:\n{}", self.stderr);
        }
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

/// A directory with a `sheerleg.yaml` and its own state. Dropping it takes the cluster down.
pub struct Cluster {
    pub name: String,
    directory: TempDir,
}

impl Cluster {
    /// On the local provider. `body` is the file from `nodes:` on, and gets the lab's mirrors unless it has its own.
    pub fn new(body: &str) -> Self {
        let cluster = Self { name: format!("t{:08x}", fastrand::u32(..)), directory: TempDir::new().unwrap() };
        cluster.write(body);
        cluster
    }

    /// Replaces the file. A `body` with a `provider` of its own keeps it.
    pub fn write(&self, body: &str) {
        let has = |key: &str| body.lines().any(|line| line.starts_with(key));
        let provider = if has("provider:") { "" } else { "provider: {local: {engine: podman}}\n" };
        let mirrors = if has("mirrors:") { String::new() } else { mirrors() };
        std::fs::write(self.path("sheerleg.yaml"), format!("name: {}\n{provider}{body}\n{mirrors}", self.name))
            .unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// A file in the cluster's state directory.
    pub fn state(&self, name: &str) -> PathBuf {
        self.path("home/clusters").join(&self.name).join(name)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = lab(&["run", env!("CARGO_BIN_EXE_sheerleg")]);
        command.args(arguments).current_dir(self.directory.path()).env("SHEERLEG_HOME", self.path("home"));
        command.env_remove("SSH_AUTH_SOCK");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// The report of an `up` that must succeed.
    #[track_caller]
    pub fn up(&self) -> Value {
        let run = self.run(&["up", "--yes", "-o", "json"]);
        assert_eq!(run.code, 0, "{}", run.stderr);
        run.json()
    }

    /// `NODE STEP` for each change that `plan` shows; a step of the cluster's has no node.
    #[track_caller]
    pub fn changes(&self) -> Vec<String> {
        changes(&self.run(&["plan", "-o", "json"]).succeeded().json())
    }

    /// What a line of shell prints as root on a node, where it must succeed.
    #[track_caller]
    pub fn sh(&self, node: &str, line: &str) -> String {
        self.run(&["ssh", node, "--", "sudo", "sh", "-ec", line]).succeeded().stdout.trim_end().into()
    }

    /// Through the first control plane's own kubectl.
    #[track_caller]
    pub fn kubectl(&self, node: &str, arguments: &str) -> String {
        self.sh(node, &format!("kubectl --kubeconfig /etc/kubernetes/admin.conf {arguments}"))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        let _ = self.command(&["down", &self.name, "--yes", "--force"]).output();
    }
}

pub fn changes(report: &Value) -> Vec<String> {
    let changed = |place: &Value, prefix: String| -> Vec<String> {
        let steps = place["steps"].as_array().unwrap().iter().filter(|step| step["action"] != "none");
        steps.map(|step| format!("{prefix}{}", step["id"].as_str().unwrap())).collect()
    };
    let nodes = report["nodes"].as_array().unwrap().iter();
    let of_nodes = nodes.flat_map(|node| changed(node, format!("{} ", node["name"].as_str().unwrap())));
    of_nodes.chain(changed(report, String::new())).collect()
}

/// Running machines that no cluster has claimed, for a file on the ssh provider.
pub struct Hosts {
    /// Their own cluster, through which a test prepares and inspects them.
    pub machines: Cluster,
    addresses: Value,
}

impl Hosts {
    /// `pools` are entries of `nodes`, from [`pool`].
    pub fn new(pools: &str) -> Self {
        // With the registries alone, so that the hosts stay as they came.
        let mirrors = mirrors();
        let registries = &mirrors[mirrors.find("  registries:").unwrap()..mirrors.find("  ca:").unwrap()];
        let machines = Cluster::new(&format!("nodes:\n{pools}mirrors:\n{registries}"));
        machines.up();
        let addresses = machines.run(&["status", "-o", "json"]).succeeded().json()["nodes"].take();
        for node in addresses.as_array().unwrap() {
            machines.sh(node["name"].as_str().unwrap(), "rm -r /etc/sheerleg");
        }
        Self { machines, addresses }
    }

    pub fn address(&self, node: &str) -> &str {
        let nodes = self.addresses.as_array().unwrap();
        nodes.iter().find(|entry| entry["name"] == node).unwrap()["address"].as_str().unwrap()
    }

    #[track_caller]
    pub fn sh(&self, node: &str, line: &str) -> String {
        self.machines.sh(node, line)
    }

    /// The `provider` and `ssh` sections that reach them. `more` is further fields of `ssh`, each after a comma.
    pub fn access(&self, more: &str) -> String {
        let key = self.machines.state("id_ed25519");
        format!(
            "provider: ssh\nssh: {{user: sheerleg, key: {key:?}, config: /dev/null, knownHosts: known_hosts{more}}}\n"
        )
    }

    /// `body` is the file from `nodes:` on.
    pub fn cluster(&self, body: &str) -> Cluster {
        Cluster::new(&format!("{}{body}", self.access("")))
    }
}
