//! Stands in for GitHub's runner: it starts the Action's steps as `action.yml` says, and carries their state.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

const FILES: [&str; 4] = ["GITHUB_STATE", "GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH"];

pub struct Job {
    directory: PathBuf,
    pub inputs: BTreeMap<&'static str, String>,
}

pub fn manifest() -> Value {
    serde_saphyr::from_str(include_str!("../../action.yml")).unwrap()
}

pub fn node() -> PathBuf {
    let on_path = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>();
    let found = on_path.iter().map(|directory| directory.join("node")).find(|node| node.exists());
    found.expect("node is missing: install Node.js, with `apt-get install nodejs` for one")
}

impl Job {
    /// With `config` in its workspace, and the binary under test.
    pub fn new(directory: PathBuf, config: &str) -> Self {
        let inputs = [("holodeck_config", "env.yaml"), ("sheerleg_binary", env!("CARGO_BIN_EXE_sheerleg"))];
        let job = Self { directory, inputs: inputs.map(|(name, value)| (name, value.to_owned())).into() };
        ["workspace", "temp"].iter().for_each(|name| fs::create_dir_all(job.path(name)).unwrap());
        FILES.iter().for_each(|name| fs::write(job.path(name), "").unwrap());
        fs::write(job.path("workspace/env.yaml"), config).unwrap();
        job
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// Completes a command that starts node. `step` is `main` or `post`.
    pub fn step(&self, mut node: Command, step: &str) -> Command {
        let manifest = manifest();
        node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(manifest["runs"][step].as_str().unwrap()));
        self.inputs.keys().for_each(|name| assert!(manifest["inputs"][name].is_object(), "no input {name}"));
        for (name, input) in manifest["inputs"].as_object().unwrap() {
            let value = self.inputs.get(name.as_str()).map(String::as_str).or(input["default"].as_str());
            node.env(format!("INPUT_{}", name.to_uppercase()), value.unwrap_or_default());
        }
        fs::create_dir_all(self.path("workspace")).unwrap();
        node.current_dir(self.path("workspace")).env_remove("SHEERLEG_HOME");
        node.env("GITHUB_WORKSPACE", self.path("workspace")).env("RUNNER_TEMP", self.path("temp"));
        node.envs(FILES.map(|name| (name, self.path(name)))).envs([
            ("GITHUB_SHA", "0123456789abcdef0123456789abcdef01234567"),
            ("GITHUB_RUN_ID", "77"),
            ("GITHUB_RUN_ATTEMPT", "2"),
            ("GITHUB_ACTOR", "dependabot[bot]"),
        ]);
        if step == "post" {
            node.envs(self.read("GITHUB_STATE").into_iter().map(|(name, value)| (format!("STATE_{name}"), value)));
        }
        node
    }

    /// One of the runner's files. Any other line fails a step there.
    pub fn read(&self, file: &str) -> BTreeMap<String, String> {
        let pair = |line: &str| line.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).unwrap();
        fs::read_to_string(self.path(file)).unwrap().lines().map(pair).collect()
    }

    /// Whether any file in the workspace, or any that the runner reads, has this in it.
    pub fn reveals(&self, secret: &str) -> bool {
        let mut grep = Command::new("grep");
        grep.args(["-rqF", "-e", secret]).arg(self.path("workspace")).args(FILES.map(|name| self.path(name)));
        grep.status().unwrap().code() != Some(1)
    }
}
