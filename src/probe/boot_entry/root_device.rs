//! The devices that the entry names, against those that udev and the kernel list.

use super::{Booted, first_value};
use crate::{
    facts::boot_entry::{BootEntry, Fault, Loader},
    model::{
        Gap,
        boot::{Entry, grub::UNKNOWN},
        path::file_name,
    },
    probe::procfs,
    root::{Root, Watch},
    syntax::Located,
};

const BLOCK: &str = "/sys/class/block";
const BY_UUID: &str = "/dev/disk/by-uuid";
const TAGS: [&str; 4] = ["UUID", "LABEL", "PARTUUID", "PARTLABEL"];
/// By how the names of their disks begin.
const DISK_DRIVERS: [(&str, &str); 4] =
    [("vd", "virtio_blk"), ("nvme", "nvme"), ("sd", "sd_mod"), ("xvd", "xen_blkfront")];
const FILE_SYSTEMS: [&str; 3] = ["ext4", "xfs", "btrfs"];

/// What holds the root now. Both are empty where a copy does not show it.
#[derive(Default)]
pub struct Disk {
    /// The kernel's name for it, such as `vda1`.
    device: String,
    fs_type: String,
}

impl Disk {
    pub fn of(root: &Root, booted: &Booted) -> Self {
        // ostree mounts an image over the root.
        let Some(mount) = booted.mount("/sysroot").or(booted.mount("/")) else {
            return Self::default();
        };
        let link = root.link_target(&format!("/sys/dev/block/{}", mount.device)).ok().flatten();
        let named =
            mount.source.strip_prefix("/dev/").filter(|it| *it != "root" && !it.contains('/'));
        let device = link.as_deref().map(file_name).or(named).unwrap_or_default();
        Self { device: device.into(), fs_type: mount.fs_type.clone() }
    }

    /// The modules that it takes to mount it, as far as its names tell.
    pub fn drivers(&self, fact: &BootEntry) -> Vec<&'static str> {
        let named = fact.values("root").last().and_then(|it| it.value.strip_prefix("/dev/"));
        let device = if self.device.is_empty() { named.unwrap_or_default() } else { &self.device };
        let disk = DISK_DRIVERS.into_iter().find(|(start, _)| device.starts_with(start));
        let file_system = FILE_SYSTEMS.into_iter().find(|it| *it == self.fs_type);
        disk.map(|(_, driver)| driver).into_iter().chain(file_system).collect()
    }
}

/// The name that `root=` gives, if the kernel cannot look it up: `block/early-lookup.c`.
pub fn name_for_initrd(fact: &BootEntry) -> Option<String> {
    let name = fact.values("root").last()?.value;
    let is_link = name.strip_prefix("/dev/").is_some_and(|it| it.contains('/'));
    (name.starts_with("UUID=") || name.starts_with("LABEL=") || is_link).then(|| first_value(name))
}

pub fn faults(
    root: &Root,
    entry: &Entry,
    disk: &Disk,
    fact: &BootEntry,
) -> Result<Vec<Located<Fault>>, Gap> {
    let mut faults = Vec::from_iter(root_fault(root, entry, disk, fact)?);
    for Located { value: name, origin } in &entry.searches {
        // GRUB takes a UUID in either case, and has another form of it for a ZFS pool.
        let spellings =
            [name.clone(), name.to_uppercase(), name.to_lowercase().replace("uuid=", "UUID=")];
        let is_comparable = name.contains('-') || name.starts_with("LABEL=");
        let is_reported = matches!(faults.first(), Some(Located { value: Fault::LostRoot(lost), .. }) if lost == name);
        if is_comparable
            && !is_reported
            && spellings
                .iter()
                .all(|it| !it.starts_with(&name[..5]) || matches!(find(root, it), Ok(Found::None)))
        {
            faults.push(Located { value: Fault::LostSearch(name.clone()), origin: origin.clone() });
        }
    }
    Ok(faults)
}

fn root_fault(
    root: &Root,
    entry: &Entry,
    disk: &Disk,
    fact: &BootEntry,
) -> Result<Option<Located<Fault>>, Gap> {
    let Some(Located { value: name, origin }) = fact.values("root").last() else {
        // Under systemd-boot, the root is found by its partition's type.
        let is_needed =
            fact.values_today("root").next().is_some() && matches!(fact.loader, Loader::Grub(_));
        return Ok(is_needed
            .then(|| Located { value: Fault::NoRoot, origin: entry.kernel.origin.clone() }));
    };
    let is_on_one_device = ["ext2", "ext3", "ext4", "xfs"].contains(&&*disk.fs_type);
    let fault = match find(root, name)? {
        Found::None => Fault::LostRoot(first_value(name)),
        Found::Device(device)
            if is_on_one_device && !disk.device.is_empty() && device != disk.device =>
        {
            match has_file_system(root, &device)? {
                true => {
                    Fault::OtherRoot { name: first_value(name), device, today: disk.device.clone() }
                }
                false => Fault::LostRoot(first_value(name)),
            }
        }
        _ => return Ok(type_fault(disk, fact)),
    };
    Ok(Some(Located { value: fault, origin }))
}

fn type_fault(disk: &Disk, fact: &BootEntry) -> Option<Located<Fault>> {
    let Located { value: given, origin } = fact.changed("rootfstype")?;
    let real = &disk.fs_type;
    // ext4's driver mounts the older two, and shows them under its own name when asked by it.
    let fits = |kind: &str| {
        ["", "auto", real].contains(&kind) || kind == "ext4" && real.starts_with("ext")
    };
    let is_wrong = !real.is_empty() && real != "overlay" && !given.split(',').any(fits);
    is_wrong.then(|| Located {
        value: Fault::RootType { given: first_value(given), real: real.clone() },
        origin,
    })
}

enum Found {
    Device(String),
    None,
    /// A copy does not list its devices, or the name is of no local one.
    Untold,
}

fn find(root: &Root, name: &str) -> Result<Found, Gap> {
    let listed = |directory: &str| match root.list(directory, "", Watch::No)? {
        names if names.is_empty() && root.is_complete() => {
            Err(Gap::unknown(format!("{directory} shows no device, so the root is not seen")))
        }
        names => Ok(names),
    };
    let link = match name.split_once('=') {
        _ if name.contains(UNKNOWN) || name.contains("/PARTNROFF=") => return Ok(Found::Untold),
        Some((tag, value)) if TAGS.contains(&tag) => {
            let value = if tag == "PARTUUID" { value.to_lowercase() } else { escaped(value) };
            format!("/dev/disk/by-{}/{value}", tag.to_lowercase())
        }
        _ => name.to_owned(),
    };
    let Some(device) = link.strip_prefix("/dev/") else { return Ok(Found::Untold) };
    let found = if device.starts_with("disk/") {
        if listed(BY_UUID)?.is_empty() {
            return Ok(Found::Untold);
        }
        root.link_target(&link)?.map(|target| file_name(&target).to_owned())
    } else {
        let devices = listed(BLOCK)?;
        let mapped = match device.split_once('/') {
            _ if devices.is_empty() => return Ok(Found::Untold),
            Some(("mapper", name)) => name.to_owned(),
            Some(("md" | "cciss" | "zvol", _)) => return Ok(Found::Untold),
            Some((group, volume)) => [group, volume].map(|it| it.replace('-', "--")).join("-"),
            None if device.starts_with("dm-")
                || DISK_DRIVERS.iter().any(|it| device.starts_with(it.0)) =>
            {
                return Ok(if devices.iter().any(|it| it == device) {
                    Found::Device(device.into())
                } else {
                    Found::None
                });
            }
            None => return Ok(Found::Untold),
        };
        let name_of = |device: &str| procfs::text(root, &format!("{BLOCK}/{device}/dm/name"));
        devices.into_iter().find(|it| {
            it.starts_with("dm-") && name_of(it).is_some_and(|own| own.trim_end() == mapped)
        })
    };
    Ok(found.map_or(Found::None, Found::Device))
}

/// As udev writes a label in a link's name.
fn escaped(label: &str) -> String {
    let keeps = |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || "#+-.:=@_\\".contains(c);
    label
        .chars()
        .map(|c| if keeps(c) { c.to_string() } else { format!("\\x{:02x}", c as u32) })
        .collect()
}

fn has_file_system(root: &Root, device: &str) -> Result<bool, Gap> {
    let uuids = root.list(BY_UUID, "", Watch::No)?;
    let leads_there = |uuid: &String| {
        root.link_target(&format!("{BY_UUID}/{uuid}"))
            .is_ok_and(|to| to.is_some_and(|to| file_name(&to) == device))
    };
    // Of a disk and its clone, only one has the link.
    let is_partition = root.exists(&format!("{BLOCK}/{device}/partition"))?;
    Ok(uuids.is_empty() || is_partition || uuids.iter().any(leads_there))
}
