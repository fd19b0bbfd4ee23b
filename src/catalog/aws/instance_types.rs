//! What an instance type's name says: `g5g.xlarge` is of the series `g`, generation 5, with the options `g`.

use crate::catalog::Arch;

/// The series, and what follows the generation.
fn parts(instance_type: &str) -> Option<(&str, &str)> {
    let (family, _size) = instance_type.split_once('.')?;
    let (series, rest) = family.split_at(family.find(|c: char| c.is_ascii_digit())?);
    Some((series, rest.trim_start_matches(|c: char| c.is_ascii_digit())))
}

/// Absent where the name does not follow the convention.
pub fn arch_of_type(instance_type: &str) -> Option<Arch> {
    match parts(instance_type)? {
        ("mac" | "mac-m", _) => None,
        _ if instance_type.starts_with("a1.") => Some(Arch::Aarch64),
        // Graviton, or NVIDIA's Grace as in p6e-gb200.
        (_, options) if options.starts_with('g') || options.contains("-gb") => Some(Arch::Aarch64),
        _ => Some(Arch::X86_64),
    }
}

/// A limit on the vCPUs that an account runs in one region.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct VcpuQuota {
    pub code: &'static str,
    pub class: &'static str,
    pub spot: bool,
}

/// The class, its series, and the codes of its quotas on demand and for spot.
const QUOTAS: [(&str, &[&str], &str, &str); 8] = [
    ("standard", &["a", "c", "d", "h", "i", "im", "is", "m", "r", "t", "z"], "L-1216C47A", "L-34B43A08"),
    ("G and VT", &["g", "gr", "vt"], "L-DB2E81BA", "L-3819A6DF"),
    ("P", &["p"], "L-417A185B", "L-7212CCBC"),
    ("X", &["x"], "L-7295265B", "L-E3A00192"),
    ("F", &["f"], "L-74FC7D96", "L-88CF9481"),
    ("DL", &["dl"], "L-6E869C2A", "L-85EED4F7"),
    ("Inf", &["inf"], "L-1945791B", "L-B5D1601B"),
    ("Trn", &["trn"], "L-2C3B7624", "L-6B0D517C"),
];

impl VcpuQuota {
    pub fn of(instance_type: &str, spot: bool) -> Option<Self> {
        // P5 spot instances are counted apart from other P instances.
        if spot && instance_type.starts_with("p5") {
            return None;
        }
        let (series, _) = parts(instance_type)?;
        let (class, _, on_demand, for_spot) = QUOTAS.into_iter().find(|quota| quota.1.contains(&series))?;
        Some(Self { code: if spot { for_spot } else { on_demand }, class, spot })
    }
}
