//! The expected tags follow `resolveDriverTag` and `getOSTag` at each release of NVIDIA/gpu-operator.

use sheerleg::catalog::driver_image::{ServicePack, kernel_tag, os_tag};
use sheerleg::catalog::{Os, OsRelease};

use super::{KERNEL, operated, release, wanted};
use crate::support::file;

fn reference(text: &str, release: &OsRelease) -> String {
    wanted(text).unwrap().reference(release, KERNEL).unwrap()
}

#[test]
fn the_tag_has_rhels_minor_version_exactly_where_that_operator_puts_it_there() {
    let systems =
        [("rhel", "9.4"), ("rhel", "10.1"), ("rocky", "9.6"), ("ol", "9.5"), ("almalinux", "9.6"), ("sles", "15.7")];
    for (operator, tags) in [
        ("25.3.4", "rhel9.4 rhel10.1 rocky9.6 ol9.5 almalinux9.6 sles15.7"),
        ("25.10.1", "rhel9.4 rhel10.1 rocky9.6 ol9.5 almalinux9.6 sles15.7"),
        ("26.3.0", "rhel9.4 rhel10 rocky9 ol9.5 almalinux9.6 sles15.7"),
        ("26.3.3", "rhel9.4 rhel10 rocky9 ol9.5 almalinux9.6 sles15.7"),
        ("26.7.0", "rhel9 rhel10 rocky9 ol9 almalinux9.6 sles15.7"),
    ] {
        let composed = systems.map(|(id, version)| os_tag(operator.parse().unwrap(), &release(id, version)));
        assert_eq!(composed.join(" "), tags, "{operator}");
    }
    let on_rhel = |operator| reference(&operated("rhel-9", "", operator), &release("rhel", "9.4"));
    assert_eq!(on_rhel("version: v25.3.4"), "nvcr.io/nvidia/driver:580.82.07-rhel9.4");
    assert_eq!(on_rhel("version: v26.7.0"), "nvcr.io/nvidia/driver:595.91.07-rhel9");
}

#[test]
fn a_kernel_is_spelled_as_its_nodes_label_spells_it() {
    assert_eq!(kernel_tag("5.14.0-570.12.1.el9_6.aarch64+64k"), "5.14.0-570.12.1.el9_6.aarch64_64k");
    assert_eq!(kernel_tag("6.1.0+"), "6.1.0");
}

#[test]
fn on_sles_the_default_is_suses_precompiled_image() {
    let suse = "registry.suse.com/third-party/nvidia/driver";
    let text = operated("sles-15", "branch: 595", "");
    assert_eq!(reference(&text, &release("sles", "15.7")), format!("{suse}:595-{KERNEL}-sles15.7"));
    let without_driver = |os| wanted(&file(os, "x86_64", "gpu: {operator: {}}\nkubernetes: {}")).unwrap();
    assert_eq!(without_driver("sles-15").version.unwrap(), "580");
    assert_eq!(without_driver("sles-16").version.unwrap(), "595");
}

#[test]
fn nvidias_images_are_tagged_by_release_unless_precompiled() {
    for (driver, tag) in [
        ("", "580.126.20".into()),
        ("branch: 580", "580.126.20".into()),
        ("branch: 595", "595.91.07".into()),
        ("version: 570.172.08", "570.172.08".into()),
        ("branch: 570, build: precompiled", format!("570-{KERNEL}")),
    ] {
        let found = reference(&operated("ubuntu-24.04", driver, ""), &release("ubuntu", "24.04"));
        assert_eq!(found, format!("nvcr.io/nvidia/driver:{tag}-ubuntu24.04"));
    }
}

#[test]
fn an_own_image_is_tagged_with_the_version_or_the_branch_precompiled_or_not() {
    for (driver, tag) in [
        ("branch: 580", "580".into()),
        ("version: 580.95.05", "580.95.05".into()),
        ("branch: 580, build: precompiled", format!("580-{KERNEL}")),
        ("version: 580.95.05, build: precompiled", format!("580.95.05-{KERNEL}")),
    ] {
        let text = operated("sles-15", &format!("image: 'r.invalid:5000/gpu/ours', {driver}"), "");
        assert_eq!(reference(&text, &release("sles", "15.7")), format!("r.invalid:5000/gpu/ours:{tag}-sles15.7"));
    }
}

#[test]
fn the_users_values_come_last() {
    let with =
        |values: &str| operated("ubuntu-24.04", "version: 580.95.05", &format!("values: {{driver: {{{values}}}}}"));
    let found = |values| reference(&with(values), &release("ubuntu", "24.04"));
    assert_eq!(found("repository: r.invalid, image: d, version: 570"), "r.invalid/d:570-ubuntu24.04");
    assert_eq!(found("usePrecompiled: true"), format!("nvcr.io/nvidia/driver:580-{KERNEL}-ubuntu24.04"));
    assert_eq!(found("version: 'sha256:abc'"), "nvcr.io/nvidia/driver@sha256:abc");
    assert_eq!(wanted(&with("enabled: false")), None);
}

#[test]
fn a_hosts_own_driver_needs_no_image_and_the_operators_has_one_on_every_os() {
    for os in Os::all() {
        assert!(
            wanted(&file(&os.id, "x86_64", "gpu: {operator: {}}\nkubernetes: {}")).unwrap().refusal().is_none(),
            "{os}"
        );
    }
    assert_eq!(wanted(&file("sles-15", "x86_64", "gpu: {driver: {}, operator: {}}\nkubernetes: {}")), None);
}

#[test]
fn an_image_that_cannot_work_is_refused_with_the_cure() {
    for (driver, operator, cure) in [
        ("build: dkms", "", "remove gpu.driver.build"),
        ("", "version: v25.10.1", "v26.3.1 or later"),
        ("image: 'r.invalid/driver:580'", "", "write gpu.driver.image without it"),
    ] {
        let refusal = wanted(&operated("sles-15", driver, operator)).unwrap().refusal().unwrap();
        assert!(refusal.to_string().contains(cure), "{refusal}");
    }
}

#[test]
fn a_service_pack_is_read_as_people_and_kernels_spell_it() {
    for text in ["15.7", "15-SP7", "15 sp7", "sles15.7", "SLES-15-SP7"] {
        assert_eq!(text.parse().ok(), ServicePack::of_kernel(KERNEL), "{text}");
    }
    assert_eq!(ServicePack::of_kernel("6.12.0-160000.5-64kb").unwrap().to_string(), "16.0");
    assert_eq!(ServicePack::of_kernel("6.8.0-45-generic"), None);
    for text in ["", "15", "12.5", "15.7.1", "17.0"] {
        assert!(text.parse::<ServicePack>().is_err(), "{text}");
    }
}
