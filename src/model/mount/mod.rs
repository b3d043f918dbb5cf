//! What systemd and `mount` make of a line of fstab, or of a mount unit. Follows systemd's
//! `fstab-generator.c`, `mount.c` and `mount-setup.c`, and util-linux's libmount.

mod flaw;
pub mod name;
pub mod options;
mod source;

use std::path::Path;

pub use flaw::{Flaw, word};
pub use source::Source;

use super::runtime::absolute;
use crate::syntax::{Located, Origin, fstab, mountinfo::unescape, unit};

pub const LOCAL_FS: &str = "local-fs.target";
pub const REMOTE_FS: &str = "remote-fs.target";

/// What systemd mounts before it reads fstab, besides the cgroups.
const API: &str = "/proc /sys /dev /run /dev/shm /dev/pts /dev/console /proc/kmsg /proc/sys \
    /sys/kernel/security /sys/fs/smackfs /sys/fs/selinux /sys/fs/pstore /sys/fs/bpf \
    /sys/firmware/efi/efivars";
const NETWORK: &str = "afs ceph cifs smb3 smbfs sshfs ncpfs ncp nfs nfs4 gfs gfs2 glusterfs \
    pvfs2 orangefs ocfs2 lustre davfs";

/// One mount that the node's admin has written down. Its source and options may hold a secret.
#[derive(Clone, Debug)]
pub struct Entry {
    pub source: String,
    pub point: String,
    /// Empty where `mount` is to find it out.
    pub fs_type: String,
    pub options: Vec<String>,
    pub origin: Origin,
    /// The units that start it, and go on without it.
    pub wanted_by: Vec<String>,
    pub required_by: Vec<String>,
    /// It is mounted when it is first used.
    pub is_automount: bool,
    /// Units and paths.
    pub requires: Vec<String>,
    pub after: Vec<String>,
    pub before: Vec<String>,
    /// What is wrong with it as it is written.
    pub flaw: Option<Flaw>,
}

impl Entry {
    fn at(point: &str, origin: Origin) -> Self {
        Self {
            source: String::new(),
            point: absolute(point),
            fs_type: String::new(),
            options: Vec::new(),
            origin,
            wanted_by: Vec::new(),
            required_by: Vec::new(),
            is_automount: false,
            requires: Vec::new(),
            after: Vec::new(),
            before: Vec::new(),
            flaw: None,
        }
    }

    /// `None` for swap, and for a line that the generator passes over.
    pub fn of_fstab(line: fstab::Entry, origin: Origin) -> Option<Self> {
        if !line.target.contains('/') || ["swap", "autofs"].contains(&line.fs_type.as_str()) {
            return None;
        }
        let is_automatic = line.is_automatic();
        let mut entry = Self::at(&unescape(&line.target), origin);
        entry.source = unescape(&line.source);
        entry.set_type(&line.fs_type);
        entry.options = line.options;
        // Only there does `mount` read the line itself.
        if entry.is_remount() && !line.is_well_formed {
            entry.flaw = Some(Flaw::Malformed);
        }
        entry.is_automount = entry.has("x-systemd.automount")
            || entry.values("comment").any(|value| value == "systemd.automount");
        let list = |name| Vec::from_iter(entry.values(name).map(str::to_owned));
        let (mut wanted_by, mut required_by) =
            (list("x-systemd.wanted-by"), list("x-systemd.required-by"));
        let requires = [list("x-systemd.requires"), list("x-systemd.requires-mounts-for")].concat();
        let (after, before) = (list("x-systemd.after"), list("x-systemd.before"));
        if is_automatic && !entry.is_automount && wanted_by.is_empty() && required_by.is_empty() {
            let units = if entry.is_nofail() { &mut wanted_by } else { &mut required_by };
            units.push(if entry.is_network() { REMOTE_FS } else { LOCAL_FS }.into());
        }
        Some(Self { wanted_by, required_by, requires, after, before, ..entry })
    }

    /// From the settings of a unit and its drop-ins. Nothing starts it yet.
    pub fn of_unit(unit: &str, path: &str, settings: &[Located<unit::Entry>]) -> Self {
        let mut entry = Self::at(&name::point_of(unit), Origin::file(path));
        for Located { value: unit::Entry { section, key, value, .. }, origin } in settings {
            let words = value.split_ascii_whitespace().map(str::to_owned);
            match (section.as_str(), key.as_str()) {
                ("Mount", "What") => (entry.source, entry.origin) = (value.clone(), origin.clone()),
                ("Mount", "Where") if value.starts_with('/') && !value.contains('%') => {
                    entry.point = absolute(value);
                }
                ("Mount", "Type") => entry.set_type(value),
                ("Mount", "Options") => {
                    entry.options = value.split_terminator(',').map(str::to_owned).collect();
                }
                ("Unit", "Requires" | "BindsTo" | "RequiresMountsFor") => {
                    entry.requires.extend(words);
                }
                ("Unit", "After") => entry.after.extend(words),
                ("Unit", "Before") => entry.before.extend(words),
                _ => {}
            }
        }
        if entry.unit() != unit {
            entry.flaw = Some(Flaw::Misnamed(entry.unit()));
        } else if entry.source.is_empty() {
            entry.flaw = Some(Flaw::NoWhat);
        }
        entry
    }

    fn set_type(&mut self, fs_type: &str) {
        self.fs_type = if ["auto", "none"].contains(&fs_type) { "" } else { fs_type }.into();
    }

    pub fn unit(&self) -> String {
        name::of_path(&self.point, "mount")
    }

    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|own| own == option)
    }

    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter_map(move |own| own.strip_prefix(name)?.strip_prefix('='))
    }

    /// Whether the last of these options is one of `on`; `None` if it has none of them.
    fn switch(&self, on: &[&str], off: &str) -> Option<bool> {
        let last = self.options.iter().rfind(|own| *own == off || on.contains(&own.as_str()));
        last.map(|own| own != off)
    }

    pub fn read_only(&self) -> Option<bool> {
        self.switch(&["ro"], "rw")
    }

    pub fn noexec(&self) -> Option<bool> {
        self.switch(&["noexec", "user", "users"], "exec")
    }

    pub fn is_nofail(&self) -> bool {
        self.switch(&["nofail"], "fail") == Some(true)
            || self.fs_type.starts_with("nfs") && self.switch(&["bg"], "fg") == Some(true)
    }

    pub fn is_network(&self) -> bool {
        let fs_type = self.fs_type.trim_start_matches("fuse.");
        self.has("_netdev") || NETWORK.split(' ').any(|known| known == fs_type)
    }

    pub fn is_bind(&self) -> bool {
        self.has("bind") || self.has("rbind")
    }

    pub fn is_in_memory(&self) -> bool {
        !self.is_bind() && is_in_memory(&self.fs_type)
    }

    /// It is mounted before fstab is read, and `systemd-remount-fs` only applies its options.
    pub fn is_remount(&self) -> bool {
        self.point == "/"
            || API.split(' ').any(|point| point == self.point)
            || is_under(&self.point, "/sys/fs/cgroup")
    }

    /// Whether a service may be what makes or formats its device.
    pub fn waits_for_service(&self) -> bool {
        self.requires.iter().chain(&self.after).any(|unit| unit.ends_with(".service"))
    }
}

pub fn is_in_memory(fs_type: &str) -> bool {
    ["tmpfs", "ramfs"].contains(&fs_type)
}

/// Or the same.
pub fn is_under(path: &str, directory: &str) -> bool {
    Path::new(path).starts_with(directory)
}

/// A path under `from`, as it is under `to`.
pub fn moved(path: &str, from: &str, to: &str) -> String {
    absolute(&format!("{to}/{}", path.strip_prefix(from).unwrap_or(path)))
}
