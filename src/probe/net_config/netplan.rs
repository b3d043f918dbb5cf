//! netplan's files, and whether its generator runs.

use super::{Boot, by_name, optional, watch_of};
use crate::{
    model::{
        Gap,
        net::{Forecast, Trouble, netplan::Netplan},
    },
    root::Watch,
    syntax::{Format, Origin},
};

const ADMIN: &str = "/etc/netplan";
/// The first that has a name wins.
const PLACES: [&str; 3] = ["/run/netplan", ADMIN, "/lib/netplan"];
const GENERATORS: [&str; 3] = [
    "/etc/systemd/system-generators",
    "/usr/lib/systemd/system-generators",
    "/lib/systemd/system-generators",
];
/// Only a generator that goes on after a mistake knows this variable.
const TOLERANCE: &[u8] = b"NETPLAN_PARSER_IGNORE_ERRORS";
/// Distributions with this release of systemd have such a one.
const TOLERANT_SYSTEMD: u32 = 255;

enum Generator {
    Runs { is_tolerant: bool },
    Masked(String),
    Missing,
}

fn generator(boot: &Boot) -> Result<Generator, Gap> {
    for directory in GENERATORS {
        let path = format!("{directory}/netplan");
        if directory == GENERATORS[0] {
            boot.root.watch(&path, Watch::Wake);
        }
        if let Some(file) = optional(boot.root, &path, Watch::No)? {
            if file.bytes.is_empty() || file.mode() & 0o111 == 0 {
                return Ok(Generator::Masked(path));
            }
            let is_tolerant = file.bytes.windows(TOLERANCE.len()).any(|part| part == TOLERANCE)
                || boot.root.exists("/usr/libexec/netplan/configure")?;
            return Ok(Generator::Runs { is_tolerant });
        }
    }
    let others = format!("{}/systemd-fstab-generator", GENERATORS[1]);
    Ok(match boot.root.is_complete() || boot.root.exists(&others)? {
        true => Generator::Missing,
        false => Generator::Runs { is_tolerant: boot.systemd >= TOLERANT_SYSTEMD },
    })
}

pub fn read(boot: &Boot) -> Result<Netplan, Gap> {
    let mut paths = Vec::new();
    for place in PLACES {
        paths.extend(boot.list(place, ".yaml", watch_of(place, Format::Yaml))?);
    }
    paths.retain(|path| boot.keeps(path));
    let generator = if paths.is_empty() { Generator::Missing } else { generator(boot)? };
    let Generator::Runs { is_tolerant } = generator else { return Ok(Netplan::new(true)) };
    let mut netplan = Netplan::new(is_tolerant);
    for path in by_name(paths) {
        if let Some(file) = optional(boot.root, &path, watch_of(&path, Format::Yaml))? {
            netplan.read(&path, &file.bytes)?;
        }
    }
    Ok(netplan)
}

/// Says where the config has gone of an interface that runs on a file which the boot will not have.
pub fn explain_absence(boot: &Boot, forecast: &mut Forecast) -> Result<(), Gap> {
    let Forecast { now, plan, .. } = forecast;
    for interface in &now.interfaces {
        let name = &interface.name;
        let is_planned = plan.links.iter().any(|link| link.continues.contains(name));
        let Some(path) = interface.network_file.as_ref().filter(|_| !is_planned) else { continue };
        let trouble = if path.starts_with(Netplan::OUTPUT) {
            why_not_generated(boot, name)?
        } else {
            let problem = match boot.root.exists(path)? {
                true if boot.keeps(path) => continue,
                true => format!("the config of {name} is in /run, which a boot empties"),
                false => format!("this file, which set {name} up, is gone"),
            };
            Trouble::new(problem, "Put it into /etc/systemd/network.").at(&Origin::file(path))
        };
        plan.unmatched.push((name.clone(), trouble));
    }
    Ok(())
}

fn why_not_generated(boot: &Boot, name: &str) -> Result<Trouble, Gap> {
    let at = |path: &str, problem: &str, fix: &str| {
        Ok(Trouble::new(problem, fix).at(&Origin::file(path)))
    };
    match generator(boot)? {
        Generator::Masked(path) => {
            return at(&path, "netplan's generator is masked or not executable", "Restore it.");
        }
        Generator::Missing => {
            return at(ADMIN, "netplan is no longer installed", "Install it again.");
        }
        Generator::Runs { .. } => {}
    }
    let names_it = |path: &&String| {
        boot.root.read(path, Watch::No).is_ok_and(|file| file.text().contains(name))
    };
    if let Some(path) = boot.list(PLACES[0], ".yaml", Watch::No)?.iter().find(names_it) {
        let problem = format!("the config of {name} is in /run, which a boot empties");
        return at(path, &problem, "Move it to /etc/netplan.");
    }
    let all = boot.list(ADMIN, "", Watch::No)?;
    if let Some(path) = all.iter().filter(|path| !path.ends_with(".yaml")).find(names_it) {
        return at(path, "netplan reads only files that end in .yaml", "Rename it.");
    }
    let path = match &all[..] {
        [only] => only,
        _ => ADMIN,
    };
    at(path, &format!("netplan's files no longer define {name}"), "Restore its definition.")
}
