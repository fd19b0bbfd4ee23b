//! NVIDIA Holodeck's `Environment`, as of its release 0.3.7.

mod access;
mod kubernetes;
mod machines;
mod section;
mod software;
mod templates;

use section::{Section, Translator};

use super::Translation;
use super::tree::{self, Map};
use crate::catalog::sha256;
use crate::spec::problem::quoted;
use crate::spec::read::{Item, Reader};
use crate::spec::syntax::names::LONGEST_CLUSTER_NAME;
use crate::spec::yaml::Value;
use crate::spec::{API_VERSION, KIND};

const ROOT: &[&str] = &["apiVersion", "kind", "metadata", "spec", "status", "sheerleg"];
const METADATA: &[&str] = &["name", "namespace", "labels", "annotations", "creationTimestamp"];
const SPEC: &[&str] = &[
    "provider",
    "auth",
    "instance",
    "cluster",
    "kernel",
    "nvidiaDriver",
    "containerRuntime",
    "nvidiaContainerToolkit",
    "kubernetes",
    "loadBalancer",
    "customTemplates",
];

/// Holodeck itself asks for neither `apiVersion` nor `kind`.
pub fn is_environment(root: &Value) -> bool {
    fn get<'a>(map: &'a Value, key: &str) -> Option<&'a Value> {
        map.entries()?.iter().find(|entry| entry.key.eq_ignore_ascii_case(key)).map(|entry| &entry.value)
    }
    let said = |key| get(root, key).and_then(Value::text).map(str::to_ascii_lowercase);
    match (said("apiVersion"), said("kind")) {
        (None, None) => get(root, "spec").and_then(|spec| get(spec, "provider")).is_some(),
        (version, kind) => {
            version.is_some_and(|version| version.starts_with("holodeck")) || kind.as_deref() == Some("environment")
        }
    }
}

/// After an error the tree is still whole, so that the native reader adds only problems of its own.
pub fn translate(reader: &mut Reader, root: &Item) -> Translation {
    let t = &mut Translator { reader, pins: Vec::new(), paths: Vec::new() };
    let mut root = t.open(root.clone(), ROOT);
    let mut file = root.map();
    header(t, &mut root, &mut file);
    let mut spec = t.inner(&mut root, "spec", SPEC);
    let mut kernel = t.inner(&mut spec, "kernel", &["version"]);
    let kernel_version = kernel.take("version");
    let mut auth = t.inner(&mut spec, "auth", access::AUTH);
    let mut fleet = machines::read(t, &mut spec, &mut auth, kernel_version.as_ref());
    let cluster = kubernetes::read(t, &mut spec, &mut fleet);

    file.set("provider", fleet.provider.clone());
    file.offer("ssh", access::read(t, auth, &fleet).unless_empty());
    file.offer("nodes", tree::list(spec.at(), fleet.pools(t, cluster.as_ref().map(|cluster| cluster.distribution))));
    if let Some(version) = kernel_version {
        let (mut host, mut settings) = (kernel.map(), kernel.map());
        settings.set("version", version.value);
        host.set("kernel", settings);
        file.set("host", host);
    }
    let runtime = software::read(t, &mut spec, cluster.as_ref().map(|cluster| cluster.distribution), &mut file);
    let mut hooks = templates::read(t, &mut spec);
    hooks.prepare_login(runtime, cluster.is_some(), &fleet);
    file.offer("kubernetes", cluster.map(|cluster| cluster.settings));
    file.offer("hooks", hooks.into_list());

    let native = root.take("sheerleg").filter(|item| t.reader.named(item).is_some());
    t.close(root, "it records a run of Holodeck's, whose machines are not taken over");
    let tree = native.into_iter().fold(file.into(), |file, native| tree::merged(&file, &native.value));
    Translation { tree, pins: std::mem::take(&mut t.pins), paths: std::mem::take(&mut t.paths) }
}

fn header(t: &mut Translator, root: &mut Section, file: &mut Map) {
    for (key, known) in [("apiVersion", "holodeck.nvidia.com/v1alpha1"), ("kind", "Environment")] {
        if let Some((other, item)) = t.word(root.take(key)).filter(|(text, _)| !text.eq_ignore_ascii_case(known)) {
            t.reader.warn(&item, format!("{} is read as if it were {known}; write that", quoted(&other)));
        }
    }
    file.say("apiVersion", API_VERSION);
    file.say("kind", KIND);
    let mut metadata = t.inner(root, "metadata", METADATA);
    match t.word(metadata.take("name")) {
        Some((name, item)) => file.set("name", tree::text(item.value.at, dns_label(&name, LONGEST_CLUSTER_NAME))),
        None => file.say("name", "holodeck"),
    }
    t.close(metadata, "it reaches no machine in Holodeck either");
}

/// The nearest valid name. One that loses more than its case and punctuation ends in a digest, and so stays its own.
fn dns_label(name: &str, longest: usize) -> String {
    const DIGITS: usize = 6;
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let label = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    if name.is_ascii() && (1..=longest).contains(&label.len()) {
        return label;
    }
    let start = label[..label.len().min(longest - DIGITS - 1)].trim_end_matches('-');
    format!("{start}-{}", &sha256(name)[..DIGITS]).trim_start_matches('-').into()
}
