//! The block devices that exist, by udev's links and database, sysfs, and their superblocks.

use super::node::Node;
use crate::{
    model::{
        Gap,
        mount::{Flaw, Source, word},
        path::file_name,
        runtime::shown,
    },
    probe::procfs,
    root::{Evidence, Root, Watch},
    syntax::{
        mountinfo::Mount,
        superblock::{self, Superblock},
    },
};

const BLOCK: &str = "/sys/class/block";
/// Of devices that lie on one another.
const MAX_DEPTH: usize = 4;
const MAX_SCANNED: usize = 64;

/// A disk, or an image file.
#[derive(Default)]
pub struct Device {
    pub path: String,
    /// One place where it is mounted now.
    pub mounted: Option<Mount>,
    /// Empty if it holds nothing; `None` if that is not known.
    pub fs_type: Option<String>,
    pub is_partitioned: bool,
    /// `Some(None)` if its start was read, and is of none of those file systems.
    pub superblock: Option<Option<Superblock>>,
}

/// What a device lies on that is no disk.
pub enum Base {
    Loop(String),
    /// By its name under `/dev/mapper`.
    Volume(String),
}

pub fn find(node: &Node, source: &Source) -> Result<Result<Device, Flaw>, Gap> {
    let root = node.root;
    let Some(path) = source.device() else {
        let Source::File(path) = source else { return Ok(Err(Flaw::NoSource)) };
        return image(node, path);
    };
    require_view(root, &path)?;
    let linked = root.exists(&path)?.then(|| Device::at(node, &path)).transpose()?;
    let is_named = |device: &Device| source.names(device.known_superblock()?);
    let flaw = match linked {
        Some(device) if is_named(&device) != Some(false) => return Ok(Ok(device)),
        Some(device) => Flaw::Renamed { source: source.shown(), device: shown(&device.path) },
        None => Flaw::NoDevice(source.shown()),
    };
    // udev does not hear of a label or a UUID that is set through a mounted file system. The
    // volumes of pods are left alone.
    let mut paths = Vec::from_iter(node.now.iter().filter_map(|mount| {
        let is_hosts = !mount.point.contains("/pods/") && !mount.point.contains("/plugins/");
        let may_be = source.is_of_file_system() && superblock::TYPES.contains(&&*mount.fs_type);
        (is_hosts && may_be && mount.source.starts_with("/dev/")).then_some(&mount.source)
    }));
    paths.dedup();
    let mut mounted = paths.iter().take(MAX_SCANNED).filter_map(|it| Device::at(node, it).ok());
    Ok(mounted.find(|device| is_named(device) == Some(true)).ok_or(flaw))
}

/// Fails unless a device that is missing at this path is missing on the node.
fn require_view(root: &Root, path: &str) -> Result<(), Gap> {
    let is_shown = if path.starts_with("/dev/disk/") {
        root.exists("/dev/disk")?
    } else {
        let names = root.list(BLOCK, "", Watch::No)?;
        names.iter().any(|name| root.exists(&format!("/dev/{name}")) == Ok(true))
    };
    match root.evidence() {
        Evidence::Complete if !is_shown => Err(Gap::unknown("cannot see the disks in /dev")),
        Evidence::Complete | Evidence::DiskOnly | Evidence::Unjoined if is_shown => Ok(()),
        _ => Err(Gap::skip("this copy of the node leaves out its devices")),
    }
}

fn image(node: &Node, path: &str) -> Result<Result<Device, Flaw>, Gap> {
    match node.root.metadata(path) {
        Ok(meta) if meta.is_dir() => return Ok(Err(Flaw::NoSource)),
        Ok(_) => {}
        Err(error) if error.is_fault() => return Ok(Err(Flaw::NoFile(shown(path)))),
        Err(error) => return Err(error.into()),
    }
    let path = node.root.resolve(path)?.path;
    let is_backed = |mount: &&Mount| {
        let backing = || attribute(node.root, file_name(&mount.source), "loop/backing_file");
        mount.source.starts_with("/dev/loop") && backing().is_some_and(|file| file == path)
    };
    let mounted = node.now.iter().find(is_backed).cloned();
    Ok(Ok(Device { path, mounted, ..Device::default() }.with_superblock(node.root)))
}

impl Device {
    pub fn at(node: &Node, given: &str) -> Result<Self, Gap> {
        let root = node.root;
        let path = root.resolve(given)?.path;
        let number = attribute(root, file_name(&path), "dev");
        let is_its = |mount: &&Mount| {
            Some(&mount.device) == number.as_ref() || mount.source == path || mount.source == given
        };
        let mounted = node.now.iter().find(is_its).cloned();
        let record = number.and_then(|it| procfs::text(root, &format!("/run/udev/data/b{it}")));
        let property = |key: &str| {
            let mut lines = record.as_ref()?.lines();
            Some(lines.find_map(|line| line.strip_prefix(key)).unwrap_or_default().to_owned())
        };
        let fs_type = match (&mounted, property("E:ID_FS_TYPE=")) {
            (Some(mount), by_udev) if by_udev.as_ref().is_none_or(String::is_empty) => {
                Some(mount.fs_type.clone())
            }
            (_, by_udev) => by_udev,
        };
        let is_partitioned = property("E:ID_PART_TABLE_TYPE=").is_some_and(|it| !it.is_empty())
            && attribute(root, file_name(&path), "partition").is_none();
        let device = Self { path, mounted, fs_type, is_partitioned, superblock: None };
        // A member of an array, for one, may start as the file system within it does.
        let is_other = |it: &str| !it.is_empty() && !superblock::TYPES.contains(&it);
        Ok(if device.fs_type.as_deref().is_some_and(is_other) {
            device
        } else {
            device.with_superblock(root)
        })
    }

    /// Where it cannot be read, as in a copy, udev's word stands.
    fn with_superblock(mut self, root: &Root) -> Self {
        let bytes = root.head(&self.path, superblock::LENGTH as u64).ok();
        let bytes = bytes.filter(|bytes| bytes.len() == superblock::LENGTH);
        self.superblock = bytes.map(|bytes| superblock::parse(&bytes));
        if let Some(found) = self.known_superblock() {
            self.fs_type = Some(found.fs_type.into());
        }
        self
    }

    pub fn known_superblock(&self) -> Option<&Superblock> {
        self.superblock.as_ref()?.as_ref()
    }

    /// Why `mount -t written` refuses it. `written` may be empty, or a list.
    pub fn mismatch(&self, written: &str) -> Option<Flaw> {
        let device = shown(&self.path);
        let found = match self.fs_type.as_deref() {
            Some("") => {
                return Some(Flaw::Unformatted { device, is_partitioned: self.is_partitioned });
            }
            _ if self.superblock == Some(None) && superblock::TYPES.contains(&written) => None,
            None => return None,
            Some(found) if written.split(',').any(|written| fits(written, found)) => return None,
            Some(found) => Some(word(found)),
        };
        Some(Flaw::WrongType { device, written: word(written), found })
    }

    pub fn base(&self, root: &Root) -> Option<Base> {
        self.path.strip_prefix("/dev/").and_then(|name| base(root, name, MAX_DEPTH))
    }
}

fn fits(written: &str, found: &str) -> bool {
    const PLAIN: [&str; 6] = ["ext2", "ext3", "ext4", "xfs", "btrfs", "vfat"];
    let is_container = ["swap", "crypto_LUKS"].contains(&found) || found.ends_with("_member");
    match (written, found) {
        ("ext4", "ext2" | "ext3") | ("ext2", "ext3") => true,
        ("", _) => !is_container,
        _ if PLAIN.contains(&written) => written == found,
        // The drivers of others go by many names.
        _ => true,
    }
}

fn base(root: &Root, name: &str, depth: usize) -> Option<Base> {
    if name.starts_with("loop") {
        return Some(Base::Loop(format!("/dev/{name}")));
    }
    if attribute(root, name, "dm/uuid").is_some_and(|uuid| uuid.starts_with("CRYPT-")) {
        return attribute(root, name, "dm/name").map(Base::Volume);
    }
    let lower = root.list(&format!("{BLOCK}/{name}/slaves"), "", Watch::No).ok()?;
    lower.iter().take(8).find_map(|name| base(root, name, depth.checked_sub(1)?))
}

fn attribute(root: &Root, device: &str, name: &str) -> Option<String> {
    Some(procfs::text(root, &format!("{BLOCK}/{device}/{name}"))?.trim_end().to_owned())
}
