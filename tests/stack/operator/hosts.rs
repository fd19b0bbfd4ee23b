use sheerleg::catalog::Arch;
use sheerleg::cluster::{DriverOwner, GpuNode};
use sheerleg::host::Facts;
use sheerleg::host::facts::driver::{Installed, InstalledBy};

use crate::support::{file, parse, script};

#[test]
fn sles_gets_the_directory_that_the_operator_mounts() {
    let on = |os| script(&file(os, "x86_64", "kubernetes: {}\ngpu: {driver: {managedBy: operator}}"), |_| ());
    assert!(on("sles-15").contains("mkdir -p /etc/zypp/credentials.d"));
    assert!(!on("rocky-9").contains("credentials.d"));
}

#[test]
fn a_hosts_driver_is_removed_only_where_the_file_says_so_and_an_operator_will_replace_it() {
    let owner = |sections: &str, adjust: fn(&mut Facts)| {
        let spec = parse(&file("sles-15", "x86_64", sections)).unwrap().spec;
        let mut facts = Facts::fresh(&"sles-15".parse().unwrap(), Arch::X86_64, "root");
        adjust(&mut facts);
        GpuNode::as_found(&spec, &spec.nodes()[0], &facts).unwrap().driver
    };
    let installed = |facts: &mut Facts| {
        facts.driver.installed = Some(Installed { release: "580.65.06".into(), by: InstalledBy::Runfile });
    };
    let handed = "kubernetes: {}\ngpu: {driver: {managedBy: operator}}";
    assert_eq!(owner(handed, installed), DriverOwner::HostForNow);
    assert_eq!(owner(handed, |facts| facts.driver.leaving = true), DriverOwner::HostForNow);
    assert_eq!(owner(handed, |_| ()), DriverOwner::Operator);
    for sections in [
        "kubernetes: {}\ngpu: {operator: {}}",
        "kubernetes: {}\ngpu: {driver: {managedBy: operator}, devicePlugin: false}",
        "kubernetes: {}\ngpu: {driver: {managedBy: operator}, operator: {values: {driver: {enabled: false}}}}",
        "gpu: {driver: {managedBy: operator}}",
    ] {
        assert_eq!(owner(sections, installed), DriverOwner::Host, "{sections}");
    }
}
