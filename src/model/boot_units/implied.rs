//! The dependencies that nobody writes: those of each type's `*_add_default_dependencies` in
//! systemd's `src/core`, and those of `fstab-generator.c`.

use std::path::Path;

use super::unit::{Line, Load, Relation::*, Unit};
use crate::syntax::{Origin, fstab, mountinfo};

const NETWORK_TYPES: [&str; 9] =
    ["nfs", "nfs4", "cifs", "smb3", "ceph", "glusterfs", "sshfs", "lustre", "davfs"];
/// Mounted before systemd builds the boot's transaction.
const EARLY_MOUNTS: [&str; 4] = ["proc", "sys", "dev", "run"];

/// All but a target's ordering after what it wants, which takes both units.
pub fn add(unit: &mut Unit) {
    let kind = unit.kind().to_owned();
    if unit.has_default_dependencies() {
        match kind.as_str() {
            "service" | "socket" | "timer" | "path" => {
                unit.depend(Requires, "sysinit.target", None);
                unit.depend(After, "sysinit.target", None);
                match kind.as_str() {
                    "service" => unit.depend(After, "basic.target", None),
                    _ => unit.depend(Before, &format!("{kind}s.target"), None),
                }
                if unit.value("OnCalendar").is_some() {
                    unit.depend(After, "time-sync.target", None);
                }
            }
            "mount" if !is_mounted_early(&unit.name) => order_mount(unit),
            "swap" => unit.depend(Before, "swap.target", None),
            _ => {}
        }
    }
    if ["socket", "timer", "path"].contains(&kind.as_str()) && unit.switch("Accept") != Some(true) {
        let own = format!("{}service", unit.name.trim_end_matches(&kind));
        let service = unit.last(&["Service", "Unit"]).map_or(own, |line| line.value.clone());
        if Unit::is_name(&service) {
            unit.depend(Triggers, &service, None);
            unit.depend(Before, &service, None);
        }
    }
    for line in Vec::from_iter(unit.all("RequiresMountsFor").cloned()) {
        let paths = line.value.split_ascii_whitespace().flat_map(|it| Path::new(it).ancestors());
        for name in
            paths.filter_map(Path::to_str).map(mount_name).filter(|name| Unit::is_name(name))
        {
            if name != unit.name {
                unit.depend(Wants, &name, Some(&line.origin));
                unit.depend(After, &name, Some(&line.origin));
            }
        }
    }
}

pub fn is_mounted_early(name: &str) -> bool {
    let top = name.split(['-', '.']).next().unwrap_or_default();
    ["-.mount", "usr.mount", "etc.mount", "sysroot.mount"].contains(&name)
        || EARLY_MOUNTS.contains(&top)
}

fn has_option(unit: &Unit, option: &str) -> bool {
    unit.value("Options").is_some_and(|options| options.split(',').any(|it| it == option))
}

/// The target that a mount belongs to.
pub fn mount_target(unit: &Unit) -> &'static str {
    let fs_type = unit.value("Type").unwrap_or_default().trim_start_matches("fuse.");
    let is_remote = NETWORK_TYPES.contains(&fs_type) || has_option(unit, "_netdev");
    if is_remote { "remote-fs.target" } else { "local-fs.target" }
}

fn order_mount(unit: &mut Unit) {
    let target = mount_target(unit);
    unit.depend(After, &target.replace(".target", "-pre.target"), None);
    if target == "remote-fs.target" {
        unit.depend(Wants, "network-online.target", None);
        unit.depend(After, "network-online.target", None);
        unit.depend(After, "network.target", None);
    }
    if !has_option(unit, "nofail") && !is_placed_by_options(unit) {
        unit.depend(Before, target, None);
    }
}

/// Whether a mount names the unit that pulls it in, in place of its target.
pub fn is_placed_by_options(unit: &Unit) -> bool {
    let options = unit.value("Options").unwrap_or_default();
    options.contains("x-systemd.wanted-by=") || options.contains("x-systemd.required-by=")
}

/// The unit that the generator makes of a line of fstab.
pub fn mount_of(entry: &fstab::Entry, origin: &Origin) -> Unit {
    let name = mount_name(&mountinfo::unescape(&entry.target));
    let mut unit = Unit::new(&name, Load::Loaded, Some(origin.clone()));
    for (key, value) in [("Type", entry.fs_type.clone()), ("Options", entry.options.join(","))] {
        unit.lines.push(Line { key: key.into(), value, origin: origin.clone() });
    }
    for (option, other) in entry.options.iter().filter_map(|option| option.split_once('=')) {
        let relations = match option {
            "x-systemd.requires" => &[Requires, After][..],
            "x-systemd.after" => &[After],
            "x-systemd.before" => &[Before],
            _ => continue,
        };
        if Unit::is_name(other) {
            relations.iter().for_each(|&relation| unit.depend(relation, other, Some(origin)));
        }
    }
    unit
}

/// As `systemd-escape --path --suffix=mount` gives it.
pub fn mount_name(path: &str) -> String {
    let escape = |byte: u8| match byte {
        b'/' => "-".into(),
        _ if byte.is_ascii_alphanumeric() || b":_.".contains(&byte) => char::from(byte).into(),
        _ => format!("\\x{byte:02x}"),
    };
    match path.trim_matches('/') {
        "" => "-.mount".into(),
        path => path.bytes().map(escape).chain([".mount".into()]).collect(),
    }
}
