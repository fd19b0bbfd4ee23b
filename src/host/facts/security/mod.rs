//! What guards a host: SELinux or AppArmor, a firewall, fapolicyd, NetworkManager.

use super::{Answers, Lines, Topic};
use crate::catalog::Os;
use crate::catalog::security::selinux::{self, Mode};
use crate::catalog::security::{apparmor_package, ships_network_manager};
use crate::host::{Library, Script};

const SECURITY: Library = include_str!("security.sh");

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SecurityFacts {
    pub selinux: Mode,
    /// The kernel has it switched on.
    pub apparmor: bool,
    pub fapolicyd: bool,
    pub firewalld_active: bool,
    /// firewalld or ufw may be there. Whether it is active is asked when it matters.
    pub firewall_installed: bool,
    /// Some of its rules are sheerleg's.
    pub has_our_rules: bool,
    pub network_manager: bool,
}

impl Topic for SecurityFacts {
    fn probes() -> Vec<Script> {
        vec![Script::call(SECURITY, "show_security")]
    }

    fn from_answers(mut answers: Answers) -> Self {
        let [lines] = answers.take();
        let lines = Lines(&lines);
        let mut modes = [Mode::Enforcing, Mode::Permissive].into_iter();
        Self {
            selinux: modes.find(|mode| lines.text("selinux").eq_ignore_ascii_case(mode.name())).unwrap_or_default(),
            apparmor: lines.flag("apparmor"),
            fapolicyd: lines.flag("fapolicyd"),
            firewalld_active: lines.flag("firewalld-active"),
            firewall_installed: lines.flag("firewall"),
            has_our_rules: lines.flag("our-rules"),
            network_manager: lines.flag("network-manager"),
        }
    }

    /// An installer's machine has a firewall and a cloud's has none, so a plan is made for both.
    fn fresh(os: &Os) -> Self {
        Self {
            selinux: selinux::stock_mode(os),
            apparmor: apparmor_package(os).is_some(),
            firewall_installed: true,
            network_manager: ships_network_manager(os),
            ..Self::default()
        }
    }
}
