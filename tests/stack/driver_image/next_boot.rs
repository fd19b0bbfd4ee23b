//! The kernel of the next boot, from a /boot of the test's own.

use std::process::Command;

const LIBRARY: &str = include_str!("../../../src/driver_image/next_boot.sh");

/// `grubby` is what that command prints; it fails where that is nothing.
fn next(running: &str, grubby: &str, files: &[(&str, &str)]) -> String {
    let boot = tempfile::tempdir().unwrap();
    std::fs::create_dir(boot.path().join("grub2")).unwrap();
    files.iter().for_each(|(name, text)| std::fs::write(boot.path().join(name), text).unwrap());
    let script = format!(
        "{LIBRARY}\nuname() {{ echo {running}; }}\ngrubby() {{ echo {grubby} | grep .; }}\nshow_next_kernel \"$1\""
    );
    let output = Command::new("sh").args(["-euc", &script, "sh"]).arg(boot.path()).output().unwrap();
    String::from_utf8(output.stdout).unwrap().trim().into()
}

#[test]
fn it_is_the_newest_of_the_running_flavour_unless_the_boot_loader_has_chosen() {
    let (first, older, newer) = ("6.4.0-150700.53-default", "6.4.0-150700.53.6-default", "6.4.0-150700.53.11-default");
    let names = [first, older, newer, "6.4.0-150700.99.1-azure"].map(|kernel| format!("vmlinuz-{kernel}"));
    let mut files = Vec::from_iter(names.iter().map(|name| (name.as_str(), "")));
    assert_eq!(next(older, "", &files), newer);
    assert_eq!(next(newer, &format!("/boot/vmlinuz-{older}"), &files), older);

    let saved = format!("saved_entry=gnulinux-advanced-1>gnulinux-{older}-advanced-1\n");
    files.extend([("grub2/grub.cfg", "set default=\"${saved_entry}\""), ("grub2/grubenv", &saved)]);
    assert_eq!(next(newer, "", &files), older);
    assert_eq!(next(older, "", &[]), "");
}
