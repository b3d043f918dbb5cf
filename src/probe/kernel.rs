//! What the probes of the kernel's modules and of its settings share.

use super::{
    procfs,
    systemd::{drop_ins, units::Units},
};
use crate::{
    facts::{Facts, modules::Unseen},
    model::{Gap, path::file_name, systemd::is_volatile},
    root::{File, Root, Watch},
    syntax::{Format, Located, Origin, cmdline},
};

/// Skips where there is no kubelet, and in a container.
pub fn require_own(root: &Root, known: &Facts) -> Result<(), Gap> {
    known.installation.get()?.kubelet_unit()?;
    if root.exists("/run/systemd/container") == Ok(true) {
        return Err(Gap::skip("a container has no kernel of its own"));
    }
    Ok(())
}

/// The words of the next command line, or where that is not known, of today's.
pub fn command_line(root: &Root, known: &Facts) -> Vec<Located<String>> {
    const PATH: &str = "/proc/cmdline";
    let next = known.boot_entry.known().and_then(|entry| entry.command_line.known());
    let mut words = next.cloned().unwrap_or_else(|| {
        let word = |value| Located { value, origin: Origin::file(PATH) };
        cmdline::words(&procfs::text(root, PATH).unwrap_or_default())
            .into_iter()
            .map(word)
            .collect()
    });
    words.truncate(words.iter().position(|word| word.value == "--").unwrap_or(words.len()));
    words
}

/// Each value of a parameter.
pub fn values<'a>(
    words: &'a [Located<String>],
    name: &'a str,
) -> impl Iterator<Item = Located<&'a str>> {
    words.iter().filter_map(move |word| {
        Some(Located { value: cmdline::value(&word.value, name)?, origin: word.origin.clone() })
    })
}

/// The files of a directory such as `sysctl.d` that outlast a boot. Those under `/etc` are drift.
pub fn configs(root: &Root, directory: &str) -> Result<Vec<File>, Gap> {
    let mut files = drop_ins::of_directory(root, directory, Watch::Wake)?;
    files.retain(|file| !file_name(&file.path).starts_with('.'));
    for file in files.iter().filter(|file| file.path.starts_with("/etc/")) {
        root.watch(&file.path, Format::Ini);
    }
    Ok(files)
}

/// The files that an admin may have meant for such a directory, with why no boot reads them.
/// `legacy` is the one file that came before the directory.
pub fn idle_configs(root: &Root, directory: &str, legacy: &str) -> Vec<(File, &'static str)> {
    const MAX_FILES: usize = 64;
    let paths = |layer: &str| {
        let place = format!("{layer}/{directory}");
        let names = root.list(&place, "", Watch::No).unwrap_or_default().into_iter();
        names.take(MAX_FILES).map(move |name| format!("{place}/{name}"))
    };
    let own = Vec::from_iter(paths("/etc"));
    let is_linked = |path: &String| {
        path.ends_with(".conf") && root.resolve(path).is_ok_and(|real| real.path == legacy)
    };
    let unlinked = (!own.iter().any(is_linked)).then(|| legacy.to_owned());
    let misnamed = own.into_iter().filter(|path| !path.ends_with(".conf"));
    (unlinked.into_iter().map(|path| (path, "systemd does not read this file")))
        .chain(misnamed.map(|path| (path, "this file's name does not end in .conf")))
        .chain(paths("/run").map(|path| (path, "the boot empties /run")))
        .filter_map(|(path, why)| Some((root.read(&path, Watch::No).ok()?, why)))
        .collect()
}

/// What keeps a service from starting at the next boot.
pub fn mask(root: &Root, words: &[Located<String>], name: &str) -> Result<Option<Origin>, Gap> {
    let is_it =
        |word: &Located<&str>| [name, name.trim_end_matches(".service")].contains(&word.value);
    if let Some(word) = values(words, "systemd.mask").find(is_it) {
        return Ok(Some(word.origin));
    }
    let units = Units::new(root)?;
    root.watch(&format!("/etc/systemd/system/{name}"), Format::Unit);
    match units.path(name)? {
        Some(path) if !is_volatile(&path) && units.masks(&path)? => Ok(Some(Origin::file(path))),
        _ => Ok(None),
    }
}

/// The first of these services that starts at boot, or a script that could not be read.
pub fn unseen(root: &Root, known: &Facts, services: &[&str]) -> Result<Option<Unseen>, Gap> {
    let units = Units::new(root)?;
    for name in known.platform()?.kubelet.starters.iter().chain(services) {
        if units.find(name)?.is_some_and(|unit| unit.enabled) {
            return Ok(Some(Unseen::Service((*name).to_owned())));
        }
    }
    let is_seen = known.unread_scripts().is_empty();
    Ok((!is_seen).then_some(Unseen::UnreadScript))
}
