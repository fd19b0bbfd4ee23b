//! convert.

use std::path::Path;

use serde_json::json;

use super::output::note;
use super::{Ending, Exit, Shell};
use crate::failure::Failure;
use crate::spec::{self, Source, foreign};

pub(super) fn convert(shell: &Shell, path: &Path) -> Ending {
    let source = Source::read(path)?;
    if !foreign::is_holodeck(&source) {
        // A file that is not even YAML gets its own errors.
        spec::parse(&source)?;
        let failure = Failure::usage(format!("{} is a sheerleg file already", source.name));
        return Err(failure.cure("use it as it is; `convert` reads Holodeck's Environments").into());
    }
    let (file, warnings) = foreign::convert(&source)?;
    for warning in &warnings {
        note(&warning.render(console::colors_enabled_stderr()));
    }
    if std::env::current_dir().is_ok_and(|here| here != source.directory) {
        note(&format!("any relative path in this starts at {}; save it there", source.directory.display()));
    }
    shell.output.result(&json!({"file": file, "warnings": warnings}), |_| file.clone())?;
    Ok(Exit::Done)
}
