//! Tells the OS from `/etc/os-release`.

use std::collections::BTreeMap;

use super::{ContainerdSource, Os, os_table};

/// Variants whose root file system no package manager may change.
const IMMUTABLE_VARIANTS: [&str; 5] = ["coreos", "iot", "silverblue", "kinoite", "transactional"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct OsRelease(BTreeMap<String, String>);

impl OsRelease {
    pub fn parse(text: &str) -> Self {
        let fields = text.lines().filter_map(|line| {
            let (key, value) = line.trim().split_once('=')?;
            Some((key.to_owned(), shlex::split(value)?.join(" ")))
        });
        Self(fields.collect())
    }

    /// Empty where it is absent.
    pub fn field(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    /// The name that a person knows the system by.
    pub fn title(&self) -> String {
        match (self.field("PRETTY_NAME"), self.field("ID")) {
            ("", "") => "a system without /etc/os-release".into(),
            ("", id) => format!("{id} {}", self.field("VERSION_ID")),
            (pretty, _) => pretty.into(),
        }
    }

    /// By `ID`, then by `ID_LIKE`.
    pub fn detect(&self) -> Option<Os> {
        if IMMUTABLE_VARIANTS.contains(&self.field("VARIANT_ID")) {
            return None;
        }
        if self.has_listed_id() {
            // A release that the catalogue lacks must not pass as its relative's.
            return self.release_of(self.field("ID"));
        }
        let by_relative = self.field("ID_LIKE").split_whitespace().find_map(|id| self.release_of(id));
        by_relative.or_else(|| self.by_platform()).or_else(|| self.by_codename())
    }

    /// Whether the host can be what a file says that it is. A distribution
    /// that the catalogue does not list is taken at the file's word, within its family.
    pub fn agrees_with(&self, os: &Os) -> bool {
        let detected = self.detect();
        if self.has_listed_id() {
            return detected.is_some_and(|found| found.id == os.id);
        }
        match detected {
            Some(found) => found.family == os.family && found.release == os.release,
            None => Os::all().iter().any(|relative| {
                relative.family == os.family
                    && self.field("ID_LIKE").split_whitespace().any(|id| id == relative.release_id)
            }),
        }
    }

    fn has_listed_id(&self) -> bool {
        Os::all().iter().any(|os| os.release_id == self.field("ID"))
    }

    fn release_of(&self, id: &str) -> Option<Os> {
        let version = self.field("VERSION_ID");
        if id == "fedora" {
            return os_table::fedora(version.parse().ok()?);
        }
        let major = version.split('.').next()?;
        Os::all().into_iter().find(|os| os.release_id == id && (os.release == version || os.release == major))
    }

    /// Oracle Linux says that it is like Fedora, and names its RHEL only here.
    fn by_platform(&self) -> Option<Os> {
        format!("rhel-{}", self.field("PLATFORM_ID").strip_prefix("platform:el")?).parse().ok()
    }

    /// Derivatives of Ubuntu and Debian number their releases in their own way.
    fn by_codename(&self) -> Option<Os> {
        ["UBUNTU_CODENAME", "DEBIAN_CODENAME", "VERSION_CODENAME"].into_iter().find_map(|key| {
            Os::all().into_iter().find(
                |os| matches!(os.containerd, ContainerdSource::DockerDeb { codename } if codename == self.field(key)),
            )
        })
    }
}
