//! One real API server, shared by the tests, each of which uses names of its own.

use std::fs::File;
use std::io::Write;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;
use sheerleg::cluster::{self, Api, Context};
use sheerleg::spec::Endpoint;

use crate::support::{tool, tools};

pub static SERVER: LazyLock<Server> = LazyLock::new(Server::start);

pub struct Server {
    pub directory: PathBuf,
    pub endpoint: Endpoint,
    pub kubeconfig: String,
    /// The server runs until this one's standard input closes.
    supervisor: Child,
}

pub fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.each_ref().map(|listener| listener.local_addr().unwrap().port())
}

impl Server {
    pub fn start() -> Self {
        Self::with_pod_security("privileged")
    }

    /// `level` holds for the namespaces that name none.
    pub fn with_pod_security(level: &str) -> Self {
        for program in ["etcd", "kube-apiserver", "kubeadm", "kubectl"] {
            tool(program);
        }
        let directory = tempfile::Builder::new().prefix("sheerleg-api-").tempdir().unwrap().keep();
        let log = File::create(directory.join("log")).unwrap();
        let [port, etcd_port] = free_ports();
        let supervisor = Command::new("sh")
            .args(["-c", include_str!("server.sh"), "server.sh"])
            .arg(&directory)
            .args([port.to_string(), etcd_port.to_string(), level.into()])
            .env_clear()
            .env("PATH", format!("{}:{}", tools().display(), std::env::var("PATH").unwrap()))
            .stdin(Stdio::piped())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        let endpoint = Endpoint { host: "127.0.0.1".into(), port };
        let mut server = Self { directory, endpoint, kubeconfig: String::new(), supervisor };
        let deadline = Instant::now() + Duration::from_secs(120);
        while server.become_ready().is_none() {
            let is_alive = server.supervisor.try_wait().unwrap().is_none();
            let log = std::fs::read_to_string(server.directory.join("log")).unwrap_or_default();
            assert!(is_alive && Instant::now() < deadline, "the API server did not start:\n{log}");
            std::thread::sleep(Duration::from_millis(250));
        }
        server
    }

    fn become_ready(&mut self) -> Option<()> {
        let admin_conf = std::fs::read_to_string(self.directory.join("super-admin.conf")).ok()?;
        self.kubeconfig = cluster::kubeconfig(&admin_conf, "test", &self.endpoint).ok()?;
        std::fs::write(self.directory.join("kubeconfig"), &self.kubeconfig).unwrap();
        self.try_kubectl(&["get", "--raw", "/readyz"], "").ok().map(drop)
    }

    pub async fn api(&self, context: &Context) -> Api {
        Api::connect(&self.kubeconfig, context.clone()).await.unwrap()
    }

    /// kubectl is the independent witness, and plays other people.
    pub fn try_kubectl(&self, arguments: &[&str], input: &str) -> Result<String, String> {
        let mut kubectl = Command::new(tool("kubectl"))
            .args(arguments)
            .env_clear()
            .env("HOME", &self.directory)
            .env("KUBECONFIG", self.directory.join("kubeconfig"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        kubectl.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = kubectl.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    pub fn kubectl(&self, words: &str) -> String {
        let words = shlex::split(words).unwrap();
        self.try_kubectl(&words.iter().map(String::as_str).collect::<Vec<_>>(), "").unwrap()
    }

    pub fn create(&self, object: &Value) {
        self.try_kubectl(&["create", "-f", "-"], &object.to_string()).unwrap();
    }

    pub fn get(&self, what: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get {what} -o json"))).unwrap()
    }

    pub fn has(&self, what: &str) -> bool {
        !self.kubectl(&format!("get {what} --ignore-not-found")).is_empty()
    }
}
