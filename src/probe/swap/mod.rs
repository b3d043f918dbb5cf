//! Swap that is on, and swap that the next boot turns on.

mod zram;

use super::systemd::units::Units;
use crate::{
    facts::{Facts, swap::Swap},
    model::{
        Gap,
        mount::{Source, name},
    },
    root::{Evidence, Root, Watch},
    syntax::{Format, Located, Origin, fstab, numbered},
};

const MAX_KEPT: usize = 32;

pub fn read(root: &Root, known: &Facts) -> Result<Swap, Gap> {
    known.installation.get()?.kubelet_unit()?;
    Ok(Swap { active: active(root).into(), at_boot: at_boot(root).into() })
}

fn active(root: &Root) -> Result<Vec<Located<String>>, Gap> {
    let file = match root.read("/proc/swaps", Watch::No) {
        // A kernel built without swap.
        Err(error) if error.is_missing() && root.is_complete() => return Ok(Vec::new()),
        other => other?,
    };
    let device = |(_, line): (u32, &str)| {
        Some(Located {
            value: line.split_whitespace().next()?.into(),
            origin: Origin::file(&file.path),
        })
    };
    Ok(numbered(&file.text()).skip(1).filter_map(device).take(MAX_KEPT).collect())
}

fn at_boot(root: &Root) -> Result<Vec<Located<String>>, Gap> {
    let (units, mut found) = (Units::new(root)?, Vec::new());
    let is_masked = |name: &str| units.is_masked(name);
    match root.read("/etc/fstab", Format::Fstab) {
        Ok(file) => {
            let entries = fstab::parse(&file.text()).into_iter();
            for entry in entries.filter(|e| e.fs_type == "swap" && e.is_automatic()).take(MAX_KEPT)
            {
                if !is_masked(&unit_name(&entry.source))? && !is_gone(root, &entry) {
                    found.push(Located { value: entry.source, origin: file.origin(entry.line) });
                }
            }
        }
        Err(error) if error.is_missing() && root.would_hold(&error.path) => {}
        Err(error) => return Err(error.into()),
    }
    found.extend(zram::first_device(root, &units)?);
    // All of those hang on this target.
    if !found.is_empty() && is_masked("swap.target")? {
        found.clear();
    }
    for target in ["swap", "multi-user"] {
        let wants = format!("/etc/systemd/system/{target}.target.wants");
        for name in root.list(&wants, ".swap", Watch::Wake)?.into_iter().take(MAX_KEPT) {
            if let Some(unit) = units.find(&name)?.filter(|unit| !unit.masked) {
                found.push(Located { value: name, origin: Origin::file(unit.path) });
            }
        }
    }
    Ok(found)
}

/// Whether its device or file is missing, and nothing in its line says that the boot makes it.
fn is_gone(root: &Root, entry: &fstab::Entry) -> bool {
    let is_made = |option: &String| {
        ["x-systemd.makefs", "x-systemd.requires", "x-systemd.after", "comment="]
            .iter()
            .any(|start| option.starts_with(start))
    };
    let path = match Source::parse(&entry.source) {
        _ if entry.options.iter().any(is_made) => None,
        Source::File(path) => Some(path).filter(|_| root.is_complete()),
        Source::Node(path) if path.starts_with("/dev/mapper/") || path.contains("zram") => None,
        source => source.device().filter(|_| {
            root.evidence() != Evidence::Partial && root.exists("/dev/disk") == Ok(true)
        }),
    };
    path.is_some_and(|path| root.exists(&path) == Ok(false))
}

/// The unit that systemd makes of an entry in fstab.
fn unit_name(source: &str) -> String {
    name::of_path(&Source::parse(source).device().unwrap_or_else(|| source.into()), "swap")
}
