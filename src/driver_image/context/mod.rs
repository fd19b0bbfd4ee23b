//! The files from which an engine builds the image.

use std::cmp::Reverse;
use std::path::Path;

use super::Order;
use crate::catalog::PackageManager::Zypper;
use crate::catalog::driver::{self, Flavour, ModuleSource, Packaging};
use crate::failure::{Failure, Result};
use crate::host::facts::driver::DRIVER_STATE;
use crate::host::resources::{Command, Packages, Repository, Resource};
use crate::host::{FAIL, Library, Script, Step, plan_for_fresh_machine, whole_script};
use crate::recipes;
use crate::spec::Mirrors;

const CONTAINERFILE: &str = include_str!("Containerfile");
const INSTALL: Library = include_str!("install.sh");
const COMPILE: Library = include_str!("compile.sh");
const ENTRYPOINT: Library = include_str!("entrypoint.sh");
/// An image takes its release from NVIDIA's repository in the way that a host does.
const DRIVER_PACKAGES: [Library; 3] =
    [DRIVER_STATE, include_str!("../../recipes/driver/packages.sh"), include_str!("../../recipes/driver/zypper.sh")];

/// The commands that the scripts run, each with its package.
const TOOLS: [&str; 7] =
    ["awk:gawk", "curl:curl", "depmod:kmod", "find:findutils", "flock:util-linux", "gpg:gpg2", "sed:sed"];

/// Holds no credentials.
pub fn write(order: &Order, mirrors: &Mirrors, directory: &Path) -> Result<()> {
    let mut files = vec![
        ("Containerfile", CONTAINERFILE.into(), 0o644),
        ("install", install(order, mirrors)?, 0o644),
        ("nvidia-driver", program(Script::call(ENTRYPOINT, "nvidia_driver \"$@\"")), 0o755),
    ];
    if let Some(kernel) = &order.kernel {
        files.push(("precompile", program(Script::literal("precompile_modules").arg(kernel)), 0o644));
    }
    for (name, text, mode) in files {
        let path = directory.join(name);
        std::fs::create_dir_all(directory)
            .and_then(|()| std::fs::write(&path, text))
            .and_then(|()| std::fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(mode)))
            .map_err(|error| Failure::io("write", &path, &error))?;
    }
    Ok(())
}

/// The mirrors are in the image's own repository files by then.
fn with_zypper(call: Script) -> Script {
    Packages::shell(Zypper, &Mirrors::default()).then(call).using(FAIL)
}

fn program(call: Script) -> String {
    format!("#!/bin/sh\nset -eu\nexport LC_ALL=C\n\n{}", with_zypper(call).using(COMPILE))
}

fn install(order: &Order, mirrors: &Mirrors) -> Result<String> {
    let step = |id: &str, resource: Resource| Step { id: id.into(), resource, watches: Vec::new(), after: Vec::new() };
    let command = |id, summary: &str, run| step(id, Command::new(summary, Script::literal("false"), run).into());
    let call = |function| Script::call(INSTALL, function);

    let mut prefixes: Vec<_> = mirrors.urls.iter().collect();
    prefixes.sort_by_key(|(from, _)| Reverse(from.len()));
    let prepare = call("require_service_pack")
        .arg(order.service_pack.to_string())
        .then(call("mirror_repositories").args(prefixes.into_iter().flat_map(|(from, to)| [from, to])))
        .then(call("remember_repositories"))
        .then(with_zypper(call("install_missing_tools").args(TOOLS)));

    let packages = |flavour| driver::packages(Packaging::Suse, order.branch, flavour, ModuleSource::Dkms);
    let (open, proprietary) = (packages(Flavour::Open), packages(Flavour::Proprietary));
    let (modules, user_space) = open.required.split_at(1);
    let install = call("install_image_driver")
        .arg(&order.driver)
        .args(modules.iter().chain(proprietary.required.first()))
        .arg(driver::fabric_manager(Packaging::Suse, order.branch))
        .args(user_space.iter().chain(&open.split_off));
    let install = DRIVER_PACKAGES.into_iter().fold(install, Script::using);
    let clean = call("forget_repositories").then(call("refuse_copies_of_credentials"));

    let mut steps = recipes::machine_image(&order.os, &[], mirrors, mirrors.read_ca()?.as_deref());
    steps.retain(|step| !matches!(step.resource, Resource::Packages(_)));
    steps.extend([
        command("image/prepare", "prepare the base image", prepare),
        step("image/repository", Repository::new(Zypper, order.repository.clone(), mirrors).into()),
        command("image/driver", "install the driver", install),
        command("image/clean", "leave nothing that came of the credentials", clean),
    ]);
    Ok(whole_script("The NVIDIA driver, into a SLES container image.", &plan_for_fresh_machine(steps)))
}
