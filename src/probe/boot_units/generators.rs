//! What systemd's generators will make of the files, since what they last wrote may be stale.

use crate::{
    facts::boot_entry::BootEntry,
    model::{
        Gap,
        boot_units::{Load, Unit, Units, implied, step::unit_name},
    },
    root::Root,
    syntax::{Format, Located, Origin, fstab},
};

pub const FSTAB: &str = "/etc/fstab";
const RC_LOCAL: &str = "/etc/rc.local";

#[derive(Default)]
pub struct Generated {
    pub mounts: Units,
    pub masked: Units,
    /// A target, and a unit that it wants.
    pub wants: Vec<(&'static str, Located<String>)>,
    pub gap: Option<Gap>,
}

pub fn run(root: &Root, entry: Option<&BootEntry>) -> Generated {
    let mut made = Generated::default();
    match root.read_optional(FSTAB, Format::Fstab) {
        Ok(table) => {
            table.iter().flat_map(|it| fstab::parse(&it.text())).for_each(|it| made.mount(&it))
        }
        Err(error) => made.gap = Some(error.into()),
    }
    if root.metadata(RC_LOCAL).is_ok_and(|meta| super::is_program(&meta)) {
        made.want("multi-user.target", "rc-local.service".into(), Origin::file(RC_LOCAL));
    }
    for Located { value, origin } in entry.iter().flat_map(|it| it.values("systemd.wants")) {
        made.want("multi-user.target", unit_name(value), origin);
    }
    for Located { value, origin } in entry.iter().flat_map(|it| it.values("systemd.mask")) {
        let name = unit_name(value);
        made.masked.insert(name.clone(), Unit::new(&name, Load::Masked, Some(origin)));
    }
    made
}

impl Generated {
    fn want(&mut self, target: &'static str, value: String, origin: Origin) {
        self.wants.push((target, Located { value, origin }));
    }

    /// A mount is only wanted here, since boot.mounts judges one that fails.
    fn mount(&mut self, entry: &fstab::Entry) {
        if !entry.target.starts_with('/') || entry.fs_type == "swap" {
            return;
        }
        let origin = Origin::line(FSTAB, entry.line);
        let unit = implied::mount_of(entry, &origin);
        let is_on_demand = entry.options.iter().any(|option| option == "x-systemd.automount");
        if entry.is_automatic() && !is_on_demand && !implied::is_placed_by_options(&unit) {
            self.want(implied::mount_target(&unit), unit.name.clone(), origin);
        }
        self.mounts.insert(unit.name.clone(), unit);
    }
}
