//! Which kernel a host would run after a reboot.

use crate::host::{Host, Library, Script};

const NEXT_BOOT: Library = include_str!("next_boot.sh");

/// As `uname -r` would print it. `None` where the host does not say.
pub async fn kernel_of_next_boot(host: &Host) -> Option<String> {
    let script = Script::call(NEXT_BOOT, "show_next_kernel").arg("/boot");
    let printed = host.read_each("find the kernel of the next boot", vec![script]).await.ok()?.concat();
    Some(printed.trim().to_owned()).filter(|kernel| kernel.starts_with(|c: char| c.is_ascii_digit()))
}
