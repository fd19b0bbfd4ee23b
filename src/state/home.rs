//! Where state lives.

use std::path::{Path, PathBuf};

use super::Store;
use crate::failure::{Failure, Result};
use crate::spec::is_cluster_name;

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    pub fn at(directory: &Path) -> Result<Self> {
        std::path::absolute(directory).map(Self).map_err(|error| Failure::io("find", directory, &error))
    }

    /// `$SHEERLEG_HOME`, else the XDG state directory.
    pub fn from_environment() -> Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let directory = variable("SHEERLEG_HOME")
            .or_else(|| variable("XDG_STATE_HOME").filter(|path| path.is_absolute()).map(|path| path.join("sheerleg")))
            .or_else(|| std::env::home_dir().map(|home| home.join(".local/state/sheerleg")))
            .ok_or_else(|| Failure::usage("there is no home directory to keep state in").cure("set SHEERLEG_HOME"))?;
        Self::at(&directory)
    }

    pub fn directory(&self) -> &Path {
        &self.0
    }

    pub fn cluster(&self, name: &str) -> Result<Store> {
        if !is_cluster_name(name) {
            let failure = Failure::usage(format!("`{}` is not a cluster's name", name.escape_debug()));
            return Err(failure.cure("`sheerleg list` shows the clusters; a file goes after -f"));
        }
        // The lock is outside the directory, so that it outlives the directory's removal.
        Ok(Store::new(name, self.clusters_directory().join(name), self.0.join("locks").join(name)))
    }

    /// Every cluster that has a record, by name.
    pub fn clusters(&self) -> Result<Vec<Store>> {
        let directory = self.clusters_directory();
        let entries = match std::fs::read_dir(&directory) {
            Ok(entries) => entries,
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            Err(error) => return Err(Failure::io("read", &directory, &error)),
        };
        let stores = entries.flatten().filter_map(|entry| self.cluster(entry.file_name().to_str()?).ok());
        let mut stores: Vec<Store> = stores.filter(Store::exists).collect();
        stores.sort_by(|a, b| a.name().cmp(b.name()));
        Ok(stores)
    }

    /// Verified downloads, shared by all clusters.
    pub fn cache(&self) -> PathBuf {
        self.0.join("cache")
    }

    fn clusters_directory(&self) -> PathBuf {
        self.0.join("clusters")
    }
}
