//! What Holodeck's verbs remember of a cluster, beside its record.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::catalog::sha256;
use crate::spec::Source;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EnvironmentRecord {
    pub provenance: Provenance,
    /// Where scripts read of it. Removed with the cluster.
    pub cache_file: PathBuf,
    pub sighting: Option<Sighting>,
}

/// The file that a cluster came from, as the user wrote it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Provenance {
    /// The name that the user gave the cluster.
    name: String,
    /// Absent for standard input.
    path: Option<PathBuf>,
    sha256: String,
}

impl Provenance {
    pub fn of(name: &str, source: &Source) -> Self {
        // The directory is the file's own, or for some Environments the one that its name is relative to.
        let named = Path::new(&source.name);
        let mut places = [named.as_os_str()].into_iter().chain(named.file_name());
        let path = places.find_map(|place| source.directory.join(place).canonicalize().ok());
        Self { name: name.into(), path, sha256: sha256(&source.text) }
    }

    /// A file stays the same one when it is edited, and when it is moved.
    pub fn is_same_file(&self, other: &Self) -> bool {
        self.name == other.name && (self.sha256 == other.sha256 || self.path.is_some() && self.path == other.path)
    }
}

/// What the provider last said.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Sighting {
    pub at: Timestamp,
    /// The load balancer's name.
    pub balancer: Option<String>,
    /// The properties of each running machine, by its node's name.
    pub machines: BTreeMap<String, BTreeMap<String, String>>,
}
