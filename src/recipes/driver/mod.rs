//! The NVIDIA driver: installed, built for the running kernel, loaded and answering.

mod decision;
pub mod hand_over;
pub mod image;
mod install;
mod nouveau;

use std::time::Duration;

pub use decision::{Decision, Wanted, decide};

use super::{Site, Wants, gpu_of, kernel};
use crate::catalog::gpu_addons::subscription_directory;
use crate::host::facts::driver::{DRIVER_STATE, NvSwitch};
use crate::host::resources::{Command, File, KernelModule, Reboot, Service};
use crate::host::{After, FAIL, Facts, Library, Script};
use crate::spec::Node;

const MODULES: Library = include_str!("modules.sh");

/// Runs whenever the driver has changed, and ends with the new one answering.
pub const LOADED: &str = "driver/load";
const BUILT: &str = "driver/modules";
const UNLOADED: &str = "driver/unload";

const BUILD_LIMIT: Duration = Duration::from_secs(3600);
const LOAD_LIMIT: Duration = Duration::from_secs(600);

/// Before the node's own transaction, since the toolkit's packages look for the driver as they are installed.
pub(super) fn driver(wants: &mut Wants, site: &Site, node: &Node, facts: &Facts) {
    let Some(gpu) = gpu_of(site.spec, node, facts) else { return };
    let turn = kernel::turn_to_reboot(site, node, facts);
    // Preflight reports a refusal.
    match decide(gpu, node, facts) {
        Ok(Decision::LeaveToOperator) => {
            nouveau::out_of_the_way(wants, facts, &turn);
            if let Some(directory) = subscription_directory(&facts.os) {
                let (exists, make) = (Script::literal("test -d"), Script::literal("mkdir -p"));
                let summary = format!("make {directory}, which the operator mounts");
                let command = Command::new(summary, exists.arg(directory), make.arg(directory));
                wants.before_packages("driver/subscription-directory", command);
            }
        }
        Ok(Decision::Install(wanted)) => {
            wants.before_packages(
                "driver/at-boot",
                File::ours("/etc/modules-load.d/sheerleg-nvidia.conf", "nvidia\nnvidia-uvm\n"),
            );
            nouveau::out_of_the_way(wants, facts, &turn);
            let installers = install::driver(wants, &wanted, node, facts, &site.spec.mirrors);
            load(wants, &wanted, installers, facts, turn);
            services(wants, &wanted, facts);
        }
        Ok(Decision::NotAsked | Decision::Keep) | Err(_) => {}
    }
}

fn modules(function: &'static str) -> Script {
    Script::call(MODULES, function).using(DRIVER_STATE).using(FAIL)
}

fn load(wants: &mut Wants, wanted: &Wanted, installers: Vec<String>, facts: &Facts, turn: Vec<After>) {
    let build = Command::new(
        "build the NVIDIA kernel modules",
        modules("driver_modules_are_built"),
        modules("build_driver_modules"),
    );
    wants.before_packages(BUILT, build.detached(BUILD_LIMIT)).watches = installers;

    let of_this_driver = |function| modules(function).args([wanted.release.as_str(), wanted.choice.flavour.name()]);
    if let Some(loaded) = &facts.driver.loaded {
        let none_other = of_this_driver("no_other_driver_is_loaded");
        let unload = Command::new(
            "unload the previous NVIDIA driver",
            none_other.clone(),
            of_this_driver("unload_other_driver"),
        );
        wants.before_packages(UNLOADED, unload.detached(LOAD_LIMIT)).watches.push(BUILT.into());
        let reboot = Reboot {
            purpose: "replace the NVIDIA driver, if the loaded one is in use".into(),
            unless: none_other,
            cure: "the initramfs may hold the previous modules: rebuild it with `dracut -f` or `update-initramfs -u`"
                .into(),
        };
        let step = wants.before_packages("driver/reboot", reboot);
        let is_of_release =
            loaded.release == wanted.release || loaded.release.split('.').next() == Some(&wanted.release);
        if !is_of_release || loaded.flavour != wanted.choice.flavour {
            step.after = turn;
        }
    }
    let load = Command::new("load the NVIDIA driver", of_this_driver("driver_answers"), of_this_driver("load_driver"));
    wants.before_packages(LOADED, load.detached(LOAD_LIMIT)).watches = vec![BUILT.into(), UNLOADED.into()];
}

fn services(wants: &mut Wants, wanted: &Wanted, facts: &Facts) {
    if wanted.fabric_manager {
        if facts.driver.nvswitch == Some(NvSwitch::NvLink5) {
            wants.before_packages("driver/module/ib_umad", KernelModule { name: "ib_umad" });
        }
        wants.before_packages("driver/fabric-manager", Service::running("nvidia-fabricmanager")).watches =
            vec![LOADED.into(), install::FABRIC_MANAGER.into()];
    }
    wants.before_packages("driver/persistenced", Service::running("nvidia-persistenced")).watches.push(LOADED.into());
}
