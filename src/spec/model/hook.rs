//! The user's own scripts.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::{CheckedUrl, Secret};
use crate::spec::choice::spelled;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hook {
    pub name: String,
    pub when: HookPoint,
    pub script: HookScript,
    /// Empty: every pool.
    pub pools: Vec<String>,
    pub env: BTreeMap<String, Secret>,
    pub run_as: RunAs,
    pub timeout: Duration,
    pub continue_on_error: bool,
    /// A shell test. The hook runs again when it fails.
    pub unless: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HookScript {
    Inline(String),
    File { path: PathBuf, sha256: Option<String> },
    Url(CheckedUrl),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HookPoint {
    PreInstall,
    PostRuntime,
    PostToolkit,
    PostKubernetes,
    PostInstall,
}

spelled!(HookPoint {
    PreInstall => "pre-install",
    PostRuntime => "post-runtime",
    PostToolkit => "post-toolkit",
    PostKubernetes => "post-kubernetes",
    PostInstall => "post-install",
});

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum RunAs {
    #[default]
    Root,
    Login,
}

spelled!(RunAs { Root => "root", Login => "login" });
