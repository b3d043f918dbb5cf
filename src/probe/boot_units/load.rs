//! Loads units as the next boot finds them. Follows systemd's `unit-file.c` and `load-dropin.c`.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    generators::{FSTAB, Generated},
    memory::Memory,
};
use crate::{
    model::{
        Gap,
        boot_units::{Load, Relation, Unit, Units, implied},
        path::file_name,
        systemd::is_volatile,
    },
    probe::systemd::{StartContext, units},
    root::{Evidence, Watch},
    syntax::{Origin, unit},
};

const MAX_UNITS: usize = 4000;
const MAX_ALIASES: usize = 8;
const GENERATED: &str = "/run/systemd/generator";
const LINKS: [(&str, Relation); 3] =
    [("wants", Relation::Wants), ("upholds", Relation::Wants), ("requires", Relation::Requires)];

pub struct Loader<'a> {
    start: &'a StartContext<'a>,
    memory: &'a Memory<'a>,
    /// Each name in a directory that the boot keeps, with those directories.
    index: BTreeMap<String, Vec<&'static str>>,
    own_names: BTreeMap<String, String>,
    /// The other names of a unit, where they have drop-ins or links.
    aliases: BTreeMap<String, Vec<String>>,
    generated: Generated,
    /// systemd's own units are here, so a unit that is missing here is missing on the node.
    pub is_whole: bool,
    pub units: Units,
    pub gaps: Vec<Gap>,
}

impl<'a> Loader<'a> {
    pub fn new(
        start: &'a StartContext<'a>,
        memory: &'a Memory<'a>,
        generated: Generated,
    ) -> Result<Self, Gap> {
        let mut index = BTreeMap::<_, Vec<_>>::new();
        for &directory in start.units.lasting() {
            for name in start.root.list(directory, "", watch_of(directory))? {
                index.entry(name).or_default().push(directory);
            }
        }
        let has_own = ["sysinit.target", "basic.target"].iter().all(|it| index.contains_key(*it));
        let is_whole = has_own && start.root.evidence() != Evidence::Partial;
        let (units, gaps) = (generated.masked.clone(), Vec::from_iter(generated.gap.clone()));
        let (own_names, aliases) = Default::default();
        let mut loader =
            Self { start, memory, index, own_names, aliases, generated, is_whole, units, gaps };
        let stems = loader.index.keys().filter_map(|name| name.rsplit_once('.'));
        let stems = stems.filter(|(_, end)| *end == "d" || LINKS.iter().any(|it| it.0 == *end));
        for stem in BTreeSet::from_iter(stems.map(|(stem, _)| stem.to_owned())) {
            let own = loader.own_name(&stem)?;
            if own != stem {
                loader.aliases.entry(own).or_default().push(stem);
            }
        }
        Ok(loader)
    }

    /// The file that has this very name.
    pub fn path(&self, name: &str) -> Option<String> {
        let mut paths = self.index.get(name)?.iter().map(|place| format!("{place}/{name}"));
        // A generator's mask stands for a word of this boot's command line.
        paths.find(|path| !path.starts_with(GENERATED) || self.start.units.masks(path) != Ok(true))
    }

    /// The name that an alias stands for.
    pub fn own_name(&mut self, name: &str) -> Result<String, Gap> {
        if let Some(own) = self.own_names.get(name) {
            return Ok(own.clone());
        }
        let mut own = name.to_owned();
        for _ in 0..MAX_ALIASES {
            let Some(path) = self.path(&own) else { break };
            let Some(target) = self.start.root.link_target(&path)? else { break };
            let (other, kind) = (file_name(&target), own.rsplit('.').next());
            let is_beside = !target.contains('/') || self.index.contains_key(other);
            if other == own || other.rsplit('.').next() != kind || other.contains("@.") {
                break;
            } else if is_beside || target.contains("/systemd/system/") {
                own = other.to_owned();
            }
        }
        self.own_names.insert(name.to_owned(), own.clone());
        Ok(own)
    }

    /// Loads a unit and all that it may start. Returns its own name.
    pub fn load(&mut self, name: &str) -> Result<String, Gap> {
        let own = self.own_name(name)?;
        let mut pending = vec![own.clone()];
        while let Some(name) = pending.pop() {
            if self.units.contains_key(&name) {
                continue;
            } else if self.units.len() >= MAX_UNITS {
                return Err(Gap::past_limit("the boot", format!("it has over {MAX_UNITS} units")));
            }
            let mut unit = self.read(&name).unwrap_or_else(|gap| {
                self.gaps.push(gap);
                Unit::new(&name, Load::Assumed, None)
            });
            for dependency in &mut unit.dependencies {
                dependency.name = self.own_name(&dependency.name)?;
                if dependency.relation.pulls() || dependency.relation.is_required() {
                    pending.push(dependency.name.clone());
                }
            }
            self.units.insert(name, unit);
        }
        Ok(own)
    }

    fn read(&self, name: &str) -> Result<Unit, Gap> {
        let template = name.split_once('@').zip(name.rsplit_once('.'));
        let template = template.map(|((prefix, _), (_, kind))| format!("{prefix}@.{kind}"));
        let path = self.path(name).or_else(|| self.path(template.as_ref()?));
        let mut unit = match (path, self.generated.mounts.get(name)) {
            (Some(path), made) if made.is_none() || path.starts_with("/etc/") => {
                self.read_file(name, &path)?
            }
            (_, Some(made)) => made.clone(),
            _ => self.without_file(name)?,
        };
        if unit.value("SourcePath") == Some(FSTAB) && unit.kind() == "mount" {
            unit = self.without_file(name)?;
        }
        if !unit.loads() {
            return Ok(unit);
        }
        let aliases = self.aliases.get(name).into_iter().flatten().cloned();
        let names = Vec::from_iter([name.to_owned()].into_iter().chain(template).chain(aliases));
        let is_there = |place: &str| {
            let (directory, name) = place.rsplit_once('/').unwrap_or_default();
            self.index.get(name).is_some_and(|places| places.contains(&directory))
        };
        let (root, manager) = (self.start.root, &self.start.systemd);
        let places = self.start.units.drop_in_places(&names, manager.release);
        let places = places.into_iter().filter(|place| is_there(place));
        for path in units::drop_ins_at(root, places, watch_of)? {
            match root.read(&path, watch_of(&path)) {
                Ok(file) => {
                    unit.read(manager, &path, unit::parse(&file.bytes, manager.release).entries)
                }
                Err(error) if error.hides_text() => return Err(error.into()),
                Err(_) => {}
            }
        }
        self.read_links(&mut unit, &names)?;
        unit.verify();
        implied::add(&mut unit);
        Ok(unit)
    }

    fn read_file(&self, name: &str, path: &str) -> Result<Unit, Gap> {
        let (root, manager) = (self.start.root, &self.start.systemd);
        let with = |load| Unit::new(name, load, Some(Origin::file(path)));
        if path.starts_with("/etc/")
            && let Some(loss) = self.memory.loss(path)?.filter(|it| !it.path.starts_with(GENERATED))
        {
            return Ok(with(Load::Lost(loss.path)));
        }
        let file = match root.read(path, watch_of(path)) {
            Ok(file) if file.bytes.is_empty() => return Ok(with(Load::Masked)),
            Ok(file) => file,
            Err(error) if error.hides_text() => return Err(error.into()),
            Err(_) => return self.without_file(name),
        };
        let parsed = unit::parse(&file.bytes, manager.release);
        let mut unit = with(Load::Loaded);
        match parsed.error {
            Some(error) if error.over_limit => return Err(Gap::past_limit(path, error.cause)),
            Some(error) => {
                (unit.load, unit.origin) =
                    (Load::Rejected(error.cause), Some(file.origin(error.line)));
            }
            None => unit.read(manager, path, parsed.entries),
        }
        Ok(unit)
    }

    fn without_file(&self, name: &str) -> Result<Unit, Gap> {
        let root = self.start.root;
        let mut unit = Unit::new(name, Load::Assumed, None);
        let needs_file = match unit.kind() {
            "device" | "slice" | "scope" | "swap" | "automount" => false,
            "mount" => !implied::is_mounted_early(name),
            _ => !self.start.has(&format!("/etc/init.d/{}", name.trim_end_matches(".service"))),
        };
        if !needs_file {
            return Ok(unit);
        }
        if let Some(path) = self.start.units.path(name)?.filter(|path| is_volatile(path)) {
            (unit.origin, unit.load) = (Some(Origin::file(&path)), Load::Lost(path));
        } else if self.is_whole && (root.is_complete() || self.start.has(GENERATED)) {
            unit.load = Load::NotFound;
        } else if name == "graphical.target" {
            unit.depend(Relation::Requires, "multi-user.target", None);
        }
        Ok(unit)
    }

    fn read_links(&self, unit: &mut Unit, names: &[String]) -> Result<(), Gap> {
        for (ending, relation) in LINKS {
            let mut seen = BTreeSet::new();
            for name in names.iter().map(|name| format!("{name}.{ending}")) {
                for place in self.index.get(&name).into_iter().flatten() {
                    let directory = format!("{place}/{name}");
                    for other in self.start.root.list(&directory, "", watch_of(place))? {
                        let is_of_fstab = place.starts_with(GENERATED)
                            && [".mount", ".swap"].iter().any(|kind| other.ends_with(kind));
                        if is_of_fstab || !Unit::is_name(&other) || !seen.insert(other.clone()) {
                            continue;
                        }
                        // systemd passes over a file that is no link, and a link to /dev/null.
                        let link = format!("{directory}/{other}");
                        if self.start.root.link_target(&link)?.is_some_and(|it| it != "/dev/null") {
                            unit.depend(relation, &other, Some(&Origin::file(link)));
                        }
                    }
                }
            }
        }
        for (_, wanted) in
            self.generated.wants.iter().filter(|(by, _)| names.iter().any(|name| name == by))
        {
            unit.depend(Relation::Wants, &wanted.value, Some(&wanted.origin));
        }
        Ok(())
    }
}

fn watch_of(path: &str) -> Watch {
    if path.starts_with("/etc/") { Watch::Wake } else { Watch::No }
}
