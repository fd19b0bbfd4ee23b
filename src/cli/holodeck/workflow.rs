//! How a step talks to GitHub's runner: through variables, and the files that some of them name.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};

/// The runner sets an input that was left out, and a secret that does not exist, to nothing.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) fn input(name: &str) -> Option<String> {
    variable(&format!("INPUT_{}", name.to_uppercase()))
}

/// What the main step gave to `GITHUB_STATE`.
pub(super) fn saved(name: &str) -> Option<String> {
    variable(&format!("STATE_{name}"))
}

pub(super) fn path(name: &str) -> Result<PathBuf> {
    let unset = || Failure::usage(format!("${name} is not set")).cure("run this as a step of a GitHub workflow");
    variable(name).map(PathBuf::from).ok_or_else(unset)
}

/// Adds to the file that the variable `file` names. The runner reads it when the step ends, however it ends.
pub(super) fn append(file: &str, entries: &[(&str, &str)]) -> Result<()> {
    if let Some((name, _)) = entries.iter().find(|(_, value)| value.contains(['\n', '\r'])) {
        return Err(Failure::usage(format!("cannot hand `{name}` to the runner")).cause("it has a line break"));
    }
    let text: String = entries.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
    let write = |path: &Path| OpenOptions::new().append(true).open(path)?.write_all(text.as_bytes());
    let path = path(file)?;
    write(&path).map_err(|error| Failure::io("write", &path, &error))
}
