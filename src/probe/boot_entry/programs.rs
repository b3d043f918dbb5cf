//! The programs and scripts that the next command line names, and the running one does not.

use super::first_value;
use crate::{
    facts::boot_entry::{BootEntry, Fault, InitrdTool},
    model::{Gap, boot::Entry, path::file_name},
    root::{Root, Watch},
    syntax::Located,
};

pub fn faults(root: &Root, entry: &Entry, fact: &BootEntry) -> Result<Vec<Located<Fault>>, Gap> {
    let mut faults = Vec::new();
    let mut add = |value, origin| faults.push(Located { value, origin });
    for parameter in ["init", "rdinit"] {
        let Some(Located { value: path, origin }) = fact.changed(parameter) else { continue };
        let shows_programs =
            root.is_complete() || root.exists("/sbin/init")? && root.would_hold(path);
        if parameter == "init"
            && shows_programs
            && root.metadata(path).is_err_and(|it| it.is_fault())
        {
            add(
                Fault::LostInit { path: first_value(path), has_initrd: !entry.initrds.is_empty() },
                origin,
            );
        } else if !["systemd", "init", ""].contains(&file_name(path)) {
            add(Fault::OtherInit(first_value(path)), origin);
        }
    }
    if let Some(Located { value: script, origin }) = fact.changed("boot")
        && fact.system.initrd_tool == Some(InitrdTool::InitramfsTools)
        && !root.exists(&format!("/usr/share/initramfs-tools/scripts/{script}"))?
        && !root.exists(&format!("/etc/initramfs-tools/scripts/{script}"))?
    {
        add(Fault::NoBootScript, origin);
    }
    let turns_selinux_on = ["security", "lsm"]
        .into_iter()
        .filter_map(|it| fact.changed(it))
        .any(|it| it.value.contains("selinux"));
    if let Some(enforcing) = fact.values("enforcing").last().filter(|it| it.value == "1")
        && turns_selinux_on
        && fact.values("selinux").last().is_none_or(|it| it.value != "0")
        && !has_policy(root)?
    {
        add(Fault::NoPolicy, enforcing.origin);
    }
    Ok(faults)
}

fn has_policy(root: &Root) -> Result<bool, Gap> {
    for kind in root.list("/etc/selinux", "", Watch::No)? {
        if root.exists(&format!("/etc/selinux/{kind}/policy"))? {
            return Ok(true);
        }
    }
    Ok(!root.would_hold("/etc/selinux"))
}
