//! NVIDIA's container toolkit, and the CDI spec of the node's GPUs. The runtimes' recipes wire it in.

use super::wants::PACKAGES;
use super::{Site, Wants, downloads, driver, gpu_of};
use crate::catalog::distributions::rke2::Release;
use crate::catalog::{RepositorySource, Version, toolkit as catalog};
use crate::host::resources::{Command, File, Package};
use crate::host::{FAIL, Facts, Library, Script};
use crate::spec::{Channel, Distribution, Mirrors, Node, RuntimeName, Spec, Toolkit};

const CDI: Library = include_str!("cdi.sh");

/// The steps that can change what a spec must say.
const SPEC_INPUTS: [&str; 3] = [driver::LOADED, PACKAGES, "toolkit/build"];

pub(super) fn toolkit(wants: &mut Wants, site: &Site, node: &Node, facts: &Facts) {
    let Some(toolkit) = gpu_of(site.spec, node, facts).and_then(|gpu| gpu.toolkit.as_ref()) else { return };
    if kept_version(toolkit, facts).is_none() {
        packages(wants, toolkit, facts, &site.spec.mirrors);
    }
    if toolkit.cdi {
        cdi_spec(wants, facts);
    } else if facts.toolkit.has_own_refresh {
        let (gone, remove) = (Script::call(CDI, "own_cdi_units_are_gone"), Script::call(CDI, "remove_own_cdi_units"));
        wants.after_packages("toolkit/cdi", Command::new("stop writing the GPUs' CDI spec", gone, remove));
    }
}

/// Whether the node's runtime can be given a pod's GPUs as CDI devices. The same before and after the first `up`.
pub fn pods_can_use_cdi(spec: &Spec, node: &Node, facts: Option<&Facts>) -> bool {
    let Some(kubernetes) = &spec.kubernetes else { return false };
    let runtime_can = node.pool.runtime.as_ref().is_some_and(|runtime| match runtime.name {
        RuntimeName::Containerd => {
            runtime.version.or(facts.and_then(|facts| facts.runtimes.containerd)).is_none_or(|v| v.at_least(1, 7))
        }
        RuntimeName::Crio => true,
        RuntimeName::Docker => false,
    });
    // A toolkit that the host is not given is the operator's.
    let toolkit_can = node.pool.gpu.as_ref().and_then(|gpu| gpu.toolkit.as_ref()).is_none_or(|toolkit| {
        toolkit.cdi
            && toolkit
                .version
                .or(facts.and_then(|facts| kept_version(toolkit, facts)))
                .is_none_or(catalog::has_current_cdi_hooks)
    });
    let distribution_can = match kubernetes.distribution {
        Distribution::Kubeadm => runtime_can,
        Distribution::Rke2 => {
            let own = facts.filter(|facts| facts.joined).and_then(|facts| facts.distribution.rke2.installed);
            own.unwrap_or(Release::first_of(kubernetes.version)).has_containerd_2()
        }
        Distribution::Kind | Distribution::Microk8s | Distribution::Okd => false,
    };
    distribution_can && toolkit_can
}

/// A toolkit that came another way, and will do, is not replaced by packages that may conflict with it.
fn kept_version(toolkit: &Toolkit, facts: &Facts) -> Option<Version> {
    let from_our_repository = facts.our_files.iter().any(|path| path.contains("/sheerleg-nvidia-container-toolkit"));
    let any_will_do = toolkit.version.is_none() && toolkit.channel == Channel::Stable;
    facts.toolkit.version.filter(|_| any_will_do && !from_our_repository)
}

fn packages(wants: &mut Wants, toolkit: &Toolkit, facts: &Facts, mirrors: &Mirrors) {
    let mut add = |id: &str, source: RepositorySource| {
        // NVIDIA's own source list leaves the architecture to apt.
        let same = |theirs: &String| theirs.replace("$(ARCH)", facts.arch.go_name()) == source.url;
        if !facts.their_apt_sources.iter().any(same) {
            downloads::repository(wants, id, source, facts, mirrors);
        }
    };
    add("toolkit/repository", catalog::stable_repository(&facts.os, facts.arch));
    if toolkit.channel == Channel::Experimental {
        add("toolkit/experimental-repository", catalog::experimental_repository(&facts.os, facts.arch));
    }
    wants.install(catalog::PACKAGES.map(|name| Package::at(name, toolkit.version)));
}

fn cdi_spec(wants: &mut Wants, facts: &Facts) {
    let (current, keep) = (Script::call(CDI, "cdi_is_kept_current"), Script::call(CDI, "keep_cdi_current").using(FAIL));
    let step = wants.after_packages("toolkit/cdi", Command::new("keep the GPUs' CDI spec current", current, keep));
    step.watches = SPEC_INPUTS.map(String::from).into();
    // Such a file goes on offering the old driver's libraries, and devices that are gone.
    for path in &facts.toolkit.static_specs {
        wants.after_packages(format!("toolkit/static-spec{path}"), File::absent(path));
    }
}
