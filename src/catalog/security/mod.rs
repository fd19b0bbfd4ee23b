//! Kernels, SELinux and the ports that a cluster needs.

pub mod kernel;
pub mod ports;
pub mod selinux;

use super::Os;

/// The links that pod networks make, as NetworkManager matches names.
pub const POD_LINKS: [&str; 8] =
    ["cni0", "flannel*", "cali*", "tunl*", "vxlan.calico", "vxlan-v6.calico", "cilium_*", "lxc*"];

/// Whether a stock server installation has it.
pub fn ships_network_manager(os: &Os) -> bool {
    match os.family.name {
        "red-hat" => os.release_id != "amzn",
        "suse" => os.release != "15",
        _ => false,
    }
}

pub fn ships_wicked(os: &Os) -> bool {
    os.family.name == "suse" && !ships_network_manager(os)
}

/// It has `apparmor_parser`. None where the distribution uses SELinux.
pub fn apparmor_package(os: &Os) -> Option<&'static str> {
    let name = if os.family.name == "suse" { "apparmor-parser" } else { "apparmor" };
    (!selinux::is_supported(os)).then_some(name)
}
