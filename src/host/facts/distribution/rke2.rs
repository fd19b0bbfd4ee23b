//! What a host has of RKE2.

use super::Lines;
use crate::catalog::distributions::rke2::Release;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Rke2Facts {
    pub installed: Option<Release>,
    pub from_rpms: bool,
    /// Its `config.yaml` is that of a node which joins, and not of the one that starts the cluster.
    pub names_a_server: bool,
    pub has_our_registries: bool,
    pub has_cis_sysctls: bool,
    /// The files in `config.yaml.d`, which win over `config.yaml`.
    pub drop_ins: Vec<String>,
}

impl Rke2Facts {
    pub(super) fn from_lines(lines: &Lines) -> Self {
        Self {
            installed: Release::parse(lines.text("release")),
            from_rpms: lines.flag("rpms"),
            names_a_server: lines.flag("names-a-server"),
            has_our_registries: lines.flag("our-registries"),
            has_cis_sysctls: lines.flag("cis-sysctls"),
            drop_ins: lines.all("drop-in").map(String::from).collect(),
        }
    }
}
