//! What `--cachepath` stands for.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::cli::Error;
use crate::cli::load::Loaded;
use crate::failure::Failure;
use crate::host::quote;
use crate::state::Home;

pub(super) struct Cache {
    pub home: Home,
    /// Has an `ID.yaml` for each environment.
    directory: PathBuf,
    /// For a command that a message suggests: ` -c DIRECTORY`, or nothing.
    pub option: String,
}

impl Cache {
    /// A directory of the user's holds the state too, so that it can be handed from job to job.
    pub fn at(cachepath: Option<&OsStr>) -> Result<Self, Failure> {
        let usual = std::env::home_dir().map(|home| home.join(".cache/holodeck"));
        let absolute = |path| std::path::absolute(path).map_err(|error| Failure::io("find", Path::new(path), &error));
        match cachepath.filter(|path| !path.is_empty()).map(absolute).transpose()? {
            Some(directory) if Some(&directory) != usual.as_ref() => {
                let option = format!(" -c {}", quote(&directory.to_string_lossy()));
                Ok(Self { home: Home::at(&directory)?, directory, option })
            }
            _ => {
                let home = Home::from_environment()?;
                Ok(Self {
                    directory: usual.unwrap_or_else(|| home.directory().to_owned()),
                    home,
                    option: String::new(),
                })
            }
        }
    }

    pub fn file(&self, id: &str) -> PathBuf {
        self.directory.join(format!("{id}.yaml"))
    }

    pub fn load(&self, id: &str) -> Result<Loaded, Error> {
        let store = self.home.cluster(id)?;
        if !store.exists() && self.file(id).exists() {
            return Err(Failure::usage(format!("there is no cluster named {id}"))
                .cause(format!("{} was written by Holodeck, or for another state directory", self.file(id).display()))
                .cure("use the tool that created it, or remove its VPC with `sheerleg cleanup`")
                .into());
        }
        Loaded::of(store.require()?.source, self.home.clone())
    }
}
