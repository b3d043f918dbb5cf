//! The commands of enabled services, of those that they want, and of those that timers start.

use std::collections::{BTreeSet, VecDeque};

use super::commands::Commands;
use crate::{
    facts::boot_scripts::Starter,
    model::{Gap, systemd::is_volatile},
    probe::systemd::units::Units,
    root::{Root, Watch},
    syntax::{
        Located, Origin,
        unit::{self, Entry, LATEST, Split},
    },
};

const MAX_UNITS: usize = 2000;

pub fn read(root: &Root, commands: &mut Commands) -> Result<(), Gap> {
    // Which units are drift is for the topics that judge them to say.
    let root = root.fresh();
    let units = Units::new(&root)?;
    let mut pending: VecDeque<_> = units.enabled()?.into_iter().map(|name| (name, None)).collect();
    let mut seen = BTreeSet::new();
    while let Some((name, timer)) = pending.pop_front() {
        let is_timer = name.ends_with(".timer");
        if !is_timer && !name.ends_with(".service") || !seen.insert(name.clone()) {
            continue;
        }
        if seen.len() > MAX_UNITS {
            return Err(Gap::unknown(format!("more than {MAX_UNITS} units start at boot")));
        }
        let entries = entries(&root, &units, &name, commands)?;
        if is_timer {
            let own = name.replace(".timer", ".service");
            let named = in_force(&entries, "Unit").last().map(|line| line.value.value.clone());
            if !entries.is_empty() {
                pending.push_back((named.unwrap_or(own), Some(name)));
            }
            continue;
        }
        for line in ["Wants", "Requires", "BindsTo"].iter().flat_map(|key| in_force(&entries, key))
        {
            for wanted in line.value.value.split_ascii_whitespace() {
                pending.push_front((wanted.to_owned(), timer.clone()));
            }
        }
        let starter = timer.map_or(Starter::Service(name), Starter::Timer);
        for key in ["ExecStartPre", "ExecStart", "ExecStartPost"] {
            for line in in_force(&entries, key) {
                add(commands, &line.value.value, &line.origin, &starter);
            }
        }
    }
    Ok(())
}

/// The lines of a unit and its drop-ins that outlast a boot; none if it is missing or masked.
fn entries(
    root: &Root,
    units: &Units,
    name: &str,
    commands: &mut Commands,
) -> Result<Vec<Located<Entry>>, Gap> {
    let template = name.split_once('@').map(|(prefix, _)| format!("{prefix}@.service"));
    let names: Vec<_> = [name.to_owned()].into_iter().chain(template).collect();
    let paths = names.iter().map(|name| units.path(name)).collect::<Result<Vec<_>, _>>()?;
    let Some(path) = paths.into_iter().flatten().next() else { return Ok(Vec::new()) };
    if is_volatile(&path) || units.masks(&path)? {
        return Ok(Vec::new());
    }
    let mut entries = Vec::new();
    for path in [path].into_iter().chain(units.drop_ins(&names, LATEST)?) {
        if !is_volatile(&path)
            && let Some(file) = commands.or_unread(root.read(&path, Watch::No))
        {
            let located = |entry: Entry| Located { origin: file.origin(entry.line), value: entry };
            entries.extend(unit::parse(&file.bytes, LATEST).entries.into_iter().map(located));
        }
    }
    Ok(entries)
}

/// The lines of a key after the last empty one.
fn in_force<'a>(entries: &'a [Located<Entry>], key: &str) -> Vec<&'a Located<Entry>> {
    let lines: Vec<_> = entries.iter().filter(|line| line.value.key == key).collect();
    lines.rsplit(|line| line.value.value.is_empty()).next().unwrap_or_default().to_vec()
}

fn add(commands: &mut Commands, line: &str, origin: &Origin, starter: &Starter) {
    let line = line.trim_start_matches(unit::command_prefixes(LATEST));
    let words = unit::split(line, Split::Command, LATEST).words;
    for command in words.split(|(_, word)| word == ";").filter(|words| !words.is_empty()) {
        commands.add(command.iter().map(|(_, word)| word.clone()).collect(), origin, starter);
    }
}
