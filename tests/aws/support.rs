//! An account of its own for each test, and a person who runs sheerleg against it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::tools::tool;

pub const ALLOWED: &str = "allowFrom: [203.0.113.0/24]";
pub const ONE_NODE: &str = "nodes: [{name: cp, os: rocky-9}]";
/// Has every kind of resource, and nothing to download.
pub const BALANCED: &str =
    "nodes: [{name: cp, count: 3, os: rocky-9}, {name: w, os: rocky-9}]\nkubernetes: {cni: none}";

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// It ends when this process does, since its input then closes.
static PROXY: LazyLock<(u16, Child)> = LazyLock::new(|| {
    let mut command = Command::new(tool("python"));
    command.arg("-B").arg(checkout().join("tests/aws/proxy/serve.py")).arg(tool("moto_server")).env_clear();
    let mut proxy = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut port = String::new();
    BufReader::new(proxy.stdout.take().unwrap()).read_line(&mut port).unwrap();
    (port.trim().parse().expect("the proxy did not start"), proxy)
});

pub fn proxy_url() -> String {
    format!("http://127.0.0.1:{}", PROXY.0)
}

/// A person, with a home directory, in an account.
pub struct User {
    pub account: u64,
    name: &'static str,
    home: TempDir,
}

impl User {
    pub fn new() -> Self {
        static ACCOUNTS: AtomicU64 = AtomicU64::new(100_000_000_000);
        Self { account: ACCOUNTS.fetch_add(1, Ordering::Relaxed), name: "alice", home: TempDir::new().unwrap() }
    }

    pub fn with(rest: &str) -> Self {
        let user = Self::new();
        user.file(ALLOWED, rest);
        user
    }

    /// In the same account, with the same file and no state.
    pub fn colleague(&self, name: &'static str) -> Self {
        let other = Self { account: self.account, name, home: TempDir::new().unwrap() };
        other.write("sheerleg.yaml", &self.read("sheerleg.yaml"));
        other
    }

    pub fn file(&self, settings: &str, rest: &str) {
        self.write("sheerleg.yaml", &format!("name: demo\nprovider:\n  aws: {{{settings}}}\n{rest}\n"));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Returns the public half.
    pub fn make_key(&self, name: &str, kind: &str) -> String {
        let made = Command::new("ssh-keygen").args(["-q", "-N", "", "-t", kind, "-f"]).arg(self.path(name)).status();
        assert!(made.unwrap().success());
        self.read(&format!("{name}.pub"))
    }

    /// Nothing reaches past the proxy, which refuses to tunnel.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sheerleg"));
        command.args(arguments.split_whitespace()).current_dir(&self.home).stdin(Stdio::null()).env_clear();
        command.env("PATH", format!("{}:/usr/bin:/bin", checkout().join("tests/aws/programs").display()));
        command.env("HOME", self.home.path()).env("SHEERLEG_HOME", self.path("state"));
        command.env("AWS_ENDPOINT_URL", proxy_url()).env("HTTPS_PROXY", proxy_url());
        command.env("AWS_EC2_METADATA_DISABLED", "true").env("AWS_REGION", "us-west-2");
        command
            .env("AWS_ACCESS_KEY_ID", format!("{}.{}", self.account, self.name))
            .env("AWS_SECRET_ACCESS_KEY", "secret");
        command
    }

    #[track_caller]
    pub fn finish(&self, command: &mut Command) -> Run {
        let _ = std::fs::remove_file(self.path("logins"));
        let (output, log) = (command.output().unwrap(), self.control(json!({})));
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let run = Run {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
            calls: items(&log["calls"]).to_vec(),
            struck: log["struck"] == true,
            logins: self.read("logins").lines().map(String::from).collect(),
        };
        assert_eq!(log["violations"], json!([]), "{}", run.stderr);
        run
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Run {
        self.finish(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn try_up(&self) -> Run {
        self.run("up --until machines -o json")
    }

    #[track_caller]
    pub fn up(&self) -> Run {
        let run = self.try_up();
        assert!(run.reached_the_machines(), "{}", run.stderr);
        run
    }

    /// An `up` that is bad usage, and changes nothing.
    #[track_caller]
    pub fn refused(&self, words: &[&str]) -> Run {
        let run = self.try_up().exits(2).says(words);
        assert_eq!(run.changes(), [""; 0]);
        run
    }

    #[track_caller]
    pub fn down(&self) -> Run {
        self.run("down --yes -o json").exits(0)
    }

    /// The cloud's steps that a plan would carry out, as `ID ACTION`.
    #[track_caller]
    pub fn planned(&self) -> Vec<String> {
        let run = self.run("plan -o json");
        assert_eq!(run.changes(), [""; 0]);
        let plan = run.json();
        let of_nodes = items(&plan["nodes"]).iter().flat_map(|node| items(&node["steps"]));
        let steps = items(&plan["steps"]).iter().chain(of_nodes).filter(|step| step["action"] != "none");
        let lines = steps.map(|step| format!("{} {}", text(&step["id"]), text(&step["action"])));
        lines.filter(|line| line.starts_with("aws/") || line.starts_with("machine/")).collect()
    }

    pub fn control(&self, order: Value) -> Value {
        let (mut stream, order) = (TcpStream::connect(("127.0.0.1", PROXY.0)).unwrap(), order.to_string());
        let request =
            format!("POST /control/{} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{order}", self.account, order.len());
        stream.write_all(request.as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap_or_else(|_| panic!("{order}: {reply}"))
    }

    pub fn set(&self, settings: Value) {
        self.control(json!({"set": settings}));
    }

    /// A call that is made by hand, with parameters as `NAME=VALUE&...`.
    pub fn aws(&self, call: &str, params: &str) -> Value {
        let params: BTreeMap<_, _> = params.split('&').filter_map(|pair| pair.split_once('=')).collect();
        self.control(json!({"call": call, "params": params}))
    }

    pub fn all(&self, kind: &str) -> Vec<Value> {
        items(&self.control(json!({"list": [kind]}))[kind]).to_vec()
    }

    /// The one that plays this part in the cluster.
    #[track_caller]
    pub fn find(&self, kind: &str, part: &str) -> Value {
        let found: Vec<Value> =
            self.all(kind).into_iter().filter(|found| tag(found, "sheerleg:part") == Some(part)).collect();
        assert_eq!(found.len(), 1, "{kind} {part}");
        found[0].clone()
    }

    pub fn id(&self, node: &str) -> String {
        text(&self.find("instance", node)["instanceId"]).into()
    }

    /// How many of each kind the account has.
    pub fn census(&self) -> BTreeMap<String, usize> {
        let all = self.control(json!({"list": []}));
        all.as_object().unwrap().iter().map(|(kind, found)| (kind.clone(), items(found).len())).collect()
    }

    #[track_caller]
    pub fn assert_empty(&self) {
        static NEW: LazyLock<BTreeMap<String, usize>> = LazyLock::new(|| User::new().census());
        assert_eq!(self.census(), *NEW);
    }

    /// As `PORTS from SOURCE`, with a group for any group.
    pub fn rules(&self, part: &str) -> Vec<String> {
        let mut rules = Vec::new();
        for rule in items(&self.find("group", part)["ipPermissions"]) {
            let ports = if rule["ipProtocol"] == "-1" {
                "all".into()
            } else {
                format!("{}-{}", text(&rule["fromPort"]), text(&rule["toPort"]))
            };
            let networks = items(&rule["ipRanges"]).iter().map(|range| text(&range["cidrIp"]));
            let sources = networks.chain(items(&rule["groups"]).iter().map(|_| "a group"));
            rules.extend(sources.map(|source| format!("{ports} from {source}")));
        }
        rules.sort();
        rules
    }
}

pub struct Run {
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    pub calls: Vec<Value>,
    /// Whether the fault that was set came to pass.
    pub struck: bool,
    /// The arguments of each `ssh`.
    pub logins: Vec<String>,
}

impl Run {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &[&str]) -> Self {
        mentions(&format!("{}{}", self.stdout, self.stderr), words);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }

    /// The provider did all of its work: only the logins failed.
    pub fn reached_the_machines(&self) -> bool {
        let is_login = |error: &Value| text(&error["what"]).starts_with("cannot log in");
        !self.logins.is_empty() && items(&self.json()["errors"]).iter().all(is_login)
    }

    fn real_calls(&self) -> impl Iterator<Item = &Value> {
        self.calls.iter().filter(|call| call["params"]["DryRun"].is_null())
    }

    pub fn changes(&self) -> Vec<&str> {
        let actions = self.real_calls().map(|call| text(&call["action"]));
        actions.filter(|action| !action.starts_with("Describe") && !action.starts_with("Get")).collect()
    }

    pub fn params(&self, action: &str) -> Vec<&Value> {
        self.real_calls().filter(|call| call["action"] == action).map(|call| &call["params"]).collect()
    }
}

#[track_caller]
pub fn mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "`{word}` is not in:\n{text}");
    }
}

/// XML's empty list is null.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

pub fn tag<'a>(resource: &'a Value, key: &str) -> Option<&'a str> {
    items(&resource["tagSet"]).iter().find(|tag| tag["key"] == key).map(|tag| tag["value"].as_str().unwrap_or_default())
}

pub fn zone(instance: &Value) -> &str {
    text(&instance["placement"]["availabilityZone"])
}
