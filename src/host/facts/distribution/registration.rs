//! Whether a SUSE host is registered, and for which modules.

use super::Lines;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Registration {
    pub registered: bool,
    /// A cloud's image, which registers with that cloud's update servers.
    pub cloud_guest: bool,
    /// It is doing that now, as it does at its first boot.
    pub registering: bool,
    pub products: Vec<String>,
    /// The aliases of its own that are enabled.
    pub repositories: Vec<String>,
}

impl Registration {
    pub(super) fn from_lines(lines: &Lines) -> Self {
        Self {
            registered: lines.flag("registered"),
            cloud_guest: lines.flag("cloud-guest"),
            registering: lines.flag("registering"),
            products: lines.all("product").map(String::from).collect(),
            repositories: lines.all("repository").map(String::from).collect(),
        }
    }

    /// Activated, or served by a mirror that keeps SUSE's names: `sle-module-containers`.
    pub fn has_module(&self, identifier: &str) -> bool {
        let mut names = self.products.iter().chain(&self.repositories);
        names.any(|name| name.to_ascii_lowercase().contains(&identifier.to_ascii_lowercase()))
    }
}
