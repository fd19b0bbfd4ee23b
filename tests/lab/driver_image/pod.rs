//! A container of a driver image, furnished as the operator furnishes its pod.

use super::KERNEL;
use crate::support::{in_lab, lab};

const SCENARIOS: &str = include_str!("pod.sh");

pub struct Pod(String);

impl Pod {
    /// It may mount, in its own namespace, and may not load a module.
    pub fn start(image: &str, network: &str) -> Self {
        let rights = ["--cap-add=SYS_ADMIN", "--cap-drop=SYS_MODULE"];
        let rest = ["--network", network, "--pull=never", "--entrypoint=sleep", image, "infinity"];
        let pod = Self(in_lab(&[&["podman", "run", "--detach"], &rights[..], &rest].concat()).trim().into());
        pod.run(&format!("furnish {KERNEL}"));
        pod
    }

    /// A function of `pod.sh`, which must succeed.
    #[track_caller]
    pub fn run(&self, scenario: &str) {
        in_lab(&["podman", "exec", &self.0, "sh", "-ec", &format!("{SCENARIOS}\nset -x\n{scenario}")]);
    }
}

impl Drop for Pod {
    fn drop(&mut self) {
        let _ = lab(&["run", "podman", "rm", "--force", "--time=0", &self.0]).output();
    }
}
