//! The host's part in handing a node over to the GPU Operator. These steps run last, on a drained node.

use super::install::{self, RUNFILE_PATH, SOURCE};
use super::{BUILD_LIMIT, LOAD_LIMIT, image, modules};
use crate::host::resources::{Command, File, Reboot, Resource};
use crate::host::{Facts, Library, Script, Step};
use crate::spec::{Gpu, Node, Spec};

const HAND_OVER: Library = include_str!("hand_over.sh");
const LEAVING: &str = "/var/lib/sheerleg/driver-leaving";
const CDI_SPEC: &str = "/var/run/cdi/nvidia.yaml";

/// Whether the file says outright that the operator is to run this node's driver, and the host still has one.
pub fn is_due(spec: &Spec, node: &Node, gpu: &Gpu, facts: &Facts) -> bool {
    let keeps_operator_away =
        |part: &str| node.pool.labels.get(&format!("nvidia.com/gpu.deploy.{part}")).is_some_and(|it| it == "false");
    let operator_runs_it = spec.kubernetes.is_some()
        && node.pool.role.is_member()
        && gpu.driver.is_some()
        && image::wanted(gpu, &facts.os).is_some()
        && !["driver", "operands"].into_iter().any(keeps_operator_away);
    operator_runs_it && (facts.driver.installed.is_some() || facts.driver.ours || facts.driver.leaving)
}

/// Fails where [`steps`] would, and changes nothing.
pub fn rehearsal(facts: &Facts) -> Script {
    call(facts, "check_driver_is_removable").arg(if facts.os.package_manager.is_rpm() { "rpm" } else { "dpkg" })
}

/// The toolkit's packages stay: a runtime that names their program would start no pod without it.
pub fn steps(gpu: &Gpu, facts: &Facts) -> Vec<Step> {
    let always = || Script::literal("false");
    let remove = call(facts, "remove_host_driver").using(SOURCE).arg(RUNFILE_PATH);
    let remove = Command::new("remove the host's NVIDIA driver", always(), remove).detached(BUILD_LIMIT);

    // A CDI spec names the removed driver's files, and a runtime would offer them beside the operator's.
    let mut forget = Script::literal("rm -f").arg(CDI_SPEC);
    if gpu.toolkit.is_none() {
        forget = Script::call(HAND_OVER, "stop_describing_gpus").then(forget);
    }
    let forget = Command::new("remove the host's CDI spec of the GPUs", always(), forget);

    let is_unloaded = Script::literal("test ! -d /sys/module/nvidia");
    let unload = modules("unload_other_driver").args(["none", "none"]);
    let unload = Command::new("unload the host's NVIDIA driver", is_unloaded.clone(), unload).detached(LOAD_LIMIT);
    let reboot = Reboot {
        purpose: "be rid of the host's NVIDIA driver, if it is in use".into(),
        unless: is_unloaded,
        cure: "find with `modinfo nvidia` where the module still comes from, and remove it".into(),
    };
    let finish = Command::new("note that the host's driver is gone", always(), Script::literal("rm -f").arg(LEAVING));

    let mut steps = vec![step("remove", remove), step("cdi", forget)];
    steps.extend(facts.toolkit.static_specs.iter().map(|path| step(&format!("cdi{path}"), File::absent(path))));
    steps.extend([step("unload", unload), step("reboot", reboot), step("finish", finish)]);
    steps
}

fn call(facts: &Facts, function: &'static str) -> Script {
    install::call(facts.os.package_manager, function).using(HAND_OVER)
}

fn step(name: &str, resource: impl Into<Resource>) -> Step {
    Step { id: format!("hand-over/{name}"), resource: resource.into(), watches: Vec::new(), after: Vec::new() }
}
