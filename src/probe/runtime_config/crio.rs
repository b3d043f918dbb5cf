//! Reads CRI-O's config, its drop-ins, and the files that it shares with other container tools.

use super::{Files, MAX_FILES, Stop, service::Start};
use crate::{
    model::{
        Gap,
        runtime::{Effect, Setup, absolute, crio, flags::Flags, parse_toml},
    },
    root::Root,
    syntax::{Format, Origin, yaml::Node},
};

const MAX_DEPTH: usize = 8;

pub fn setup(files: &mut Files, start: &Start) -> Result<Setup, Gap> {
    let flags = Flags::parse_any(start.arguments.as_ref().map_err(Gap::clone)?);
    let mut setup = Stop::settled(load(files, &flags))?;
    if !start.programs.are_shown && files.root.exists("/etc/crio") == Ok(false) {
        // A copy with neither the program nor its config has left both out.
        setup.driver = None;
    }
    Ok(setup)
}

fn load(files: &mut Files, flags: &Flags) -> Result<Setup, Stop> {
    let mut config = crio::Config::default();
    for path in [crio::REGISTRIES, crio::STORAGE] {
        match tree(files, path, None) {
            Ok(Some(tree)) if path == crio::STORAGE => config.add(path, &tree),
            Ok(_) | Err(Stop::Gap(Gap::Skip(_))) => {}
            Err(stop) => return Err(stop),
        }
    }
    let named = flags.text(&["config", "c"]);
    let main = named.as_ref().map_or(crio::CONFIG.to_owned(), |named| absolute(&named.value));
    let directory = flags.text(&["config-dir", "d"]);
    let directory = directory.map_or(crio::DROP_INS.to_owned(), |named| absolute(&named.value));
    let mut drop_ins = Vec::new();
    walk(files.root, &directory, MAX_DEPTH, &mut drop_ins)?;
    match tree(files, &main, named.as_ref().map(|named| &named.origin)) {
        Ok(Some(tree)) => config.add(&main, &tree),
        // Most nodes have only drop-ins.
        Err(Stop::Gap(Gap::Skip(_))) if !drop_ins.is_empty() => {}
        other => drop(other?),
    }
    for path in drop_ins {
        if let Some(tree) = tree(files, &path, Some(&Origin::file(&path)))? {
            config.add(&path, &tree);
        }
    }
    Ok(config.start(flags))
}

fn tree(files: &mut Files, path: &str, named_at: Option<&Origin>) -> Result<Option<Node>, Stop> {
    let Some(file) = files.read(path, Format::Toml, named_at)? else { return Ok(None) };
    Ok(Some(parse_toml(Effect::Exits, path, &file.bytes)??))
}

/// Every file counts, whatever its name. Follows `UpdateFromPath` in `pkg/config/config.go`.
fn walk(root: &Root, directory: &str, depth: usize, paths: &mut Vec<String>) -> Result<(), Gap> {
    for name in root.list(directory, "", Format::Toml)? {
        let path = format!("{directory}/{name}");
        if depth == 0 || paths.len() > MAX_FILES {
            return Err(Gap::past_limit(directory, "it is too deep, or has too many files"));
        } else if root.link_metadata(&path)?.is_dir() {
            walk(root, &path, depth - 1, paths)?;
        } else {
            paths.push(path);
        }
    }
    Ok(())
}
