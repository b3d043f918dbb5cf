//! The modules of the node's network interface, disks and file systems.

use std::{collections::BTreeSet, path::Path};

use crate::{
    facts::{
        Facts,
        modules::{Need, Stage},
    },
    model::{
        kmod::{Kmod, Route},
        path::file_name,
        runtime::shown,
    },
    probe::{host::interfaces, procfs},
    root::{Root, Watch},
    syntax::{fstab, mountinfo},
};

/// Of bonds, VLANs and volumes on top of one another.
const MAX_DEPTH: usize = 4;
/// Of the devices under one, and of the entries in fstab.
const MAX_DEVICES: usize = 16;
/// Local file systems whose module has their name.
const FILE_SYSTEMS: [&str; 9] =
    ["ext4", "xfs", "btrfs", "vfat", "exfat", "f2fs", "squashfs", "udf", "erofs"];
/// The files in a virtual device's directory that show its kind, with the module for that.
const VIRTUAL: [(&str, &str); 3] = [("bonding", "bonding"), ("bridge", "bridge"), ("dm", "dm_mod")];

pub fn add(root: &Root, known: &Facts, kmod: &Kmod, needs: &mut Vec<Need>) {
    let mut add = |module: &str, user: String, stage| {
        if needs.iter().all(|need| need.module != module) {
            // Tools ask for the modules of virtual devices by name.
            let is_virtual = module == "8021q" || VIRTUAL.iter().any(|(_, it)| *it == module);
            let route = Some(if is_virtual { Route::Name } else { Route::Alias });
            needs.push(Need { module: module.to_owned(), user, route, stage });
        }
    };
    if let Some(name) = interfaces::default_route(root) {
        let modules = drivers(root, &format!("/sys/class/net/{name}"), MAX_DEPTH);
        for module in modules.iter().filter(|module| kmod.is_loaded(module)) {
            add(module, format!("the interface {}", shown(&name)), Stage::Initrd);
        }
    }
    // A service has mounts of its own.
    let table =
        ["1", "self"].iter().find_map(|pid| procfs::text(root, &format!("/proc/{pid}/mountinfo")));
    let mounts = mountinfo::parse(&table.unwrap_or_default());
    let kubelet = known.kubelet.known().map(|kubelet| kubelet.directories.root.as_str());
    let runtime = known.runtime_config.known().into_iter().flat_map(|it| &it.directories);
    let paths = ["/"].into_iter().chain(kubelet).chain(runtime.map(String::as_str));
    let holding = paths.filter_map(|it| mountinfo::holding(&mounts, &root.resolve(it).ok()?.path));
    for mount in holding {
        let point = shown(&mount.point);
        if kmod.is_loaded(&mount.fs_type) {
            let stage = if mount.point == "/" { Stage::Initrd } else { Stage::Boot };
            add(&mount.fs_type, format!("the file system at {point}"), stage);
        }
        let Ok(device) = root.resolve(&mount.source) else { continue };
        let by_number = format!("/sys/dev/block/{}", mount.device);
        let by_name = format!("/sys/class/block/{}", file_name(&device.path));
        let device = if root.exists(&by_number) == Ok(true) { by_number } else { by_name };
        for module in drivers(root, &device, MAX_DEPTH).iter().filter(|it| kmod.is_loaded(it)) {
            add(module, format!("the disk of {point}"), Stage::Initrd);
        }
    }
    let is_required = |entry: &fstab::Entry| {
        let is_spared = |it: &String| ["nofail", "_netdev", "x-systemd.automount"].contains(&&**it);
        entry.is_automatic()
            && !entry.options.iter().any(is_spared)
            && FILE_SYSTEMS.contains(&entry.fs_type.as_str())
    };
    let entries = fstab::parse(&procfs::text(root, "/etc/fstab").unwrap_or_default());
    for entry in entries.into_iter().filter(is_required).take(MAX_DEVICES) {
        let stage = if entry.target == "/" { Stage::Initrd } else { Stage::Boot };
        add(&entry.fs_type, format!("the mount of {} in /etc/fstab", shown(&entry.target)), stage);
    }
}

/// The modules of a device in `/sys`, and of the buses that lead to it. Of the devices under a
/// virtual one, only what all of them need counts.
fn drivers(root: &Root, device: &str, depth: usize) -> BTreeSet<String> {
    let Ok(device) = root.resolve(device).map(|real| real.path) else { return BTreeSet::new() };
    let module = |place: &Path| {
        let target = root.link_target(&format!("{}/driver/module", place.display())).ok()??;
        Some(file_name(&target).to_owned())
    };
    let places = Path::new(&device).ancestors().take_while(|it| it.starts_with("/sys/devices"));
    let mut modules = BTreeSet::from_iter(places.filter_map(module));
    if !device.starts_with("/sys/devices/virtual/") || depth == 0 {
        return modules;
    }
    let list = |place: &str| root.list(place, "", Watch::No).unwrap_or_default();
    let names = list(&device);
    let kinds = VIRTUAL.iter().filter(|(file, _)| names.iter().any(|name| name == file));
    modules.extend(kinds.map(|(_, module)| (*module).to_owned()));
    if procfs::text(root, &format!("{device}/uevent")).is_some_and(|it| it.contains("DEVTYPE=vlan"))
    {
        modules.insert("8021q".to_owned());
    }
    let lower = names.iter().filter(|name| name.starts_with("lower_")).cloned();
    let slaves = list(&format!("{device}/slaves")).into_iter().map(|it| format!("slaves/{it}"));
    let under = lower.chain(slaves).take(MAX_DEVICES);
    let each = under.map(|name| drivers(root, &format!("{device}/{name}"), depth - 1));
    modules.extend(each.filter(|it| !it.is_empty()).reduce(|a, b| &a & &b).unwrap_or_default());
    modules
}
