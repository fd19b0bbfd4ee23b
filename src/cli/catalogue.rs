//! init, os, schema and completions: the commands that need no cluster.

use std::io::{ErrorKind, Write};

use clap::CommandFactory;
use serde_json::json;

use super::args::{Arguments, FileOption, OsCommand};
use super::{Ending, Exit, Shell, render};
use crate::catalog::{Arch, Os};
use crate::failure::Failure;
use crate::host::quote;
use crate::spec;

pub(super) fn init(shell: &Shell, provider: &str, os: &Os, file: &FileOption) -> Ending {
    let (starter, path) = (spec::starter(provider, os)?, file.path());
    if path.as_os_str() == "-" {
        shell.output.text(&starter)?;
        return Ok(Exit::Done);
    }
    let written = std::fs::File::create_new(path).and_then(|mut new| new.write_all(starter.as_bytes()));
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            Failure::usage(format!("{} exists already", path.display())).cure("name another file with -f")
        }
        _ => Failure::io("write", path, &error),
    })?;
    let path = path.display().to_string();
    let option = file.file.as_ref().map_or(String::new(), |_| format!(" -f {}", quote(&path)));
    let text = format!("Wrote {path}. Edit it, then run `sheerleg plan{option}` and `sheerleg up{option}`.");
    shell.output.result(&json!({"path": path}), |_| text)?;
    Ok(Exit::Done)
}

pub(super) async fn os(shell: &Shell, command: &OsCommand) -> Ending {
    match command {
        OsCommand::List => {
            let all: Vec<_> = Os::all().iter().map(|os| json!(os)).collect();
            let columns =
                [("ID", "id"), ("NAME", "title"), ("PACKAGES", "packageManager"), ("CLOUD USER", "cloudUser")];
            shell.output.result(&json!({"os": all}), |_| render::table(&columns, &all))?;
        }
        OsCommand::Describe { id } => shell.output.result(id, describe)?,
        OsCommand::Ami(arguments) => return super::cloud::ami(shell, arguments).await,
    }
    Ok(Exit::Done)
}

fn describe(os: &Os) -> String {
    let repository = os.containerd_repository(Arch::default()).map_or("the distribution".into(), |source| source.url);
    let rows = [
        ("name", os.title.clone()),
        ("family", os.family.name.into()),
        ("package manager", os.package_manager.name().into()),
        ("architectures", Arch::ALL.map(Arch::name).join(", ")),
        ("cloud user", os.cloud_user.into()),
        ("container image", os.container_image.clone()),
        ("containerd", format!("{} from {repository}", os.containerd_package())),
        ("base packages", os.pod_networking.join(", ")),
    ];
    rows.iter().fold(os.id.clone(), |text, (label, value)| format!("{text}\n  {label:<17}{value}"))
}

pub(super) fn schema(shell: &Shell) -> Ending {
    shell.output.json(&spec::schema())?;
    Ok(Exit::Done)
}

pub(super) fn completions(shell: &Shell, kind: clap_complete::Shell) -> Ending {
    let mut script = Vec::new();
    clap_complete::generate(kind, &mut Arguments::command(), "sheerleg", &mut script);
    shell.output.text(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Done)
}
