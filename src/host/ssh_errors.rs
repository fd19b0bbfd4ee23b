//! Turns what ssh and sudo print into a cause and a cure.

use super::{Target, quote};
use crate::failure::Failure;

const KEY_REFUSED: &str = "the host refused the SSH key";

pub(super) fn cannot_start(error: &std::io::Error) -> Failure {
    Failure::new("cannot run ssh").cause(error).cure("install the OpenSSH client, 7.6 or later")
}

pub(super) fn explain(target: &Target, printed: &str) -> Failure {
    let login = &target.login;
    let failure = Failure::new(format!("cannot log in to {login}"));
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| printed.contains(phrase));
    if says(&["HOST IDENTIFICATION HAS CHANGED"]) {
        return failure
            .cause("the host key has changed: the machine was reinstalled, or this is another one")
            .cure(format!("if you expect the change, forget the old key with: {}", forget_command(target, printed)));
    }
    let failure = failure.output(printed);
    if says(&["Host key verification failed"]) {
        failure
            .cause("the host key is not known, and checking is strict")
            .cure("add the host's key to known_hosts, or set ssh.hostKeys to accept-new")
    } else if says(&["UNPROTECTED PRIVATE KEY FILE"]) {
        failure.cause("ssh ignores a key that others can read").cure("chmod 600 the key")
    } else if says(&["Permission denied", "Too many authentication failures"]) {
        failure.cause(KEY_REFUSED).cure("check ssh.user and ssh.key; a key with a passphrase must be in ssh-agent")
    } else if says(&["Could not resolve hostname", "Name or service not known"]) {
        failure.cause("the host's name does not resolve").cure("correct the name, or use the address")
    } else if says(&["Connection refused", "timed out", "No route to host", "Network is unreachable", "Host is down"]) {
        failure
            .cause("the host is unreachable")
            .cure("check the address and port, that the machine is on, and that its firewall lets SSH in")
            .transient()
    } else if says(&["Bad configuration option", "bad configuration options", "Can't open user config file"]) {
        failure.cause("ssh cannot use its configuration").cure("correct ssh_config, or ssh.config in the file")
    } else {
        failure
            .cause("the connection closed before a shell answered")
            .cure(format!("try `ssh {}` by hand; the user needs a login shell", quote(&login.host)))
            .transient()
    }
}

pub fn is_key_refused(failure: &Failure) -> bool {
    failure.parts().cause.as_deref() == Some(KEY_REFUSED)
}

/// sshd drops connections at random when many arrive at once (`MaxStartups`).
pub(super) fn is_busy(failure: &Failure) -> bool {
    let printed = failure.parts().output.join("\n");
    let dropped = ["Connection reset", "Connection closed"].iter().any(|phrase| printed.contains(phrase));
    dropped && !printed.contains("connect to host") && !printed.contains("open failed")
}

/// ssh's own words name the right host even when it is a jump host's key that changed.
fn forget_command(target: &Target, printed: &str) -> String {
    let after = |prefix: &str| printed.lines().find_map(|line| Some(line.split_once(prefix)?.1));
    let host = after("Host key for ").and_then(|rest| rest.split(' ').next()).unwrap_or(&target.login.host);
    match after(" key in ").and_then(|rest| rest.strip_suffix(" to get rid of this message.")) {
        Some(file) => format!("ssh-keygen -f {} -R {}", quote(file), quote(host)),
        None => format!("ssh-keygen -R {}", quote(host)),
    }
}

pub(super) fn no_root(user: &str, printed: &str) -> Failure {
    let failure = Failure::new(format!("{user} cannot become root")).output(printed);
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| printed.contains(phrase));
    if says(&["not found"]) {
        failure.cause("sudo is not installed").cure("install sudo on the host, or set ssh.user to root")
    } else if says(&["must have a tty"]) {
        failure.cause("sudo is set to require a terminal").cure(format!("add `Defaults:{user} !requiretty` to sudoers"))
    } else if says(&["password is required", "authentication is required"]) {
        failure.cause("sudo wants a password, or does not allow this user").cure(format!(
            "set ssh.sudoPassword, for example to {{env: SUDO_PASSWORD}}, or add `{user} ALL=(ALL) NOPASSWD: ALL` to sudoers"
        ))
    } else {
        failure
            .cause("sudo does not allow this user to run a shell")
            .cure(format!("add `{user} ALL=(ALL) NOPASSWD: ALL` to sudoers, or set ssh.user to root"))
    }
}

pub(super) fn wrong_sudo_password(user: &str) -> Failure {
    Failure::new(format!("{user} cannot become root"))
        .cause("sudo refused the password")
        .cure("correct ssh.sudoPassword")
}
