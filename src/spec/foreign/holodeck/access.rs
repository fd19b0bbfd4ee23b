//! `auth`.

use jiff::SignedDuration;

use super::machines::Fleet;
use super::{Map, Section, Translator, tree};
use crate::spec::problem::quoted;
use crate::spec::read::{Item, USUAL_AGENT};
use crate::spec::syntax::{Checked, quantity};

pub const AUTH: &[&str] = &["keyName", "username", "publicKey", "privateKey", "sshConfig"];
const SSH_CONFIG: &[&str] = &[
    "bastion",
    "useAgent",
    "agentSocket",
    "knownHostsPolicy",
    "connectTimeout",
    "handshakeTimeout",
    "keepaliveInterval",
    "maxRetries",
];
const BASTION: &[&str] = &["host", "username", "privateKey"];
const CONNECT_SECONDS: u64 = 10;

pub fn read(t: &mut Translator, mut auth: Section, fleet: &Fleet) -> Map {
    let mut ssh = auth.map();
    let mut user = auth.take("username");
    let name = user.as_ref().and_then(|user| user.value.text());
    if let Some(os) = name.and_then(|name| fleet.os_with_another_user(name)) {
        t.unused(user.take(), &format!("a cluster's {os} machines are reached as {}", os.cloud_user));
    }
    ssh.copy("user", user.clone());
    ssh.copy("key", t.path(auth.take("privateKey")));
    t.unused(auth.take("publicKey"), "the private key is all that a login needs");

    let mut config = t.inner(&mut auth, "sshConfig", SSH_CONFIG);
    bastion(t, &mut config, user, &mut ssh);
    if t.is_on(&mut config, "useAgent") {
        ssh.say("agent", USUAL_AGENT);
        ssh.copy("agent", config.take("agentSocket"));
    }
    match t.choice(config.take("knownHostsPolicy"), &["accept-new", "strict", "off"]) {
        Some(("strict", _)) => ssh.say("hostKeys", "strict"),
        Some(("off", item)) => t.reader.warn(
            &item,
            "host keys are always checked, so this is read as accept-new; \
             for a host that was installed anew, drop its old key with `ssh-keygen -R HOST`",
        ),
        _ => {}
    }
    timing(t, &mut config, &mut ssh);
    let retries = t.read(config.take("maxRetries"), |text| quantity::whole(text, 0, u32::MAX));
    t.unused(retries.map(|(_, item)| item), "a connection is tried again until a deadline, not a number of times");
    t.close(config, "`useAgent` is not true");
    t.close(auth, "only the provider aws has key pairs");
    ssh
}

fn bastion(t: &mut Translator, config: &mut Section, user: Option<Item>, ssh: &mut Map) {
    let mut bastion = t.inner(config, "bastion", BASTION);
    if !bastion.is_written {
        return;
    }
    let host = t.require(&mut bastion, "host", "give the bastion's address");
    let user = t.word(bastion.take("username").or(user)).map(|(user, _)| format!("{user}@")).unwrap_or_default();
    ssh.offer("jump", t.word(host).map(|(host, item)| tree::text(item.value.at, user + &host)));
    ssh.copy("jumpKey", t.path(bastion.take("privateKey")));
}

fn timing(t: &mut Translator, config: &mut Section, ssh: &mut Map) {
    let [connect, handshake, keepalive] = ["connectTimeout", "handshakeTimeout", "keepaliveInterval"]
        .map(|key| t.read(config.take(key), seconds).map(|(seconds, _)| seconds).filter(|seconds| *seconds > 0));
    // OpenSSH has one limit for both.
    if connect.or(handshake).is_some() {
        let both = connect.unwrap_or(CONNECT_SECONDS).saturating_add(handshake.unwrap_or(0));
        ssh.say("connectTimeout", format!("{both}s"));
    }
    if let Some(seconds) = keepalive {
        ssh.say("keepalive", format!("{seconds}s"));
    }
}

/// One of Go's durations, rounded up.
fn seconds(text: &str) -> Checked<u64> {
    let duration = if text == "0" { Ok(SignedDuration::ZERO) } else { text.parse() };
    match duration {
        Ok(duration) => Ok(duration.as_secs_f64().ceil() as u64),
        Err(_) => Err(format!("{} is not a duration; write one such as 10s or 1m30s", quoted(text))),
    }
}
