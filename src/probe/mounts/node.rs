//! The node as it is: what is mounted, and which of that comes back unasked.

use crate::{
    facts::{Facts, boot_scripts::Command},
    model::{Gap, mount::name},
    probe::{file_times::changed_at, procfs, systemd::units::Units},
    root::{Root, Watch},
    syntax::mountinfo::Mount,
};

/// The first mounts that systemd makes of units. Older ones are the initrd's, or a container's.
const FIRST_OF_SYSTEMD: [&str; 7] = [
    "/dev/hugepages",
    "/run/lock",
    "/run/credentials/",
    "/sys/kernel/debug",
    "/sys/kernel/tracing",
    "/sys/fs/fuse/connections",
    "/sys/kernel/config",
];
pub const ADMIN: &str = "/etc/systemd/system";

pub struct Node<'a> {
    pub root: &'a Root,
    pub known: &'a Facts,
    pub units: Units<'a>,
    /// Oldest first. Empty where a copy leaves them out.
    pub now: Vec<Mount>,
    /// How many of those were there before systemd.
    early: usize,
    /// systemd then leaves devices alone, and the kernel is another's.
    pub is_container: bool,
    /// Of the next kernel, or else of this one. It may hold a secret.
    pub command_line: Vec<String>,
}

impl<'a> Node<'a> {
    pub fn read(root: &'a Root, known: &'a Facts) -> Result<Self, Gap> {
        let now = match procfs::mounts(root) {
            Err(Gap::Skip(_)) => Vec::new(),
            other => other?,
        };
        let is_systemds = |m: &Mount| FIRST_OF_SYSTEMD.iter().any(|own| m.point.starts_with(own));
        let is_container = root.exists("/run/systemd/container")?;
        let command_line = match known.boot_entry.known().and_then(|it| it.command_line.known()) {
            _ if is_container => Vec::new(),
            Some(words) => words.iter().map(|word| word.value.clone()).collect(),
            None => {
                let text = procfs::text(root, "/proc/cmdline").unwrap_or_default();
                text.split_ascii_whitespace().map(str::to_owned).collect()
            }
        };
        // An initrd may have mounted some of those before the root.
        let first = now.iter().position(|mount| mount.point == "/").unwrap_or(0);
        let early = now[first..].iter().position(is_systemds).map_or(0, |at| first + at);
        Ok(Self { root, known, units: Units::new(root)?, now, early, is_container, command_line })
    }

    /// The mount in force at this very point.
    pub fn at(&self, point: &str) -> Option<&Mount> {
        self.now.iter().rfind(|mount| mount.point == point)
    }

    pub fn is_early(&self, mount: &Mount) -> bool {
        mount.point == "/" || self.now[..self.early].contains(mount)
    }

    /// Whether the system brings a mount back that the admin has not written down.
    pub fn brings_back(&self, mount: &Mount) -> Result<bool, Gap> {
        let is_extension =
            mount.fs_type == "overlay" && ["sysext", "confext"].contains(&&*mount.source);
        let is_ostrees = ["/etc", "/usr", "/sysroot"].contains(&&*mount.point)
            && self.root.exists("/run/ostree-booted")?;
        // A pool holds its own mount points.
        if self.is_early(mount) || is_extension || is_ostrees || mount.fs_type == "zfs" {
            return Ok(true);
        }
        let unit = name::of_path(&mount.point, "mount");
        let Some(path) = self.units.path(&unit)? else { return Ok(false) };
        if path.starts_with("/run/systemd/generator") {
            let text = self.root.read(&path, Watch::No)?.text().into_owned();
            return Ok(!text.contains("systemd-fstab-generator"));
        }
        let is_admins = path.starts_with(ADMIN) && !is_of_snap(&unit);
        Ok(!is_admins && !path.starts_with("/run/") && !self.units.masks(&path)?)
    }

    pub fn root_flags(&self) -> impl Iterator<Item = &str> {
        let flags = self.command_line.iter().filter_map(|word| word.strip_prefix("rootflags="));
        flags.flat_map(|flags| flags.split(','))
    }

    pub fn starts_read_only(&self) -> bool {
        let last = self.command_line.iter().rfind(|word| ["ro", "rw"].contains(&word.as_str()));
        last.is_some_and(|word| word == "ro") && !self.root_flags().any(|flag| flag == "rw")
    }

    /// Whether the boot that is running found this file as it is.
    pub fn has_booted_with(&self, path: &str) -> bool {
        let booted = procfs::start_time(self.root, "1").filter(|_| self.root.is_live());
        let meta = self.root.metadata(path).ok();
        meta.zip(booted).is_some_and(|(meta, booted)| changed_at(&meta) < booted)
    }

    /// Those that the node's scripts run at boot.
    pub fn commands(&self) -> impl Iterator<Item = &'a Command> {
        self.known.boot_scripts.known().into_iter().flat_map(|scripts| &scripts.commands)
    }

    /// Whether a command has this place among its words, by any name.
    pub fn names(&self, command: &Command, point: &str) -> bool {
        let mut paths = command.words.iter().skip(1).filter(|word| word.starts_with('/'));
        paths.any(|path| self.root.resolve(path).is_ok_and(|real| real.path == point))
    }

    pub fn remounting(&self, point: &str) -> Option<&'a Command> {
        self.commands()
            .find(|it| it.program() == "mount" && it.names("remount") && self.names(it, point))
    }
}

/// snapd writes and enables these itself, anew for each revision.
pub fn is_of_snap(unit: &str) -> bool {
    unit.starts_with("snap-") || unit.starts_with("var-lib-snapd-snap-")
}
