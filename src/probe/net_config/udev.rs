//! The `.link` files, rules and kernel parameters that name the interfaces.

use std::time::SystemTime;

use super::{Boot, networkd::Files, now, optional};
use crate::{
    model::{
        Gap,
        net::{
            Interface,
            naming::{Naming, Udev},
            netplan::Netplan,
        },
    },
    probe::procfs,
    root::Watch,
    syntax::{Format, Origin, shell, udev},
};

const RULES: &str = "/etc/udev/rules.d";
/// Without it, no `.link` file applies.
const LINK_RULE: &str = "/etc/udev/rules.d/80-net-setup-link.rules";
const POLICY: &str = "net.ifnames";

pub fn rename(
    boot: &Boot,
    files: &Files,
    netplan: &Netplan,
    interfaces: &mut [Interface],
) -> Result<(), Gap> {
    let is_ethernet =
        |own: &&mut Interface| own.is_hardware && own.device_type.as_deref() == Some("ether");
    let mut cards = Vec::from_iter(interfaces.iter_mut().filter(is_ethernet));
    if cards.is_empty() {
        return Ok(());
    }
    let (root, built) = (boot.root, initrd_time(boot));
    let is_in_initrd = |path: &str| {
        let written = || root.link_metadata(path).ok()?.modified().ok();
        !path.starts_with("/etc/") || written().zip(built).is_some_and(|(it, built)| it <= built)
    };
    let mut rules = Vec::new();
    for path in boot.list(RULES, ".rules", Watch::Wake)? {
        let Some(file) = optional(root, &path, Watch::Wake)? else { continue };
        for rule in udev::naming_rules(&file.text()) {
            root.watch(&path, Format::Ini);
            rules.push((path.clone(), rule));
        }
    }
    let mut early_rules = rules.clone();
    early_rules.retain(|(path, _)| is_in_initrd(path));
    let early = files.retained(|path| !path.starts_with("/run/") && is_in_initrd(path));
    let mut initrd =
        Udev { links: early.configs(boot, ".link", Vec::new())?.0, rules: early_rules };
    let mut main =
        Udev { links: files.configs(boot, ".link", netplan.links().collect())?.0, rules };
    // A copy may leave the vendor's files out.
    if !root.is_complete() && !root.exists("/usr/lib/systemd/network/99-default.link")? {
        return Ok(());
    }
    if boot.units.masks(LINK_RULE)? {
        main.links.clear();
        initrd.links.retain(|_| !is_in_initrd(LINK_RULE));
    }

    let is_on =
        |value: Option<&str>| !matches!(value, Some("0" | "no" | "n" | "false" | "f" | "off"));
    let next = boot.parameter(POLICY);
    let has_policy = is_on(next.as_ref().map(|word| &*word.value));
    let is_changed =
        !boot.command_line.is_empty() && has_policy != is_on(boot.today(POLICY).last());
    let entry = || {
        let words = boot.known.boot_entry.known()?.command_line.known()?;
        words.first().map(|word| word.origin.clone())
    };
    let origin: Option<Origin> = next.map(|word| word.origin).or_else(entry);
    let naming = Naming {
        initrd,
        initrd_has_drivers: built.is_some() && holds_most_modules(boot),
        root: main,
        has_policy,
        policy_changed_at: origin.filter(|_| is_changed),
    };
    cards.sort_by_cached_key(|card| now::index(root, &card.name));
    for (place, card) in cards.into_iter().enumerate() {
        let is_kernels =
            card.name.strip_prefix("eth").is_some_and(|rest| rest.parse::<u8>().is_ok());
        let kernel_name = if is_kernels { card.name.clone() } else { format!("eth{place}") };
        naming.apply(card, &kernel_name);
    }
    Ok(())
}

fn initrd_time(boot: &Boot) -> Option<SystemTime> {
    let next = boot.known.boot_entry.known().and_then(|entry| entry.release.known());
    let running = || procfs::text(boot.root, "/proc/sys/kernel/osrelease");
    let release = next.map(|release| release.value.clone()).or_else(running)?;
    let release = release.trim();
    let paths = [format!("/boot/initrd.img-{release}"), format!("/boot/initramfs-{release}.img")];
    paths.iter().find_map(|path| boot.root.metadata(path).ok()?.modified().ok())
}

/// initramfs-tools then takes in the drivers of network cards.
fn holds_most_modules(boot: &Boot) -> bool {
    let drop_ins = boot.list("/etc/initramfs-tools/conf.d", "", Watch::No).unwrap_or_default();
    let paths = ["/etc/initramfs-tools/initramfs.conf".to_owned()].into_iter().chain(drop_ins);
    let setting = |path: String| {
        let text = procfs::text(boot.root, &path)?;
        let entries = shell::parse(&text);
        shell::get(&entries, "MODULES").map(|(_, value)| value == "most")
    };
    paths.filter_map(setting).next_back() == Some(true)
}
