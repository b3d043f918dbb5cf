//! `/etc/network/interfaces`, the files that it names, and whether they are read at boot.

use super::{Boot, MAX_FILES, optional, watch_of};
use crate::{
    model::{
        Gap,
        net::{Interface, Trouble, ifupdown::Ifupdown},
        path::file_name,
    },
    probe::procfs,
    root::Watch,
    syntax::{Format, Origin, interfaces},
};

const MAIN: &str = "/etc/network/interfaces";
const UNIT: &str = "networking.service";
const MAX_DEPTH: usize = 8;

/// Marks the interfaces that it has brought up, too.
pub fn read(boot: &Boot, today: &mut [Interface]) -> Result<Ifupdown, Gap> {
    let (root, mut config) = (boot.root, Ifupdown::default());
    let state = procfs::text(root, "/run/network/ifstate").unwrap_or_default();
    for interface in today.iter_mut().filter(|own| own.name != "lo") {
        if state.lines().any(|line| line.split('=').next() == Some(&interface.name)) {
            interface.is_managed = true;
            interface.shows_leases |=
                root.exists("/var/lib/dhcp")? || root.exists("/var/lib/dhcpcd")?;
        }
    }
    if !root.exists("/etc/network")? {
        return Ok(config);
    }
    // Its file outlives it. A copy may leave the unit out.
    let is_installed = boot.units.path(UNIT)?.is_some() || !state.is_empty();
    if is_installed
        || !root.is_complete() && !root.exists("/usr/lib/systemd/system/basic.target")?
    {
        config.is_lenient = root.exists("/usr/share/ifupdown2")?;
        include(boot, MAIN, &mut config, &mut Vec::new(), 0)?;
    }
    Ok(config)
}

fn include(
    boot: &Boot,
    path: &str,
    config: &mut Ifupdown,
    seen: &mut Vec<String>,
    depth: usize,
) -> Result<(), Gap> {
    if seen.iter().any(|own| own == path) {
        return Ok(());
    }
    if depth > MAX_DEPTH || seen.len() > MAX_FILES {
        return Err(Gap::past_limit(MAIN, "it names too many other files"));
    }
    seen.push(path.to_owned());
    let Some(file) = optional(boot.root, path, watch_of(path, Format::Ini))? else { return Ok(()) };
    let here = path.rsplit_once('/').map_or("", |(directory, _)| directory);
    for line in interfaces::parse(&file.text()).map_err(|error| Gap::past_limit(path, error))? {
        let (pattern, is_directory) = match (&*line.keyword, line.words.first()) {
            ("source", Some(word)) => (word.clone(), false),
            ("source-directory" | "source-dir", Some(word)) => {
                (format!("{}/*", word.trim_end_matches('/')), true)
            }
            _ => {
                config.read(path, line);
                continue;
            }
        };
        let pattern = if pattern.starts_with('/') { pattern } else { format!("{here}/{pattern}") };
        let (directory, last) = pattern.rsplit_once('/').unwrap_or_default();
        let Ok(last) = glob::Pattern::new(last) else { continue };
        let is_plain =
            |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        for other in boot.list(directory, "", watch_of(directory, Watch::Wake))? {
            if last.matches(file_name(&other)) && (!is_directory || is_plain(file_name(&other))) {
                include(boot, &other, config, seen, depth + 1)?;
            }
        }
    }
    Ok(())
}

/// Why its service will not run.
pub fn stopped(boot: &Boot, config: &Ifupdown) -> Result<Option<Trouble>, Gap> {
    if config.names().next().is_none() {
        return Ok(None);
    }
    boot.units.watch(UNIT);
    let unit = boot.units.find(UNIT)?.filter(|unit| !unit.enabled && boot.units.shows_links());
    Ok(unit.map(|unit| {
        let problem = format!("{UNIT} is {}", if unit.masked { "masked" } else { "not enabled" });
        let fix = "Run `systemctl unmask networking; systemctl enable networking`.";
        Trouble::new(problem, fix).at(&Origin::file(unit.path))
    }))
}
