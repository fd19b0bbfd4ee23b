//! What RKE2 needs of the host, and does not set up itself.

use super::{Member, STATE};
use crate::catalog::security::{apparmor_package, ships_wicked};
use crate::host::resources::{Command, File, Package, Sysctl};
use crate::host::{FAIL, Library, Script};
use crate::recipes::Wants;

const HOST: Library = include_str!("host.sh");

/// Named to sort after `99-sysctl.conf`, since RKE2 does not start with other values.
const CIS_SYSCTLS: &str = "/etc/sysctl.d/zz-sheerleg-rke2-cis.conf";
const FAPOLICYD_RULES: &str = "/etc/fapolicyd/rules.d/80-sheerleg-rke2.rules";
const PROGRAMS: [&str; 6] =
    ["/opt/cni/", "/opt/rke2/", "/run/k3s/", "/usr/local/bin/rke2", "/var/lib/kubelet/", "/var/lib/rancher/"];

pub(super) fn prepare(wants: &mut Wants, member: Member, profile: Option<&str>) {
    let facts = member.facts;
    if facts.security.apparmor && !facts.container {
        // containerd loads its own profile, and starts no container if it cannot.
        wants.install(apparmor_package(&facts.os).map(Package::any));
    }
    if ships_wicked(&facts.os) {
        // Wicked sets forwarding again from this key, whenever it touches a link.
        let key = "net.ipv4.conf.all.forwarding";
        wants.after_packages(format!("base/sysctl/{key}"), Sysctl { key, value: "1" });
    }
    if facts.security.network_manager && !facts.container {
        let summary = "switch off nm-cloud-setup, whose routes hide the pods'";
        let off = Command::new(summary, call("cloud_setup_is_off"), call("switch_cloud_setup_off"));
        wants.after_packages("network-manager/cloud-setup", off);
    }
    if facts.security.fapolicyd {
        allow_programs(wants);
    }
    harden(wants, member, profile);
}

fn call(function: &'static str) -> Script {
    Script::call(HOST, function).using(STATE).using(FAIL)
}

/// RKE2 unpacks its programs as it starts, so no package vouches for them.
fn allow_programs(wants: &mut Wants) {
    let rule = |path: &str| {
        let kind = if path.ends_with('/') { "dir" } else { "path" };
        format!("allow perm=any all : {kind}={path}\n")
    };
    wants.before_packages("fapolicyd/rules", File::ours(FAPOLICYD_RULES, &PROGRAMS.map(rule).concat()));
    let load = Script::literal("fagenrules --load\nsystemctl try-restart fapolicyd");
    let load = Command::new("let fapolicyd allow RKE2's programs", Script::literal("true"), load);
    wants.before_packages("fapolicyd/reload", load).watches.push("fapolicyd/rules".into());
}

fn harden(wants: &mut Wants, member: Member, profile: Option<&str>) {
    if profile.is_some() && member.is_server() {
        let add = Command::new("add the user and group etcd", call("etcd_user_exists"), call("add_etcd_user"));
        wants.after_packages("kubernetes/cis/etcd-user", add);
    }
    if profile.is_some_and(|profile| profile.starts_with("cis")) {
        let kernel = if member.facts.container { "shared" } else { "own" };
        let set = Command::new(
            "apply the kernel settings of rke2-cis-sysctl.conf",
            call("cis_sysctls_are_set").arg(CIS_SYSCTLS),
            call("set_cis_sysctls").args([CIS_SYSCTLS, kernel]),
        );
        wants.after_packages("kubernetes/cis/sysctls", set);
    } else if member.facts.distribution.rke2.has_cis_sysctls {
        wants.after_packages("kubernetes/cis/sysctls", File::absent(CIS_SYSCTLS));
    }
}
