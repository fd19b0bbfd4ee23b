//! `nvidiaDriver`, `containerRuntime` and `nvidiaContainerToolkit`.

use super::section::Found;
use super::{Map, Section, Translator, tree};
use crate::catalog::Version;
use crate::catalog::driver::branch_of;
use crate::spec::fields::LAST_BRANCH;
use crate::spec::problem::quoted;
use crate::spec::read::Item;
use crate::spec::syntax::{names, quantity};
use crate::spec::yaml::Value;
use crate::spec::{Channel, CheckedUrl, Distribution, RuntimeName};

const DRIVER: &[&str] = &["install", "source", "package", "runfile", "git", "branch", "version"];
const RUNTIME: &[&str] = &["install", "name", "source", "package", "git", "latest", "version"];
const TOOLKIT: &[&str] = &["install", "source", "package", "git", "latest", "enableCDI", "version"];
const SOURCES: &[&str] = &["package", "git", "latest"];

pub const NOT_INSTALLED: &str = "`install` is not true";

/// Sets the file's `runtime` and `gpu`, and returns the runtime that it names.
pub fn read(
    t: &mut Translator,
    spec: &mut Section,
    cluster: Option<Distribution>,
    file: &mut Map,
) -> Option<RuntimeName> {
    let driver = t.inner(spec, "nvidiaDriver", DRIVER);
    let toolkit = t.inner(spec, "nvidiaContainerToolkit", TOOLKIT);
    let subject = if toolkit.is_written { &toolkit } else { &driver }.item.clone();
    let mut gpu = if driver.is_written { driver.map() } else { toolkit.map() };
    let (driver, toolkit) = (self::driver(t, driver), self::toolkit(t, toolkit, cluster));

    let runtime = t.inner(spec, "containerRuntime", RUNTIME);
    let runtime = self::runtime(t, runtime, cluster, toolkit.is_some());
    let name = runtime.as_ref().map(|(name, _)| *name);
    file.offer("runtime", runtime.map(|(_, settings)| settings));

    let lacks_toolkit = driver.is_some() && toolkit.is_none();
    gpu.offer("driver", driver);
    gpu.offer("toolkit", toolkit);
    let Some(mut gpu) = gpu.unless_empty() else { return name };
    if cluster.is_some() {
        // Holodeck installs none, and its users bring their own.
        gpu.plain("devicePlugin", false);
    }
    if lacks_toolkit && cluster.is_some() {
        t.reader.warn(
            &subject,
            "the container toolkit is installed too, since `verify` runs a pod on each GPU that has a driver; \
             set `nvidiaContainerToolkit.install` to true",
        );
    } else if lacks_toolkit && name.is_some() {
        gpu.plain("toolkit", false);
    }
    file.set("gpu", gpu);
    name
}

/// The first of `sources` is the default.
pub fn source(t: &mut Translator, section: &mut Section, sources: &[&'static str]) -> &'static str {
    let said = t.choice(section.take("source"), sources).map(|(source, _)| source);
    said.or(sources.first().copied()).unwrap_or_default()
}

pub fn close_for(t: &mut Translator, section: Section, source: &str) {
    t.close(section, &format!("`source` is {source}"));
}

/// The native `git` for the sources `git` and `latest`, and the name of the ref or branch.
pub fn git(t: &mut Translator, parent: &mut Section, source: &str, usual_branch: &str) -> (Map, Option<Item>) {
    let key = if source == "git" { "ref" } else { "track" };
    let mut section = t.inner(parent, source, &["repo", key]);
    let mut git = section.map();
    let repo = section.take("repo");
    match repo.as_ref().and_then(|item| Some((item, item.value.text()?.strip_prefix("git@github.com:")?))) {
        Some((item, path)) => {
            t.reader.warn(item, "a node has no SSH key for GitHub, so this is fetched over HTTPS; write that URL");
            git.set("repo", tree::text(item.value.at, format!("https://github.com/{path}")));
        }
        None => git.copy("repo", repo),
    }
    let (native, revision) = match source {
        "git" => ("ref", t.require(&mut section, key, "with `source: git`, set `git.ref` to a tag, branch or commit")),
        _ => ("branch", section.take(key)),
    };
    git.say(native, usual_branch);
    git.copy(native, revision.clone());
    (git, revision)
}

fn driver(t: &mut Translator, mut section: Section) -> Option<Map> {
    if !t.is_on(&mut section, "install") {
        t.close(section, NOT_INSTALLED);
        return None;
    }
    let mut driver = section.map();
    let source = source(t, &mut section, &["package", "runfile", "git"]);
    match source {
        "package" => driver_package(t, &mut section, &mut driver),
        "git" => driver.set("git", git(t, &mut section, source, "main").0),
        _ => {
            let mut runfile = t.inner(&mut section, source, &["url", "checksum"]);
            let url = t.require(&mut runfile, "url", "with `source: runfile`, set `runfile.url`");
            driver.offer(source, url.map(|url| download(runfile.map(), url, runfile.take("checksum"))));
        }
    }
    close_for(t, section, source);
    Some(driver)
}

/// `map`, with a `url` and its `sha256`.
pub fn download(mut map: Map, url: Item, checksum: Option<Item>) -> Map {
    let unknown = tree::text(url.value.at, CheckedUrl::UNKNOWN);
    map.set("url", url.value);
    map.set("sha256", checksum.map_or(unknown, |checksum| checksum.value));
    map
}

fn driver_package(t: &mut Translator, section: &mut Section, driver: &mut Map) {
    let mut package = t.inner(section, "package", &["branch", "version"]);
    let [branch, version] = ["branch", "version"].map(|key| t.either(package.take(key), section.take(key)));
    let branch = t.read(branch, |text| quantity::whole(text, 1, LAST_BRANCH));
    // A package's revision may follow, and a lone number is a branch.
    let version = t.read(version, |text| match text.split('-').next().unwrap_or(text) {
        branch if quantity::whole(branch, 1, LAST_BRANCH).is_ok() => Ok(branch.to_owned()),
        release => names::driver_version(release),
    });
    match (version, branch) {
        (Some((version, item)), branch) => {
            let other = branch.filter(|(branch, _)| Some(*branch) != branch_of(&version));
            t.unused(other.map(|(_, item)| item), "`version` decides the branch");
            driver.set(if version.contains('.') { "version" } else { "branch" }, t.pin(&item, &version));
        }
        (None, Some((branch, item))) => driver.set("branch", t.pin(&item, branch)),
        (None, None) => {}
    }
}

fn toolkit(t: &mut Translator, mut section: Section, cluster: Option<Distribution>) -> Option<Map> {
    if !t.is_on(&mut section, "install") {
        t.close(section, NOT_INSTALLED);
        return None;
    }
    let mut toolkit = section.map();
    let source = source(t, &mut section, SOURCES);
    if source == "package" {
        let mut package = t.inner(&mut section, source, &["channel", "version"]);
        toolkit.offer("version", package_version(t, &mut package, &mut section));
        let channel = t.choice(package.take("channel"), Channel::NAMES);
        toolkit.offer("channel", channel.map(|(channel, item)| tree::text(item.value.at, channel)));
    } else {
        toolkit.set("git", git(t, &mut section, source, "main").0);
    }
    toolkit.plain("cdi", t.is_on(&mut section, "enableCDI"));
    if cluster != Some(Distribution::Microk8s) {
        toolkit.plain("defaultRuntime", true);
    }
    close_for(t, section, source);
    Some(toolkit)
}

fn runtime(
    t: &mut Translator,
    mut section: Section,
    cluster: Option<Distribution>,
    has_toolkit: bool,
) -> Option<(RuntimeName, Map)> {
    if cluster == Some(Distribution::Microk8s) {
        t.close(section, "MicroK8s brings its own runtime");
        return None;
    }
    let install = t.flag(&mut section, "install");
    let is_asked = install.as_ref().is_some_and(|(is_on, _)| *is_on);
    if !is_asked && cluster.is_none() && !has_toolkit {
        t.close(section, NOT_INSTALLED);
        return None;
    }
    let refusal = install.filter(|_| !is_asked).map(|(_, item)| item);
    t.unused(refusal, "Kubernetes and the toolkit need a runtime, which is installed where the machine has none");

    let mut runtime = section.map();
    let named: Found<RuntimeName> = t.read(section.take("name"), str::parse);
    let name = match (cluster, named) {
        (Some(Distribution::Kind), Some((other, item))) if other != RuntimeName::Docker => {
            const REASON: &str = "kind runs in Docker, which is installed in this runtime's place";
            t.unused(Some(item), REASON);
            t.close(section, REASON);
            runtime.say("name", RuntimeName::Docker);
            return Some((RuntimeName::Docker, runtime));
        }
        (Some(Distribution::Kind), _) => RuntimeName::Docker,
        (_, named) => named.map_or(RuntimeName::Containerd, |(name, _)| name),
    };
    runtime.say("name", name);
    if !is_asked {
        t.close(section, NOT_INSTALLED);
        return Some((name, runtime));
    }
    let source = source(t, &mut section, SOURCES);
    if source == "package" {
        let mut package = t.inner(&mut section, source, &["version"]);
        runtime.offer("version", package_version(t, &mut package, &mut section));
    } else {
        let usual_branch = if name == RuntimeName::Docker { "master" } else { "main" };
        runtime.set("git", git(t, &mut section, source, usual_branch).0);
    }
    close_for(t, section, source);
    Some((name, runtime))
}

/// Holodeck hands a version to the package manager, so it may be spelled `5:24.0.0-1~ubuntu.22.04~jammy`.
fn package_version(t: &mut Translator, package: &mut Section, parent: &mut Section) -> Option<Value> {
    let item = t.either(package.take("version"), parent.take("version"));
    let (text, item) = t.word(item).filter(|(text, _)| !text.eq_ignore_ascii_case("latest"))?;
    if text.trim_start_matches('v').parse::<u32>().is_ok() {
        let complaint = "names no series, so the repository's newest is installed; write MAJOR.MINOR";
        t.reader.warn(&item, format!("{} {complaint}", quoted(&text)));
        return None;
    }
    let (version, item) = t.read(Some(item), release)?;
    warn_of_prerelease(t, &text, &item, version);
    Some(t.pin(&item, version))
}

pub fn release(text: &str) -> Result<Version, String> {
    Version::leading(text).map_or_else(|| text.parse(), Ok)
}

pub fn is_prerelease(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphabetic()).any(|word| matches!(word, "alpha" | "beta" | "rc"))
}

pub fn warn_of_prerelease(t: &mut Translator, text: &str, item: &Item, installed: Version) {
    if is_prerelease(text) {
        let cure = "to have this very one, build its tag with `source: git`";
        t.reader.warn(item, format!("a pre-release cannot be pinned, so {installed} is asked for; {cure}"));
    }
}
