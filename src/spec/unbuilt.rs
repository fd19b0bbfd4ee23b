//! What a valid file can ask for and this release cannot do. Building a feature deletes its entry.

use super::choice;
use super::fields::{Field, Shape};
use super::syntax::quantity;
use super::yaml::{Content, Value};

/// A section, a key in it, the values that are not built (none listed: any), and what is not done.
const UNBUILT: &[(&str, &str, &[&str], &str)] = &[
    ("provider", "ovirt", &[], "create machines on oVirt"),
    ("provider", "metal", &[], "install bare machines"),
    ("kubernetes", "distribution", &["okd"], "install OKD"),
];

/// Keys that only the features above would read.
const IDLE: &[(&str, &[&str])] = &[
    ("pool", &["cpus", "memory"]),
    ("pool.hosts", &["mac", "bmc", "bootstrap"]),
    ("kubernetes", &["baseDomain", "machineNetwork", "addons"]),
];

fn entry(section: &str, key: &str) -> Option<(&'static [&'static str], &'static str)> {
    UNBUILT.iter().find(|entry| (entry.0, entry.1) == (section, key)).map(|entry| (entry.2, entry.3))
}

pub fn complaint(section: &str, field: &Field, value: &Value) -> Option<String> {
    let (values, action) = entry(section, field.key)?;
    let asked = match &value.content {
        _ if value.is_null() && matches!(field.shape, Shape::List(_)) => false,
        Content::Scalar { text, .. } if !values.is_empty() => values.iter().any(|name| choice::same(text, name)),
        Content::Scalar { text, .. } => quantity::flag(text) != Ok(false),
        Content::List(items) => !items.is_empty(),
        Content::Map(_) => true,
    };
    let cure = if section == "provider" { "use the provider local, ssh or aws" } else { "remove this setting" };
    asked.then(|| format!("this release does not {action} yet; {cure}"))
}

/// A sentence for the schema and the reference.
pub fn note(section: &str, key: &str) -> Option<String> {
    let is_idle = IDLE.iter().any(|(name, keys)| *name == section && keys.contains(&key));
    let what = match entry(section, key) {
        Some((values, _)) if !values.is_empty() => choice::either(values),
        None if !is_idle => return None,
        _ => "it".to_owned(),
    };
    Some(format!("This release does not act on {what}."))
}
