//! Whether a machine has a GPU, and can run the driver that the file asks for.

use super::{Findings, Subject};
use crate::catalog::driver::{ModuleSource, is_rebuilt_kernel};
use crate::failure::Failure;
use crate::host::facts::driver::{DriverFacts, Installed, InstalledBy};
use crate::recipes::driver::{Decision, Wanted, decide, hand_over};
use crate::spec::{DriverOrigin, Gpu, Provider, Role};

pub(super) fn check(subject: &Subject, findings: &mut Findings) {
    let &Subject { spec, node, facts, .. } = subject;
    let Some(gpu) = &node.pool.gpu else { return };
    let found = &facts.driver;
    if matches!(spec.provider, Provider::Local(_)) {
        return findings.warnings.push("a local node has no GPU, so the NVIDIA stack is skipped".into());
    }
    if !found.has_gpu() {
        if node.pool.role != Role::Worker && spec.count(Role::Worker) > 0 {
            return findings.warnings.push("it has no NVIDIA GPU, so the NVIDIA stack is skipped".into());
        }
        return findings.objections.push(
            Failure::usage("the machine has no NVIDIA GPU")
                .cause("no display or 3D controller on its PCI bus is NVIDIA's")
                .cure(format!("set `gpu: false` on the pool {}, or give the machine a GPU", node.pool.name)),
        );
    }
    match decide(gpu, node, facts) {
        Err(failure) => findings.objections.push(failure),
        Ok(Decision::NotAsked) if found.loaded.is_none() => {
            findings.warnings.push("no NVIDIA driver is loaded, and the file has no gpu.driver".into());
        }
        Ok(Decision::LeaveToOperator) => for_operator(subject, gpu, findings),
        Ok(Decision::Keep) if found.nvswitch.is_some() && !found.fabric_manager => findings.warnings.push(
            "its own driver is kept, but CUDA needs Fabric Manager on an NVSwitch machine: set gpu.driver.fabricManager".into(),
        ),
        Ok(Decision::Install(wanted)) => {
            precompiled(subject, &wanted, findings);
            secure_boot(found, &wanted, findings);
        }
        Ok(Decision::NotAsked | Decision::Keep) => {}
    }
}

fn for_operator(&Subject { spec, node, facts, .. }: &Subject, gpu: &Gpu, findings: &mut Findings) {
    let Some(Installed { release, by }) = &facts.driver.installed else { return };
    if !hand_over::is_due(spec, node, gpu, facts) {
        let warning = format!("the host keeps its NVIDIA driver {release}, since no operator is to run one here");
        findings.warnings.push(warning);
    } else if *by == InstalledBy::Unknown && !facts.driver.ours && !facts.driver.leaving {
        findings.objections.push(
            Failure::new("the host's NVIDIA driver cannot be handed over to the GPU Operator")
                .cause(format!("{release} came from no package and no runfile, so sheerleg cannot remove it"))
                .cure("drain the node, remove the driver's files and reboot; or set gpu.driver.managedBy to host"),
        );
    }
}

fn precompiled(subject: &Subject, wanted: &Wanted, findings: &mut Findings) {
    let kernel = subject.node.pool.host.kernel.as_deref().unwrap_or(&subject.measured.kernel);
    if wanted.choice.source == ModuleSource::Precompiled
        && !wanted.is_signed_by_distribution()
        && is_rebuilt_kernel(kernel)
    {
        findings.objections.push(
            Failure::usage("no precompiled NVIDIA module matches the kernel")
                .cause(format!(
                    "NVIDIA builds them for Red Hat's kernels by exact name, and {kernel} is not such a name"
                ))
                .cure("set gpu.driver.build to dkms"),
        );
    }
}

fn secure_boot(found: &DriverFacts, wanted: &Wanted, findings: &mut Findings) {
    if !found.secure_boot || wanted.is_signed_by_distribution() {
        return;
    }
    let refusal = Failure::new("Secure Boot would refuse the NVIDIA modules");
    // A module that loaded proves a way of signing that is not seen from here.
    let proven = found.ours && found.loaded.is_some();
    match (wanted.origin, wanted.choice.source) {
        (DriverOrigin::Runfile(_) | DriverOrigin::Git(_), _) => findings.objections.push(
            refusal
                .cause("modules from a runfile or from git are not signed")
                .cure("take the driver from packages, or switch Secure Boot off"),
        ),
        _ if proven => {}
        (_, ModuleSource::Precompiled) => {
            findings
                .warnings
                .push("Secure Boot is on: the precompiled modules load only if NVIDIA's key is enrolled".into());
        }
        _ if found.dkms_key_enrolled => {}
        _ => findings.objections.push(refusal.cause("DKMS signs them with a key that is not enrolled").cure(
            "switch Secure Boot off; or install dkms, run `dkms generate_mok` and `mokutil --import \
             /var/lib/dkms/mok.pub`, and confirm at the console as the node reboots",
        )),
    }
}
