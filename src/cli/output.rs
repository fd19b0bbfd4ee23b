//! Results go to standard output, and everything else to standard error.

use std::cell::Cell;
use std::io::{ErrorKind, Write};

use console::style;
use serde::Serialize;
use serde_json::json;

use super::Error;
use super::args::Format;
use crate::failure::{Failure, Result};

const SCHEMA_VERSION: u32 = 1;

pub(super) struct Output {
    format: Format,
    /// Standard output holds one document, never two.
    has_result: Cell<bool>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Versioned<'a, T> {
    schema_version: u32,
    #[serde(flatten)]
    document: &'a T,
}

impl Output {
    pub fn new(format: Format) -> Self {
        Self { format, has_result: Cell::new(false) }
    }

    pub fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    pub fn is_text(&self) -> bool {
        self.format == Format::Text
    }

    /// The document, or its text.
    pub fn result<T: Serialize>(&self, document: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        let versioned = Versioned { schema_version: SCHEMA_VERSION, document };
        match self.format {
            Format::Text => self.text(&text(document)),
            Format::Json => self.json(&versioned),
            Format::Yaml => self.text(&yaml(&versioned)?),
        }
    }

    pub fn json(&self, document: &impl Serialize) -> Result<()> {
        let text =
            serde_json::to_string_pretty(document).map_err(|error| Failure::new("cannot print JSON").cause(error))?;
        self.text(&text)
    }

    /// A reader that has had enough, such as `head`, is no error.
    pub fn text(&self, text: &str) -> Result<()> {
        self.has_result.set(true);
        let mut out = std::io::stdout().lock();
        match writeln!(out, "{}", text.trim_end_matches('\n')).and_then(|()| out.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(Failure::new("cannot print the result").cause(error))
            }
            _ => Ok(()),
        }
    }

    pub fn error(&self, error: &Error) {
        let errors = match error {
            Error::File(problems) => {
                note(&problems.render(console::colors_enabled_stderr()));
                json!(problems.list())
            }
            Error::Run(failures) => {
                for failure in failures {
                    note(&format!("{} {failure}", style("error:").red().bold().for_stderr()));
                }
                json!(failures)
            }
        };
        if !self.is_text() && !self.has_result.get() {
            let _ = self.result(&json!({"errors": errors}), |_| String::new());
        }
    }
}

/// No long line is folded, since scripts read these with grep too.
pub(super) fn yaml(document: &impl Serialize) -> Result<String> {
    let options = serde_saphyr::ser_options! { prefer_block_scalars: false };
    serde_saphyr::to_string_with_options(document, options)
        .map_err(|error| Failure::new("cannot write YAML").cause(error))
}

/// `eprintln!` would panic on a closed pipe.
pub(super) fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}
