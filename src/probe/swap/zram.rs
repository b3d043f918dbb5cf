//! The swap devices that zram-generator makes at each boot.

use crate::{
    model::Gap,
    probe::{
        procfs,
        systemd::{drop_ins, units::Units},
    },
    root::Root,
    syntax::{Format, Located, numbered, unit},
};

const GENERATOR: &str = "systemd/system-generators/zram-generator";
const MAX_DEVICES: usize = 32;

/// The first of them, where it is declared.
pub fn first_device(root: &Root, units: &Units) -> Result<Option<Located<String>>, Gap> {
    if root.is_complete() && !root.exists(&format!("/usr/lib/{GENERATOR}"))?
        || units.masks(&format!("/etc/{GENERATOR}"))?
    {
        return Ok(None);
    }
    let (mut devices, mut entries) = (Vec::new(), Vec::new());
    for file in drop_ins::with_main(root, "systemd/zram-generator.conf", Format::Unit.into())? {
        devices.extend(numbered(&file.text()).filter_map(|(line, text)| {
            let name = text.trim().strip_prefix('[')?.strip_suffix(']')?;
            name.starts_with("zram").then(|| (name.to_owned(), file.origin(line)))
        }));
        entries.extend(unit::parse(&file.bytes, unit::LATEST).entries);
    }
    for (name, origin) in devices.into_iter().take(MAX_DEVICES) {
        let setting = |key: &str| {
            let last = entries.iter().rfind(|entry| entry.section == name && entry.key == key);
            last.map(|entry| entry.value.as_str())
        };
        // In MiB. A copy may not show the memory, and the stock limits are below any node's.
        let limit = setting("host-memory-limit").and_then(|limit| limit.parse::<u64>().ok());
        let is_off = setting("mount-point").is_some()
            || setting("fs-type").is_some_and(|kind| kind != "swap")
            || setting("zram-size") == Some("0")
            || limit.is_some_and(|limit| procfs::memory(root).is_none_or(|own| own >> 20 > limit))
            || units.is_masked(&format!("dev-{name}.swap"))?
            || units.is_masked(&format!("systemd-zram-setup@{name}.service"))?;
        if !is_off {
            return Ok(Some(Located { value: format!("/dev/{name}"), origin }));
        }
    }
    Ok(None)
}
