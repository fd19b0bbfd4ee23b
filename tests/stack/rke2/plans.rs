//! How RKE2 is installed, and what the host is given for it.

use sheerleg::catalog::distributions::rke2::Release;
use sheerleg::catalog::{Arch, Os};
use sheerleg::host::{Planned, whole_script};
use sheerleg::recipes::toolkit::pods_can_use_cdi;

use super::{one_node, plan_of, three_servers};
use crate::builds::support::{assert_in_order, detail, ids, shellcheck};
use crate::support::{file, parse, plan};

/// The repository's URL, or the tarball's.
fn source(plan: &[Planned]) -> String {
    match ids(plan).contains(&"kubernetes/tarball") {
        true => detail(plan, "kubernetes/tarball")["command"].as_str().unwrap().split(' ').nth(1).unwrap().into(),
        false => detail(plan, "kubernetes/repository")["url"].as_str().unwrap().into(),
    }
}

fn installs(plan: &[Planned], package: &str) -> bool {
    detail(plan, "base/packages")["packages"].as_array().unwrap().iter().any(|entry| entry["name"] == package)
}

#[test]
fn every_os_and_architecture_gets_rke2_as_upstream_installs_it_there() {
    let mut lines = Vec::new();
    for (os, arch) in Os::all().iter().flat_map(|os| Arch::ALL.map(|arch| (os, arch))) {
        let plan = plan(&file(&os.id, arch.name(), "kubernetes: {distribution: rke2}"), |_| {});
        assert!(!ids(&plan).iter().any(|id| id.starts_with("runtime/")), "{os}");
        let guard = ["rke2-selinux", "apparmor-parser", "apparmor"].into_iter().filter(|name| installs(&plan, name));
        lines.push(format!("{os} {} {}", guard.collect::<Vec<_>>().join(" "), source(&plan)));
    }
    insta::assert_snapshot!("sources", lines.join("\n"));
}

#[test]
fn the_scripts_pass_shellcheck_and_an_agents_reads_as_it_did() {
    let text = three_servers("rke2: {cis: true, token: abcdefgh}", "");
    let script = |os: &str, node| whole_script("RKE2.", &plan_of(&text.replace("sles-15", os), node, |_, _| {}));
    let agent = script("sles-15", "a-1");
    insta::assert_snapshot!("sles-15-agent", &agent[agent.find("# base/packages").unwrap()..]);
    shellcheck([agent, script("rocky-9", "s-1"), script("sles-16", "s-2")]);
}

#[test]
fn a_version_means_one_release_and_a_cluster_keeps_the_one_that_it_has() {
    for (version, release) in
        [("v1.34.3+rke2r3", "v1.34.3%2Brke2r3"), ("1.33.5", "v1.33.5%2Brke2r1"), ("1.34", "v1.34.10%2Brke2r1")]
    {
        assert!(source(&plan(&one_node("sles-15", &format!("version: {version}")), |_| {})).contains(release));
    }
    let of = |node| {
        source(&plan_of(&three_servers("version: 1.34", ""), node, |name, facts| {
            if name == "s-1" {
                let release = Release::parse("v1.34.6+rke2r3");
                (facts.joined, facts.kubelet) = (true, release.map(|release| release.kubernetes));
                facts.distribution.rke2.installed = release;
            }
        }))
    };
    assert!(of("s-1").contains("v1.34.6%2Brke2r3") && of("a-1").contains("v1.34.6%2Brke2r1"));
}

#[test]
fn auto_takes_the_tarball_where_the_host_has_it_or_no_rpm_exists_and_selinux_still_gets_its_policy() {
    let has_it =
        plan(&one_node("rocky-9", ""), |facts| facts.distribution.rke2.installed = Release::parse("v1.34.3+rke2r1"));
    for plan in [has_it, plan(&one_node("rocky-10", "version: v1.33.5"), |_| {})] {
        assert_in_order(&plan, &["kubernetes/policy-repository", "base/packages", "kubernetes/tarball"]);
        assert!(installs(&plan, "rke2-selinux") && !installs(&plan, "rke2-server"));
    }
}

#[test]
fn mirrors_apply_to_the_tarball_its_checksums_the_repositories_and_their_key() {
    let mirrors = "mirrors: {urls: {'https://github.com/': 'https://m.invalid/g/', 'https://rpm.rancher.io/': 'https://m.invalid/r/'}}";
    for os in ["sles-15", "rocky-9"] {
        let plan = plan(&(one_node(os, "") + mirrors), |_| {});
        let own = plan.iter().filter(|planned| planned.step.id.starts_with("kubernetes/"));
        let shown: String = own.map(|planned| planned.step.resource.detail().to_string()).collect();
        assert!(
            shown.contains("m.invalid") && !shown.contains("github.com") && !shown.contains("rancher.io"),
            "{shown}"
        );
    }
}

#[test]
fn the_host_is_ready_for_the_cis_profile_before_rke2_starts_whichever_field_asks() {
    let hardening = ["kubernetes/cis/etcd-user", "kubernetes/cis/sysctls", "kubernetes/kubelet"];
    for fields in ["rke2: {cis: true}", "rke2: {config: {profile: cis}}"] {
        assert_in_order(&plan(&one_node("rocky-9", fields), |_| {}), &hardening);
    }
    let agent = plan_of(&three_servers("rke2: {cis: true}", ""), "a-1", |_, _| {});
    assert!(!ids(&agent).contains(&hardening[0]) && ids(&agent).contains(&hardening[1]));
}

#[test]
fn wicked_nm_cloud_setup_and_fapolicyd_are_kept_from_undoing_it() {
    let has = |os, id| ids(&plan(&one_node(os, ""), |facts| facts.security.fapolicyd = os == "rhel-9")).contains(&id);
    let steps = ["base/sysctl/net.ipv4.conf.all.forwarding", "network-manager/cloud-setup", "fapolicyd/reload"];
    assert_eq!(steps.map(|id| has("sles-15", id)), [true, false, false]);
    assert_eq!(steps.map(|id| has("rhel-9", id)), [false, true, true]);
}

#[test]
fn a_cloud_machine_that_is_still_registering_is_waited_for_before_any_package() {
    let plan = plan(&one_node("sles-15", ""), |facts| facts.distribution.registration.registering = true);
    assert_in_order(&plan, &["base/registration", "base/tools", "base/packages"]);
}

#[test]
fn the_ports_are_those_of_rke2s_own_networks() {
    for (cni, own) in [
        ("canal", "9099/tcp 8472/udp"),
        ("calico", "179/tcp 5473/tcp 9098-9099/tcp 4789/udp"),
        ("cilium", "4240/tcp 8472/udp"),
        ("flannel", "4789/udp"),
    ] {
        let ports = detail(&plan(&one_node("sles-15", &format!("cni: {cni}")), |_| {}), "firewall/ports");
        for port in own.split(' ').chain(["6443/tcp", "9345/tcp", "2379-2381/tcp", "10250/tcp"]) {
            assert!(ports["ports"].as_array().unwrap().contains(&port.into()), "{cni}: {port}");
        }
    }
}

#[test]
fn pods_get_gpus_through_cdi_only_where_rke2_has_containerd_2() {
    for (version, can) in [("1.30", false), ("v1.31.5", false), ("v1.31.6", true), ("v1.32.1", false), ("1.34", true)] {
        let spec = parse(&(one_node("sles-15", &format!("version: {version}")) + "gpu: true")).unwrap().spec;
        assert_eq!(pods_can_use_cdi(&spec, &spec.nodes()[0], None), can, "{version}");
    }
}
