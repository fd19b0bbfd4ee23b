//! driver-image.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use console::style;
use serde_json::{Value, json};

use super::args::FileOption;
use super::output::note;
use super::{Ending, Exit, Shell, until_interrupted};
use crate::catalog::Arch;
use crate::catalog::driver_image::ServicePack;
use crate::driver_image::{Build, Credentials, Order, Tool, Wishes};
use crate::failure::{Failure, Result};
use crate::spec::{self, Mirrors, Source};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Build it for SLES, and push it under the name that the operator will ask for
    #[command(
        after_help = "Flags come before what the cluster file says. With --image, the file is read only if -f names it."
    )]
    Build(Box<Arguments>),
}

#[derive(Debug, Args)]
pub struct Arguments {
    /// The image's name, with no tag [default: the file's gpu.driver.image]
    #[arg(long, value_name = "REGISTRY/NAME")]
    image: Option<String>,

    /// Such as 15.7 or 16.0 [default: the kernel's]
    #[arg(long, value_name = "RELEASE")]
    service_pack: Option<ServicePack>,

    /// A release, or a branch for its newest; the tag begins with it [default: the file's]
    #[arg(long, value_name = "VERSION")]
    driver: Option<String>,

    /// Precompile for this kernel, as `uname -r` prints it; otherwise each node compiles
    #[arg(long, value_name = "RELEASE")]
    kernel: Option<String>,

    /// The nodes' architecture [default: the pool's, else x86_64]
    #[arg(long)]
    arch: Option<Arch>,

    #[command(flatten)]
    file: FileOption,

    /// Only for this pool of the file
    #[arg(long, value_name = "NAME")]
    pool: Option<String>,

    /// podman, buildah or docker [default: the first that is installed]
    #[arg(long)]
    engine: Option<Tool>,

    /// The image to start from [default: SUSE's bci-base of the service pack]
    #[arg(long, value_name = "IMAGE")]
    base: Option<String>,

    /// A registered host's /etc/zypp/credentials.d/SCCcredentials [default: this machine's]
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,

    /// That host's /etc/SUSEConnect, if it is registered with RMT
    #[arg(long, value_name = "FILE")]
    suseconnect: Option<PathBuf>,

    /// Leave the image on this machine
    #[arg(long)]
    no_push: bool,

    /// Only write the build context there, and print the command that builds it
    #[arg(long, value_name = "DIRECTORY", conflicts_with = "no_push")]
    context: Option<PathBuf>,
}

pub(super) async fn run(shell: &Shell, Command::Build(arguments): &Command) -> Ending {
    let Arguments { image, service_pack, driver, kernel, arch, file, pool, .. } = arguments.as_ref();
    let reads_file = file.file.is_some() || pool.is_some() || (image.is_none() && file.path().exists());
    let spec = if reads_file { Some(spec::parse(&Source::read(file.path())?)?.spec) } else { None };
    let wishes = Wishes {
        pool: pool.clone(),
        image: image.clone(),
        service_pack: *service_pack,
        driver: driver.clone(),
        kernel: kernel.clone(),
        arch: *arch,
    };
    let orders = wishes.orders(spec.as_ref())?;
    if arguments.context.is_some() && orders.len() > 1 {
        return Err(Failure::usage("the file has several driver images").cure("choose one with --pool").into());
    }
    let mirrors = spec.map(|spec| spec.mirrors).unwrap_or_default();
    let credentials = Credentials::new(arguments.credentials.as_deref(), arguments.suseconnect.as_deref())?;
    let mut images = Vec::new();
    for order in &orders {
        images.push(until_interrupted(arguments.carry_out(order, &credentials, &mirrors)).await?);
    }
    let lines = images.iter().filter_map(|image| image["command"].as_str().or(image["image"].as_str()));
    let text = lines.collect::<Vec<_>>().join("\n");
    shell.output.result(&json!({"images": images}), |_| text)?;
    Ok(Exit::Done)
}

impl Arguments {
    async fn carry_out(&self, order: &Order, credentials: &Credentials, mirrors: &Mirrors) -> Result<Value> {
        if let Some(other) = &order.file_asks_for {
            let label = style("warning:").yellow().bold().for_stderr();
            note(&format!(
                "{label} with the file as it is, the operator asks for {other}, not for {}",
                order.reference()
            ));
        }
        let tool = self.engine.unwrap_or_else(Tool::found);
        let build = Build { order, tool, base: self.base.as_deref(), credentials, mirrors, echo: &note };
        let mut report = json!({
            "image": order.reference(),
            "servicePack": order.service_pack.to_string(),
            "driver": order.driver,
            "kernel": order.kernel,
            "arch": order.arch,
            "pushed": false,
        });
        if let Some(directory) = &self.context {
            report["command"] = build.write_context(directory)?.into();
            return Ok(report);
        }
        build.build().await?;
        if !self.no_push {
            build.push().await?;
            report["pushed"] = true.into();
        }
        Ok(report)
    }
}
