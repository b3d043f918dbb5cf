//! The mounts that the admin has written down: fstab, and the mount units under `/etc`.

use super::{
    node::{ADMIN, Node, is_of_snap},
    services::settings,
};
use crate::{
    facts::mounts::Duplicate,
    model::{
        Gap,
        mount::{Entry, Source, name},
        runtime::shown,
    },
    root::Watch,
    syntax::{Format, fstab},
};

pub const FSTAB: &str = "/etc/fstab";
const MAX_ENTRIES: usize = 256;

#[derive(Default)]
pub struct Table {
    pub has_fstab: bool,
    /// Each at a mount point of its own, with no link in it.
    pub entries: Vec<Entry>,
    pub duplicates: Vec<Duplicate>,
}

pub fn read(node: &Node) -> Result<Table, Gap> {
    let mut table = Table::default();
    let mut units = node.root.list(ADMIN, ".mount", Watch::Wake)?;
    units.retain(|unit| !is_of_snap(unit));
    if units.len() > MAX_ENTRIES {
        return Err(Gap::past_limit(ADMIN, format!("it has over {MAX_ENTRIES} mount units")));
    }
    table.add_fstab(node)?;
    for unit in units {
        // It takes the place of the one that the generator writes, and keeps the links to it.
        let line = table.entries.iter().position(|entry| entry.unit() == unit);
        let line = line.map(|index| table.entries.remove(index));
        if !node.units.is_masked(&unit)? {
            table.entries.extend(of_unit(node, &unit, line)?);
        }
    }
    Ok(table)
}

impl Table {
    fn add_fstab(&mut self, node: &Node) -> Result<(), Gap> {
        let Some(file) = node.root.read_optional(FSTAB, Format::Fstab)? else { return Ok(()) };
        self.has_fstab = true;
        let mut lines = fstab::parse(&file.text());
        if lines.len() > MAX_ENTRIES {
            return Err(Gap::past_limit(FSTAB, format!("it has over {MAX_ENTRIES} entries")));
        }
        if node.is_container {
            lines.retain(|line| Source::parse(&line.source).device().is_none());
        }
        for line in lines {
            let origin = file.origin(line.line);
            let Some(mut entry) = Entry::of_fstab(line, origin) else { continue };
            // The generator too goes on where it cannot follow a link.
            entry.point = node.root.resolve(&entry.point).map_or(entry.point, |real| real.path);
            let written = |it: &Entry| (it.source.clone(), it.fs_type.clone(), it.options.clone());
            match self.entries.iter().find(|first| first.point == entry.point) {
                Some(first) if written(first) == written(&entry) => {}
                Some(first) => self.duplicates.push(Duplicate {
                    point: shown(&entry.point),
                    origin: entry.origin,
                    first: first.origin.clone(),
                }),
                None => self.entries.push(entry),
            }
        }
        Ok(())
    }
}

/// `None` for a unit with a condition that has kept it from being mounted, as far as can be told.
fn of_unit(node: &Node, unit: &str, line: Option<Entry>) -> Result<Option<Entry>, Gap> {
    let settings = settings(node, unit, Format::Unit.into())?;
    let mut entry = Entry::of_unit(unit, &format!("{ADMIN}/{unit}"), &settings);
    let has_condition = settings.iter().any(|it| it.value.key.starts_with("Condition"));
    if settings.is_empty() || has_condition && node.at(&entry.point).is_none() {
        return Ok(None);
    }
    if let Some(line) = line {
        (entry.wanted_by, entry.required_by) = (line.wanted_by, line.required_by);
        entry.is_automount = line.is_automount;
    }
    let automount = name::of_path(&entry.point, "automount");
    for directory in node.root.list(ADMIN, "s", Watch::No)? {
        let (starter, list) = match directory.rsplit_once('.') {
            Some((starter, "wants" | "upholds")) => (starter, &mut entry.wanted_by),
            Some((starter, "requires")) => (starter, &mut entry.required_by),
            _ => continue,
        };
        let link = format!("{ADMIN}/{directory}/{unit}");
        if node.root.exists(&link)? {
            node.root.watch(&link, Watch::Wake);
            list.push(starter.to_owned());
        }
        entry.is_automount |= node.root.exists(&format!("{ADMIN}/{directory}/{automount}"))?;
    }
    let is_linked = !entry.wanted_by.is_empty() || !entry.required_by.is_empty();
    if !is_linked && !entry.is_automount && node.units.is_pulled_in(unit)? {
        entry.wanted_by.push("multi-user.target".into());
    }
    Ok(Some(entry))
}
