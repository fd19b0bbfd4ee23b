//! A machine's NVIDIA devices, and the driver that it has.

use super::{Answers, Lines, Topic};
use crate::catalog::driver::{Flavour, Generation};
use crate::host::{Library, Script};

const FACTS: Library = include_str!("driver.sh");
/// Which driver is installed and loaded. Recipes ask again as they change it.
pub const DRIVER_STATE: Library = include_str!("state.sh");

const DISPLAY_CLASS: &str = "0x03";
const OTHER_BRIDGE_CLASS: &str = "0x0680";
/// NVIDIA's old chipsets have bridges of that class too.
const FIRST_NVSWITCH_ID: u16 = 0x1a00;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DriverFacts {
    /// PCI device ids. Unknown of a fresh machine.
    pub gpus: Option<Vec<u16>>,
    pub nvswitch: Option<NvSwitch>,
    pub nouveau: bool,
    /// The kernel loads only signed modules.
    pub secure_boot: bool,
    pub dkms_key_enrolled: bool,
    pub loaded: Option<Loaded>,
    pub installed: Option<Installed>,
    pub fabric_manager: bool,
    /// sheerleg has begun to install a driver here.
    pub ours: bool,
    /// sheerleg has begun to remove it for the GPU Operator, and its modules may still be loaded.
    pub leaving: bool,
    pub modules_from_git: bool,
    /// The host has an EPEL of its own, enabled.
    pub epel: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NvSwitch {
    OnPci,
    NvLink5,
}

/// The kernel module.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loaded {
    pub release: String,
    pub flavour: Flavour,
    /// The host's nvidia-smi lists a GPU.
    pub answers: bool,
}

/// The user space.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Installed {
    pub release: String,
    pub by: InstalledBy,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum InstalledBy {
    /// The one that holds NVML.
    Package(String),
    Runfile,
    Unknown,
}

impl Topic for DriverFacts {
    fn probes() -> Vec<Script> {
        vec![Script::call(FACTS, "show_driver_facts").using(DRIVER_STATE)]
    }

    fn from_answers(mut answers: Answers) -> Self {
        let [lines] = answers.take();
        let lines = Lines(&lines);
        let devices = |class: &'static str| {
            let ids = lines.all("device").filter(move |line| line.starts_with(class));
            ids.filter_map(|line| u16::from_str_radix(line.split_once(" 0x")?.1, 16).ok())
        };
        let on_pci = devices(OTHER_BRIDGE_CLASS).any(|id| id >= FIRST_NVSWITCH_ID).then_some(NvSwitch::OnPci);
        let loaded = lines.text("loaded").split_once(' ').map(|(release, flavour)| Loaded {
            release: release.into(),
            flavour: if flavour == "open" { Flavour::Open } else { Flavour::Proprietary },
            answers: lines.flag("answers"),
        });
        let by = match lines.all("package").next() {
            Some(name) => InstalledBy::Package(name.into()),
            None if lines.flag("runfile") => InstalledBy::Runfile,
            None => InstalledBy::Unknown,
        };
        Self {
            gpus: Some(devices(DISPLAY_CLASS).collect()),
            nvswitch: lines.flag("nvlink5").then_some(NvSwitch::NvLink5).or(on_pci),
            nouveau: lines.flag("nouveau"),
            secure_boot: lines.flag("secure-boot"),
            dkms_key_enrolled: lines.flag("dkms-key"),
            loaded,
            installed: lines.all("installed").next().map(|release| Installed { release: release.into(), by }),
            fabric_manager: lines.flag("fabric-manager"),
            ours: lines.flag("ours"),
            leaving: lines.flag("leaving"),
            modules_from_git: lines.flag("from-git"),
            epel: lines.flag("epel"),
        }
    }
}

impl DriverFacts {
    /// True of a fresh machine, which is taken to be what the file says.
    pub fn has_gpu(&self) -> bool {
        self.gpus.as_ref().is_none_or(|gpus| !gpus.is_empty())
    }

    pub fn generations(&self) -> Option<Vec<Generation>> {
        Some(self.gpus.as_ref()?.iter().copied().map(Generation::of_device).collect())
    }
}
