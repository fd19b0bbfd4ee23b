//! The kubeconfig, where the user asks for a copy.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Engine;
use crate::failure::{Failure, Result};
use crate::progress::CLUSTER;
use crate::state::write_private;

impl Engine<'_> {
    /// A file that is there, and is not this cluster's kubeconfig, is kept under another name.
    pub fn copy_kubeconfig(&self, kubeconfig: &str, path: &Path) -> Result<()> {
        match std::fs::read(path) {
            Ok(present) if present == kubeconfig.as_bytes() => return Ok(()),
            Ok(present) if !present.is_empty() && !is_only_for(&present, &self.spec.name) => {
                let aside = free_name_beside(path);
                std::fs::rename(path, &aside).map_err(|error| Failure::io("move aside", path, &error))?;
                self.warn(CLUSTER, &format!("what was in {} is now in {}", path.display(), aside.display()));
            }
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                return Err(Failure::io("read", path, &error));
            }
            _ => {}
        }
        write_private(path, kubeconfig)
    }
}

fn is_only_for(text: &[u8], cluster: &str) -> bool {
    let config: Value = serde_saphyr::from_slice(text).unwrap_or_default();
    let is_ours =
        |list: &str| matches!(config[list].as_array().map(Vec::as_slice), Some([one]) if one["name"] == cluster);
    ["clusters", "contexts", "users"].into_iter().all(is_ours)
}

fn free_name_beside(path: &Path) -> PathBuf {
    let mut aside = path.with_added_extension("old");
    while aside.symlink_metadata().is_ok() {
        aside.add_extension("old");
    }
    aside
}
