//! `kubernetes`.

use std::collections::BTreeMap;

use super::machines::Fleet;
use super::section::Found;
use super::software::{self, NOT_INSTALLED};
use super::{Map, Section, Translator, tree};
use crate::catalog::Version;
use crate::catalog::distributions::kind;
use crate::catalog::kubernetes::{NEWEST_SERIES, OLDEST_SERIES};
use crate::spec::Distribution;
use crate::spec::problem::quoted;
use crate::spec::read::Item;
use crate::spec::syntax::{Checked, quantity};

const KUBERNETES: &[&str] = &[
    "install",
    "source",
    "release",
    "git",
    "latest",
    "installer",
    "remoteAccess",
    "kubeConfig",
    "version",
    "features",
    "kubeletReleaseVersion",
    "arch",
    "cniPluginsVersion",
    "calicoVersion",
    "crictlVersion",
    "k8sEndpointHost",
    "k8sFeatureGates",
    "kubeAdmConfig",
    "kindConfig",
];
const UNUSED: [(&str, &str); 5] = [
    ("features", "Holodeck does not read it either, and feature gates go in `k8sFeatureGates`"),
    ("kubeletReleaseVersion", "the kubelet's unit comes in its signed package"),
    ("cniPluginsVersion", "the CNI plugins come in a signed package that suits the Kubernetes version"),
    ("crictlVersion", "crictl comes in a signed package that suits the Kubernetes version"),
    ("calicoVersion", "Calico's release is pinned by checksum, to suit the Kubernetes version"),
];
const DEFAULT_VERSION: Version = Version::new(1, 35, 3);
/// Holodeck's Calico takes no other, so a kubeadm configuration that was written for it names this one.
const POD_CIDR: &str = "192.168.0.0/16";

pub struct Cluster {
    pub distribution: Distribution,
    pub settings: Map,
}

pub fn read(t: &mut Translator, spec: &mut Section, fleet: &mut Fleet) -> Option<Cluster> {
    let mut section = t.inner(spec, "kubernetes", KUBERNETES);
    if !t.is_on(&mut section, "install") {
        t.close(section, NOT_INSTALLED);
        return None;
    }
    let mut settings = section.map();
    let names_installer = section.peek("installer").is_some();
    let distribution = installer(t, &mut section, fleet, &mut settings);
    origin(t, &mut section, distribution, &mut settings);
    if let Some(is_schedulable) = fleet.schedulable_control_plane() {
        settings.plain("schedulableControlPlane", is_schedulable);
    }
    fleet.set_arch(t, section.take("arch"));
    match section.take("k8sEndpointHost") {
        // Only here does Holodeck keep it.
        host if !names_installer && !fleet.is_cluster => settings.copy("endpoint", host),
        host => t.unused(host, "Holodeck too puts the machine's own address in its place"),
    }
    if distribution != Distribution::Microk8s {
        settings.offer("featureGates", feature_gates(t, section.take("k8sFeatureGates")));
        let key = if distribution == Distribution::Kind { "kindConfig" } else { "kubeAdmConfig" };
        let file = t.path(section.take(key));
        if file.is_some() && distribution == Distribution::Kubeadm {
            settings.say("podCidr", POD_CIDR);
        }
        settings.copy("configFile", file);
    }
    settings.copy("kubeconfig", section.take("kubeConfig"));
    let refusal = t.said(&mut section, "remoteAccess", false);
    t.unused(refusal, "the kubeconfig always has the address that this machine reaches");
    for (key, reason) in UNUSED {
        t.unused(section.take(key), reason);
    }
    t.close(section, &format!("the installer is {distribution}"));
    Some(Cluster { distribution, settings })
}

fn installer(t: &mut Translator, section: &mut Section, fleet: &Fleet, settings: &mut Map) -> Distribution {
    let named = t.choice(section.take("installer"), &["kubeadm", "kind", "microk8s"]);
    match named.and_then(|(name, item)| Some((name.parse().ok()?, item))) {
        Some((other, item)) if fleet.is_cluster && other != Distribution::Kubeadm => {
            t.unused(Some(item), "a `cluster` is made with kubeadm, as in Holodeck");
            Distribution::Kubeadm
        }
        Some((distribution, item)) => {
            settings.set("distribution", tree::text(item.value.at, distribution));
            distribution
        }
        None => Distribution::Kubeadm,
    }
}

/// Sets `version` and `git`.
fn origin(t: &mut Translator, section: &mut Section, distribution: Distribution, settings: &mut Map) {
    let subject = section.peek("source").unwrap_or(&section.item).clone();
    let source = software::source(t, section, &["release", "git", "latest"]);
    let mut release = t.inner(section, "release", &["version"]);
    let stated = t.either(release.take("version"), section.take("version"));
    let mut wanted = stated_version(t, stated);
    let mut built = None;
    if source != "release" {
        let (git, revision) = software::git(t, section, source, "master");
        if let Some(named) = revision.and_then(|item| Some((version_in(item.value.text()?)?, item))) {
            t.unused(wanted.replace(named).map(|(_, item)| item), "what is built names the version");
        }
        match distribution {
            Distribution::Kubeadm => built = Some(git),
            Distribution::Kind => t.reader.warn(
                &subject,
                "kind's node is not built from source, so a released image runs in its place; \
                 to run the build, use `installer: kubeadm`",
            ),
            _ => t.reader.error(&subject, "MicroK8s cannot be built from source; use `installer: kubeadm`"),
        }
    }
    for key in ["git", "latest"] {
        t.unused(section.take(key), &format!("`source` is {source}"));
    }
    let version = match wanted {
        Some((version, item)) if built.is_some() && version.series() < OLDEST_SERIES => {
            t.reader
                .error(&item, format!("sheerleg cannot install Kubernetes {version}; build {OLDEST_SERIES} or later"));
            (DEFAULT_VERSION, section.at())
        }
        Some((version, item)) => (installable(t, &item, version, distribution), item.value.at),
        None if built.is_some() => {
            let complaint = format!(
                "a build goes on top of its series' packages, and this one is taken to be of {NEWEST_SERIES}; \
                 if it is of another, name that in `kubernetes.version`"
            );
            t.reader.warn(&subject, complaint);
            (NEWEST_SERIES, section.at())
        }
        None if distribution == Distribution::Kubeadm => (DEFAULT_VERSION, section.at()),
        None => (DEFAULT_VERSION.series(), section.at()),
    };
    settings.set("version", tree::text(version.1, format!("v{}", version.0)));
    settings.offer("git", built);
}

fn stated_version(t: &mut Translator, item: Option<Item>) -> Found<Version> {
    let (version, item) = t.read(item, software::release)?;
    let text = item.value.text().unwrap_or_default();
    software::warn_of_prerelease(t, text, &item, version.series());
    Some((if software::is_prerelease(text) { version.series() } else { version }, item))
}

/// Upstream's tags and release branches name their series.
fn version_in(revision: &str) -> Option<Version> {
    let name = revision.trim_start_matches("refs/tags/").trim_start_matches("refs/heads/");
    let version = name.strip_prefix("release-").or(name.strip_prefix('v')).and_then(Version::leading)?;
    (version.major == 1).then(|| if software::is_prerelease(name) { version.series() } else { version })
}

/// `version`, or with a warning the nearest that can be had.
fn installable(t: &mut Translator, item: &Item, version: Version, distribution: Distribution) -> Version {
    let (nearest, fault) = if distribution == Distribution::Kind && kind::node_image(version).is_none() {
        let next = kind::IMAGES.into_iter().map(|image| image.kubernetes).find(|known| *known >= version);
        (next.unwrap_or(version), "has no node image of kind with a known digest")
    } else if version.series() < OLDEST_SERIES {
        (OLDEST_SERIES, "is older than sheerleg supports")
    } else {
        return version;
    };
    t.reader.warn(item, format!("Kubernetes {version} {fault}, so {nearest} is installed in its place; write that"));
    nearest
}

fn feature_gates(t: &mut Translator, item: Option<Item>) -> Option<Map> {
    let mut gates = Map::at(item.as_ref()?.key_at);
    let entries = t.reader.list(item.as_ref()).into_iter().filter_map(|entry| t.read(Some(entry), feature_gate));
    let last: BTreeMap<_, _> = entries.map(|((name, is_on), entry)| (name, tree::plain(entry.key_at, is_on))).collect();
    gates.extend(last.into_iter().map(|(name, value)| (name.into(), value.at, value)));
    gates.unless_empty()
}

fn feature_gate(text: &str) -> Checked<(String, bool)> {
    let gate = text.split_once('=').and_then(|(name, value)| Some((name.to_owned(), quantity::flag(value).ok()?)));
    gate.ok_or_else(|| format!("{} is not a feature gate; write NAME=true or NAME=false", quoted(text)))
}
