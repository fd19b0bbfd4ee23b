//! What to do about a node's driver, given the file and what the node has.

use crate::catalog::driver::{self, Choice, Generation, Method, Mismatch, ModuleSource, Packaging, Platform};
use crate::failure::{Failure, Result};
use crate::host::Facts;
use crate::host::facts::driver::{Installed, InstalledBy, Loaded};
use crate::spec::{Driver, DriverOrigin, Gpu, ManagedBy, Node};

#[derive(Debug)]
pub enum Decision<'a> {
    NotAsked,
    LeaveToOperator,
    /// Someone else's driver works and is what the file asks for, or the file names none beside the operator.
    Keep,
    Install(Wanted<'a>),
}

#[derive(Debug)]
pub struct Wanted<'a> {
    pub origin: &'a DriverOrigin,
    pub choice: Choice,
    /// A release or a branch. Empty where only the runfile or the source knows it.
    pub release: String,
    pub fabric_manager: bool,
}

pub fn decide<'a>(gpu: &'a Gpu, node: &Node, facts: &Facts) -> Result<Decision<'a>> {
    let driver = match &gpu.driver {
        Some(driver) if driver.managed_by == ManagedBy::Host => driver,
        None if gpu.operator.is_none() => return Ok(Decision::NotAsked),
        None if facts.driver.installed.is_some() => return Ok(Decision::Keep),
        _ => return Ok(Decision::LeaveToOperator),
    };
    let found = &facts.driver;
    let by_runfile = found.installed.as_ref().is_some_and(|installed| installed.by == InstalledBy::Runfile);
    let is_managed = found.ours && !(by_runfile && driver.origin == DriverOrigin::Any);
    let working = found.loaded.as_ref().filter(|loaded| loaded.answers);
    if !is_managed && working.is_some_and(|loaded| satisfies(loaded, driver, facts)) {
        return Ok(Decision::Keep);
    }

    let mut request = driver.request();
    // What the file leaves open stays as it is.
    if driver.origin == DriverOrigin::Any {
        request.branch = found.installed.as_ref().and_then(|installed| driver::branch_of(&installed.release));
    }
    let of_instance = || Vec::from_iter(node.pool.instance_type.as_deref().and_then(Generation::of_instance_type));
    let gpus = found.generations().unwrap_or_else(of_instance);
    let choose = |request: driver::Request| request.choose(Some((&facts.os, facts.arch)), &gpus);
    let as_loaded = driver::Request { flavour: request.flavour.or(working.map(|loaded| loaded.flavour)), ..request };
    let choice = choose(as_loaded).or_else(|_| choose(request));
    refuse_to_mix(request.method, facts)?;
    let choice = choice.map_err(|Mismatch { cause, cure, .. }| {
        Failure::usage("no NVIDIA driver fits both the file and the machine")
            .cause(cause)
            .cure(format!("in gpu.driver, {cure}"))
    })?;

    let fabric_manager = driver.fabric_manager.unwrap_or(found.nvswitch.is_some());
    if fabric_manager && choice.platform.is_none() {
        return Err(Failure::usage("Fabric Manager cannot be installed")
            .cause(format!("sheerleg knows no NVIDIA repository for {} on {}", facts.os, facts.arch))
            .cure("set gpu.driver.fabricManager to false, and install it with a hook"));
    }
    let release = match (&driver.origin, driver.release()) {
        // A branch of the source may be named after a release, and have moved on from it.
        (DriverOrigin::Git(_), _) | (_, None) => choice.branch.map(|branch| branch.to_string()).unwrap_or_default(),
        (_, Some(release)) => release.into(),
    };
    Ok(Decision::Install(Wanted { origin: &driver.origin, choice, release, fabric_manager }))
}

fn satisfies(loaded: &Loaded, driver: &Driver, facts: &Facts) -> bool {
    let release_fits = match &driver.origin {
        DriverOrigin::Any => true,
        DriverOrigin::Branch(branch) => driver::branch_of(&loaded.release) == Some(*branch),
        DriverOrigin::Version(_) | DriverOrigin::Runfile(_) => driver.release() == Some(&loaded.release),
        DriverOrigin::Git(_) => false,
    };
    release_fits
        && driver.request().flavour.is_none_or(|flavour| flavour == loaded.flavour)
        && (driver.fabric_manager != Some(true) || facts.driver.fabric_manager)
}

/// A driver can be replaced only in the way that it came.
fn refuse_to_mix(method: Method, facts: &Facts) -> Result<()> {
    let (release, how, removal) = match (&facts.driver.installed, &facts.driver.loaded) {
        (Some(Installed { release, by }), _) => match by {
            InstalledBy::Runfile if method == Method::Runfile => return Ok(()),
            InstalledBy::Runfile => (release, "from a runfile".into(), "remove it with `nvidia-uninstall`"),
            InstalledBy::Package(name)
                if method != Method::Runfile && (facts.driver.ours || is_nvidias(name, facts)) =>
            {
                return Ok(());
            }
            InstalledBy::Package(name) => (release, format!("with the package {name}"), "remove its packages"),
            // An install that was cut short.
            InstalledBy::Unknown if facts.driver.ours => return Ok(()),
            InstalledBy::Unknown => (release, "from no package and no runfile".into(), "remove its files"),
        },
        (None, Some(Loaded { release, .. })) if !facts.driver.ours => (
            release,
            "from outside the host, as the GPU Operator's does".into(),
            "set gpu.driver.managedBy to operator, or take the node back: drain it, give it the labels \
             nvidia.com/gpu.deploy.driver=false and nvidia.com/gpu.deploy.container-toolkit=false, \
             on RKE2 delete /usr/local/nvidia/toolkit, reboot it, run `sheerleg up` and uncordon it",
        ),
        (None, _) => return Ok(()),
    };
    Err(Failure::new("another NVIDIA driver is in the way")
        .cause(format!("{release} came {how}, and is not the working driver that the file asks for"))
        .cure(format!("{removal}; or, if it works, make gpu.driver describe it")))
}

fn is_nvidias(library_package: &str, facts: &Facts) -> bool {
    Platform::of(&facts.os, facts.arch).is_some_and(|platform| platform.packaging.holds_nvml(library_package))
}

impl Wanted<'_> {
    /// The distribution's key signs the modules, so they load under Secure Boot.
    pub fn is_signed_by_distribution(&self) -> bool {
        self.choice.source == ModuleSource::Precompiled
            && self.choice.platform.as_ref().is_some_and(|platform| platform.packaging == Packaging::Suse)
    }
}
