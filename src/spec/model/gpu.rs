//! The NVIDIA software.

use std::sync::Arc;

use super::{CheckedUrl, GitSource, Secret};
use crate::catalog::Version;
use crate::catalog::driver::{Flavour, Method, ModuleSource, Request, branch_of, release_in};
use crate::spec::choice::spelled;

/// A part that is absent is not installed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Gpu {
    pub driver: Option<Driver>,
    pub toolkit: Option<Toolkit>,
    /// Absent: with Kubernetes, unless the operator brings it.
    pub device_plugin: Option<bool>,
    pub operator: Option<Operator>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Driver {
    pub origin: DriverOrigin,
    pub modules: Modules,
    pub build: ModuleBuild,
    /// Absent: on machines with an NVSwitch.
    pub fabric_manager: Option<bool>,
    pub managed_by: ManagedBy,
    /// For the operator: `REPOSITORY/NAME`. Absent: the vendor's.
    pub image: Option<String>,
    /// Docker's `config.json` for the image's registry.
    pub pull_secret: Option<Secret>,
}

impl Driver {
    /// The one release that the file means, where it says so or the name of its runfile or git tag does.
    pub fn release(&self) -> Option<&str> {
        match &self.origin {
            DriverOrigin::Version(version) => Some(version),
            DriverOrigin::Runfile(runfile) => release_in(&runfile.url),
            DriverOrigin::Git(source) => release_in(source.revision.name()),
            DriverOrigin::Any | DriverOrigin::Branch(_) => None,
        }
    }

    /// In the catalogue's terms.
    pub fn request(&self) -> Request {
        Request {
            method: match self.origin {
                DriverOrigin::Runfile(_) => Method::Runfile,
                DriverOrigin::Git(_) => Method::Git,
                _ => Method::Packages,
            },
            branch: self.origin.branch().or_else(|| branch_of(self.release()?)),
            flavour: match self.modules {
                Modules::Auto => None,
                Modules::Open => Some(Flavour::Open),
                Modules::Proprietary => Some(Flavour::Proprietary),
            },
            source: match self.build {
                ModuleBuild::Auto => None,
                ModuleBuild::Dkms => Some(ModuleSource::Dkms),
                ModuleBuild::Precompiled => Some(ModuleSource::Precompiled),
            },
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum DriverOrigin {
    /// A driver that works already, else the catalogue's branch.
    #[default]
    Any,
    Branch(u32),
    /// As NVIDIA spells it, leading zeros and all: `580.65.06`.
    Version(String),
    Runfile(CheckedUrl),
    /// The open kernel modules.
    Git(GitSource),
}

impl DriverOrigin {
    /// Where the file says it.
    pub fn branch(&self) -> Option<u32> {
        match self {
            Self::Branch(branch) => Some(*branch),
            Self::Version(version) => version.split('.').next()?.parse().ok(),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Modules {
    /// Open, where the GPU supports them.
    #[default]
    Auto,
    Open,
    Proprietary,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ModuleBuild {
    /// As is usual on the distribution.
    #[default]
    Auto,
    Dkms,
    Precompiled,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ManagedBy {
    #[default]
    Host,
    Operator,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Toolkit {
    pub version: Option<Version>,
    pub channel: Channel,
    pub cdi: bool,
    pub default_runtime: bool,
    /// Built from source, on top of the packages.
    pub git: Option<GitSource>,
}

impl Default for Toolkit {
    fn default() -> Self {
        Self { version: None, channel: Channel::Stable, cdi: true, default_runtime: false, git: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Stable,
    Experimental,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Operator {
    pub version: Option<Version>,
    /// The chart's values, shared by the pools that inherit them.
    pub values: Arc<serde_json::Map<String, serde_json::Value>>,
}

spelled!(Modules { Auto => "auto", Open => "open", Proprietary => "proprietary" });
spelled!(ModuleBuild { Auto => "auto", Dkms => "dkms", Precompiled => "precompiled" });
spelled!(ManagedBy { Host => "host", Operator => "operator" });
spelled!(Channel { Stable => "stable", Experimental => "experimental" });
