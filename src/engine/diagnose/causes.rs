//! The likely causes that the evidence shows.

use std::fmt;

use serde::Serialize;

use super::Evidence;
use crate::host::mask;

pub(super) const OUR_LOG: &str = "sheerleg.log";
pub(super) const SILENT: &str = "no-answer.txt";
pub(super) const API_SILENT: &str = "no-api.txt";
pub(super) const CLOCK: &str = "clock.txt";

const FULL_PERCENT: u8 = 95;
const SKEW_SECONDS: u64 = 60;
const QUOTED_LINES: usize = 3;
const QUOTED_LETTERS: usize = 240;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Cause {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
    pub what: &'static str,
    /// The lines that show it.
    pub evidence: Vec<String>,
    /// Where they are in the archive.
    pub file: String,
    pub cure: &'static str,
}

enum Sign {
    /// The file is there at all.
    Present,
    /// A line has one of these.
    Phrase(&'static [&'static str]),
    /// The same, of the lines since systemd last saw the service start, so it has not been overcome.
    SinceStart(&'static [&'static str]),
    Line(fn(&str) -> bool),
    /// Our log ends in a failure, and no `up` has succeeded since.
    LastFailure,
}

/// A file, the sign in it, what that means, and the cure. What tends to bring the others about comes first.
const KNOWN: &[(&str, Sign, &str, &str)] = &[
    (SILENT, Sign::Present, "the node does not answer", "start it, or restore SSH and sudo on it"),
    ("disk.txt", Sign::Line(is_full), "a disk is full", "free some space, then run `sheerleg up`"),
    (OUR_LOG, Sign::LastFailure, "a step of `up` failed", "correct that, then run `sheerleg up`"),
    (
        "dkms.log",
        Sign::Phrase(&[": error: ", "*** [", "ERROR: "]),
        "the NVIDIA kernel module failed to build",
        "choose a driver that supports this kernel, or set host.kernel.version to one that it supports",
    ),
    (
        "nvidia-smi.txt",
        Sign::Phrase(&["Driver/library version mismatch"]),
        "the loaded NVIDIA module and the installed libraries differ in version",
        "reboot the node, which loads the installed module",
    ),
    (
        "nvidia-smi.txt",
        Sign::Phrase(&["module is not loaded", "couldn't communicate with the NVIDIA driver", "No devices were found"]),
        "the NVIDIA driver is installed, and does not work",
        "look in kernel.log for nouveau, Secure Boot's lockdown, or a GPU that this driver does not support",
    ),
    (
        "kernel.log",
        Sign::Phrase(&["NVRM: Xid", "fallen off the bus"]),
        "a GPU reported an error",
        "look the Xid's number up in NVIDIA's catalogue; reboot the node, and have the GPU checked if it comes back",
    ),
    (
        "rke2.log",
        Sign::SinceStart(&["token CA hash does not match", "not authorized", "different token"]),
        "RKE2's server refuses the node's token",
        "delete /etc/rancher/rke2/token on the node, then run `sheerleg up`, which fetches it again",
    ),
    (
        "rke2.log",
        Sign::SinceStart(&["Node password rejected"]),
        "the cluster knows another machine by this node's name",
        "remove that one with `kubectl delete node`, then run `sheerleg up`",
    ),
    (
        "rke2.log",
        Sign::SinceStart(&["level=fatal"]),
        "RKE2 stops with an error",
        "correct what it names, then run `sheerleg up`",
    ),
    (
        "services.txt",
        Sign::Line(is_stopped),
        "a service is not running",
        "read its journal in the archive; `sheerleg up` starts it again",
    ),
    (CLOCK, Sign::Line(is_skewed), "the clock is wrong", "synchronise it: certificates and etcd depend on it"),
    (
        "selinux.txt",
        Sign::Line(|line| line.contains("denied") && !line.contains("permissive=1")),
        "SELinux denied something",
        "`audit2why` on the node explains each denial; host.selinux: permissive shows whether they are the cause",
    ),
    (
        "kernel.log",
        Sign::Phrase(&["Out of memory", "out of memory"]),
        "the kernel killed a process for lack of memory",
        "give the node more memory, or raise that pod's limit",
    ),
    (
        API_SILENT,
        Sign::Present,
        "the Kubernetes API does not answer",
        "read kubelet.log and control-plane.log of a control plane",
    ),
    (
        "conditions.txt",
        Sign::Phrase(&["Pressure=True"]),
        "a node is short of disk, memory or process ids, and evicts pods",
        "read its disk.txt and memory.txt",
    ),
    (
        "conditions.txt",
        Sign::Phrase(&[" Ready=False", " Ready=Unknown"]),
        "a node is not Ready",
        "read its kubelet.log, and look for the pod network's pods in pods.txt",
    ),
    (
        "pods.txt",
        Sign::Phrase(&["ImagePullBackOff", "ErrImagePull", "InvalidImageName"]),
        "an image cannot be pulled",
        "events.txt says why; check the image's name, or name a mirror that has it in mirrors.registries",
    ),
    (
        "pods.txt",
        Sign::Phrase(&["CrashLoopBackOff", "RunContainerError", "CreateContainerError"]),
        "a pod keeps failing",
        "read `kubectl logs --previous` of that pod",
    ),
    ("pods.txt", Sign::Phrase(&[" Pending "]), "a pod waits for a node", "events.txt says what it lacks"),
    (
        "failed-units.txt",
        Sign::Phrase(&[" failed "]),
        "a systemd unit has failed",
        "read `journalctl -u` of that unit on the node",
    ),
];

impl Cause {
    /// The likeliest first. Without `unfinished`, a failure in our logs has been overcome.
    pub fn find(evidence: &[Evidence], unfinished: bool) -> Vec<Self> {
        let mut causes = Vec::new();
        for (name, sign, what, cure) in KNOWN {
            for source in evidence {
                let lines = source.files.get(*name).map(|text| sign.lines_in(text, unfinished)).unwrap_or_default();
                if !lines.is_empty() {
                    let evidence = mask(&lines.join("\n")).lines().map(quoted).collect();
                    causes.push(Self { node: source.node.clone(), what, evidence, file: source.path_of(name), cure });
                }
            }
        }
        causes
    }
}

impl Sign {
    fn lines_in<'a>(&self, text: &'a str, unfinished: bool) -> Vec<&'a str> {
        let last = |shows: &dyn Fn(&str) -> bool| {
            let lines: Vec<&str> = text.lines().filter(|line| shows(line)).collect();
            lines[lines.len().saturating_sub(QUOTED_LINES)..].to_vec()
        };
        match self {
            Self::Present => text.lines().collect(),
            Self::Phrase(phrases) => last(&|line| phrases.iter().any(|phrase| line.contains(phrase))),
            Self::SinceStart(phrases) => {
                let since = text.rfind("systemd[1]: Started ").map_or(text, |start| &text[start..]);
                let mut lines = Self::Phrase(phrases).lines_in(since, unfinished);
                // A server's responses are about other nodes.
                lines.retain(|line| !line.contains(" response to "));
                lines
            }
            Self::Line(shows) => last(shows),
            Self::LastFailure => {
                let is_heading = |line: &str| line.starts_with("== ");
                let failed = text.lines().rfind(|line| is_heading(line)).is_some_and(|line| line.ends_with("Z failed"));
                let mut entry: Vec<&str> = text.lines().rev().take_while(|line| !is_heading(line)).collect();
                entry.reverse();
                entry.retain(|line| failed && unfinished && !line.starts_with("  log:"));
                entry
            }
        }
    }
}

/// A line of `df`, for blocks or for inodes.
fn is_full(line: &str) -> bool {
    line.split_whitespace().filter_map(|word| word.strip_suffix('%')?.parse().ok()).any(|used: u8| used >= FULL_PERCENT)
}

/// A unit, whether it is enabled, and whether it is active.
fn is_stopped(line: &str) -> bool {
    matches!(line.split(' ').collect::<Vec<_>>()[..], [_, "enabled", state] if state != "active")
}

fn is_skewed(line: &str) -> bool {
    line.split(' ').next().and_then(|word| word.parse::<i64>().ok()).is_some_and(|s| s.unsigned_abs() > SKEW_SECONDS)
}

/// A host's output must not be able to drive the user's terminal.
fn quoted(line: &str) -> String {
    line.chars().take(QUOTED_LETTERS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(node) = &self.node {
            write!(f, "{node}: ")?;
        }
        f.write_str(self.what)?;
        self.evidence.iter().try_for_each(|line| write!(f, "\n  > {line}"))?;
        write!(f, "\n  cure:  {}\n  see:   {}", self.cure, self.file)
    }
}
