//! How this node's entries are changed.

use crate::{
    check::{Finding, Status, shell_word},
    facts::{
        When,
        boot_entry::{BootEntry, InitrdTool, Loader},
    },
    model::path::file_name,
    syntax::Origin,
};

/// The command that writes the loader's config anew.
pub fn regenerate(entry: &BootEntry) -> String {
    match &entry.loader {
        Loader::Grub(config) if config.starts_with("/boot/grub/") => "`update-grub`".into(),
        Loader::Grub(config) => format!("`grub2-mkconfig -o {}`", shell_word(config)),
        Loader::SystemdBoot => "`kernel-install add` for a kernel that is installed".into(),
        Loader::Staged => "`rpm-ostree cleanup --pending`".into(),
    }
}

pub fn rebuild_initrd(entry: &BootEntry) -> String {
    let release = entry.release.known().map_or("RELEASE".into(), |it| shell_word(&it.value));
    match entry.system.initrd_tool {
        _ if is_ostree(entry) => "deploy the image again".into(),
        Some(InitrdTool::InitramfsTools) => format!("run `update-initramfs -c -k {release}`"),
        Some(InitrdTool::Dracut) => format!("run `dracut --force --kver {release}`"),
        None => format!("make the initrd of {release} again"),
    }
}

fn is_ostree(entry: &BootEntry) -> bool {
    entry.values("ostree").next().is_some()
}

/// A finding about a word of the command line. `change` is such as "Remove it".
pub fn about_word(
    entry: &BootEntry,
    status: Status,
    origin: &Origin,
    message: String,
    change: &str,
) -> Finding {
    let how = match (&entry.loader, file_name(&origin.path)) {
        _ if is_ostree(entry) => {
            "with `rpm-ostree kargs`, or in the config that manages this node".into()
        }
        (Loader::Grub(_), "grub.cfg") => {
            format!("in /etc/default/grub or its drop-ins, and run {}", regenerate(entry))
        }
        (Loader::Grub(_), name) if !name.ends_with(".cfg") => {
            "with `grubby --update-kernel=ALL`".into()
        }
        (Loader::Grub(_), _) => "in this line".into(),
        _ => "in /etc/kernel/cmdline, and install the kernel again".to_owned(),
    };
    Finding::new("command-line", status, When::Reboot, message, format!("{change} {how}."))
        .at(origin)
}
