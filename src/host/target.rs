//! How to reach one machine with the system's OpenSSH.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;

use super::{quote, ssh_errors};
use crate::failure::{Failure, Result};
use crate::spec::{HostKeys, Login, Ssh};

const CONNECTION_OPTIONS: [&str; 4] =
    ["BatchMode=yes", "ServerAliveCountMax=6", "ControlMaster=no", "RemoteCommand=none"];
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// A dead connection is noticed within a minute, and a silent one is kept open.
const KEEPALIVE: Duration = Duration::from_secs(10);
/// OpenSSH counts in milliseconds, in 32 bits.
const LONGEST_WAIT: Duration = Duration::from_secs(86_400);

/// OpenSSH tries these only while no key is named, and a jump host may need them.
const DEFAULT_KEYS: [&str; 3] = ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"];

#[derive(Debug, Clone)]
pub struct Target {
    pub login: Login,
    pub settings: Ssh,
    /// Files the host key under this name, for a machine whose address or port may change.
    pub host_key_alias: Option<String>,
    /// The machine was just started, so a refused connection only means "not yet".
    pub booting: bool,
}

/// Where `ssh_config` sends a target.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Route {
    pub hostname: String,
    pub through_proxy: bool,
}

impl Target {
    /// The host's own user and port win over the file's `ssh` section.
    pub fn new(login: &Login, settings: &Ssh) -> Self {
        let user = login.user.clone().or_else(|| settings.user.clone());
        let login = Login { user, host: login.host.clone(), port: login.port.or(settings.port) };
        Self { login, settings: settings.clone(), host_key_alias: None, booting: false }
    }

    /// Reads `ssh_config` as ssh would, without connecting. Strict host key checking set there stays on.
    pub async fn resolve(&mut self) -> Result<Route> {
        let mut command = Command::new("ssh");
        command.arg("-G").args(self.config_arguments()).args(destination(&self.login)).stdin(Stdio::null());
        let output = command.output().await.map_err(|error| ssh_errors::cannot_start(&error))?;
        if !output.status.success() {
            return Err(ssh_errors::explain(self, &String::from_utf8_lossy(&output.stderr)));
        }
        let printed = String::from_utf8_lossy(&output.stdout);
        let value = |key: &str| printed.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' '));
        if matches!(value("stricthostkeychecking"), Some("true" | "yes")) {
            self.settings.host_keys = HostKeys::Strict;
        }
        let configured_proxy = value("proxyjump").or(value("proxycommand")).is_some_and(|proxy| proxy != "none");
        Ok(Route {
            hostname: value("hostname").unwrap_or(&self.login.host).to_owned(),
            through_proxy: configured_proxy || !self.settings.jump.is_empty(),
        })
    }

    /// `ssh` with `options` and the destination; a remote command may follow.
    pub fn command(&self, options: &[&str]) -> Result<Command> {
        let mut command = Command::new("ssh");
        command.args(options).args(self.shared_arguments());
        let Ssh { key, jump, jump_key, agent, .. } = &self.settings;
        for key in key.iter().chain(jump_key.iter().filter(|_| !jump.is_empty())) {
            std::fs::File::open(key).map_err(|error| Failure::io("read the SSH key", key, &error))?;
        }
        if let Some(key) = key {
            command.arg(path_option("IdentityFile", key));
            // An agent that the file names is there for the keys that it holds.
            command.args(agent.is_none().then_some("-oIdentitiesOnly=yes"));
        }
        command.args(self.host_key_alias.iter().map(|alias| format!("-oHostKeyAlias={alias}")));
        command.args(self.proxy_option(&self.settings.jump)).args(destination(&self.login)).kill_on_drop(true);
        Ok(command)
    }

    fn config_arguments(&self) -> Vec<String> {
        self.settings.config.iter().flat_map(|path| ["-F".into(), path.display().to_string()]).collect()
    }

    fn shared_arguments(&self) -> Vec<String> {
        let mut arguments = self.config_arguments();
        arguments.extend(CONNECTION_OPTIONS.map(|option| format!("-o{option}")));
        let seconds = |said: Option<Duration>, usual| said.unwrap_or(usual).min(LONGEST_WAIT).as_secs();
        arguments.push(format!("-oConnectTimeout={}", seconds(self.settings.connect_timeout, CONNECT_TIMEOUT)));
        arguments.push(format!("-oServerAliveInterval={}", seconds(self.settings.keepalive, KEEPALIVE)));
        arguments.extend(self.settings.agent.iter().map(|socket| path_option("IdentityAgent", socket)));
        arguments.push(match self.settings.host_keys {
            HostKeys::AcceptNew => "-oStrictHostKeyChecking=accept-new".into(),
            HostKeys::Strict => "-oStrictHostKeyChecking=yes".into(),
        });
        arguments.extend(self.settings.known_hosts.iter().map(|path| path_option("UserKnownHostsFile", path)));
        arguments
    }

    /// `-J` would reach the jump host without our key, our host key rules or batch mode.
    fn proxy_option(&self, hops: &[Login]) -> Option<String> {
        let (last, earlier) = hops.split_last()?;
        let mut options = self.shared_arguments();
        if let Some(key) = &self.settings.jump_key {
            options.extend([path_option("IdentityFile", key), "-oIdentitiesOnly=yes".into()]);
        } else if let Some(key) = &self.settings.key {
            options.push(path_option("IdentityFile", key));
            options.extend(DEFAULT_KEYS.map(|key| format!("-oIdentityFile={key}")));
        }
        options.extend(self.proxy_option(earlier));
        options.extend(destination(last));
        let words: Vec<String> = options.iter().map(|word| quote(word).replace('%', "%%")).collect();
        Some(format!("-oProxyCommand=ssh -W '[%h]:%p' {}", words.join(" ")))
    }
}

fn destination(login: &Login) -> Vec<String> {
    let user = login.user.iter().flat_map(|user| ["-l".into(), user.clone()]);
    let port = login.port.iter().flat_map(|port| ["-p".into(), port.to_string()]);
    user.chain(port).chain(["--".into(), login.host.clone()]).collect()
}

/// ssh splits an option's value at spaces and expands `%` in it.
fn path_option(name: &str, path: &Path) -> String {
    let escaped = path.display().to_string().replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%");
    format!("-o{name}=\"{escaped}\"")
}
