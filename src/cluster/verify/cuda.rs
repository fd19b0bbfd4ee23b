//! The CUDA workload, and what its output means, wherever it ran.

use std::fmt;

use serde::Serialize;

use crate::failure::{Failure, Result};

/// Run by `sh -c`. With [`PROGRAM`] as its argument, in the workload's image.
pub const SCRIPT: &str = include_str!("cuda.sh");
pub const PROGRAM: &str = "/cuda-samples/vectorAdd";
/// The image would refuse drivers older than its own CUDA, though the program runs on them.
pub const ENVIRONMENT: [(&str, &str); 2] =
    [("NVIDIA_DRIVER_CAPABILITIES", "compute,utility"), ("NVIDIA_DISABLE_REQUIRE", "true")];

/// Exit codes of `cuda.sh`.
pub const NO_NVIDIA_SMI: i32 = 20;
const DRIVER_FAILS: i32 = 21;
const PROGRAM_FAILS: i32 = 22;

pub(super) const NOT_GIVEN_THE_DRIVER: &str = "the container was not given the driver";

/// One node's GPUs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Gpus {
    /// Several, with commas, where they differ.
    pub model: String,
    pub count: usize,
    pub driver: String,
    /// The newest that the driver runs.
    pub cuda: String,
}

impl Gpus {
    /// From `nvidia-smi -q`.
    pub fn parse(printed: &str) -> Option<Self> {
        let all = |wanted: &'static str| {
            let fields = printed.lines().filter_map(|line| line.split_once(':'));
            fields
                .filter(move |(name, _)| name.trim() == wanted)
                .map(|(_, value)| value.trim().replace(char::is_control, " "))
        };
        // From branch 610 the versions have new names, and a notice follows the old ones.
        let version = |new, old| Some(all(new).chain(all(old)).next()?.split(' ').next()?.to_owned());
        let mut models: Vec<String> = all("Product Name").collect();
        let count = Some(models.len()).filter(|count| *count > 0)?;
        models.sort();
        models.dedup();
        Some(Self {
            model: models.join(", "),
            count,
            driver: version("KMD Version", "Driver Version")?,
            cuda: version("CUDA UMD Version", "CUDA Version")?,
        })
    }
}

impl fmt::Display for Gpus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {}, driver {}, CUDA {}", self.count, self.model, self.driver, self.cuda)
    }
}

/// What it means that [`SCRIPT`], or the runtime that was to start it, ended so.
pub fn judge(node: &str, exit_code: i32, printed: &str) -> Result<Gpus> {
    let reboot = format!("reboot {node}, so that it loads the driver that is installed");
    let look = format!("make `sheerleg ssh {node} -- nvidia-smi` work; `sheerleg diagnose` collects the driver's logs");
    let lower = printed.to_lowercase();
    let says = |phrase: &str| lower.contains(phrase);
    let (cause, cure): (String, &str) = match exit_code {
        0 => match Gpus::parse(printed) {
            Some(gpus) => return Ok(gpus),
            None => ("nvidia-smi names no GPU".into(), &look),
        },
        _ if says("version mismatch") => ("the loaded driver is not the installed one".into(), &reboot),
        _ if says("unresolvable cdi devices") => {
            ("the runtime finds no CDI spec for the GPU".into(), "run `sheerleg up`, which writes it again")
        }
        NO_NVIDIA_SMI => (
            NOT_GIVEN_THE_DRIVER.into(),
            "run `sheerleg up`, which sets up the toolkit and the runtime's `nvidia` handler",
        ),
        DRIVER_FAILS if says("insufficient permissions") || says("unknown error") => (
            "the GPU's devices are there, but may not be opened".into(),
            "under SELinux, switch the boolean container_use_devices on; otherwise use gpu.toolkit.cdi",
        ),
        DRIVER_FAILS => ("nvidia-smi cannot reach the driver".into(), &look),
        PROGRAM_FAILS if says("not yet initialized") => (
            "the NVSwitch fabric is not set up".into(),
            "start nvidia-fabricmanager at the driver's version; gpu.driver.fabricManager installs it",
        ),
        PROGRAM_FAILS if says("driver version is insufficient") => {
            ("the driver's CUDA library is missing, or too old for CUDA 12".into(), "use driver branch 525 or later")
        }
        PROGRAM_FAILS => (
            "nvidia-smi sees the GPU, but a CUDA program fails on it".into(),
            "see that the module nvidia_uvm is loaded, that a GPU in MIG mode has instances, and that dmesg has no Xid",
        ),
        _ if says("nvml") => ("the toolkit cannot reach the driver".into(), &look),
        other => (
            format!("its container ended with exit code {other}"),
            "correct what it printed; `sheerleg up` restores the toolkit and the runtime's settings",
        ),
    };
    Err(Failure::new("the GPU does not work").on(node).output(printed).cause(cause).cure(cure))
}
