//! Finds systemd units on disk, as systemd does.

use std::collections::BTreeMap;

use crate::{
    model::{
        Gap,
        systemd::{Installed, is_volatile},
    },
    root::{Root, Watch},
    syntax::{
        Format,
        unit::{self, LATEST},
    },
};

const ADMIN: &str = "/etc/systemd/system";
/// The first that has a file wins.
const SEARCH_PATH: [&str; 13] = [
    "/etc/systemd/system.control",
    "/run/systemd/system.control",
    "/run/systemd/transient",
    "/run/systemd/generator.early",
    ADMIN,
    "/etc/systemd/system.attached",
    "/run/systemd/system",
    "/run/systemd/system.attached",
    "/run/systemd/generator",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
    "/run/systemd/generator.late",
];

/// `None` if the node has no unit of this name, such as `crio.service`.
pub fn find(root: &Root, name: &str) -> Result<Option<Installed>, Gap> {
    Units::new(root)?.find(name)
}

/// How to watch a unit's file. What lives in `/run` comes and goes with each boot.
pub fn watch_of(path: &str) -> Watch {
    if path.starts_with("/run/") { Watch::Wake } else { Format::Unit.into() }
}

/// The directories of the search path that this node has.
pub struct Units<'a> {
    root: &'a Root,
    directories: Vec<&'static str>,
}

impl<'a> Units<'a> {
    pub fn new(root: &'a Root) -> Result<Self, Gap> {
        let mut directories = Vec::new();
        for directory in SEARCH_PATH {
            let merged = directory.starts_with("/lib/") && root.link_target("/lib")?.is_some();
            if directory == ADMIN || !merged && root.exists(directory)? {
                directories.push(directory);
            }
        }
        Ok(Self { root, directories })
    }

    pub fn find(&self, name: &str) -> Result<Option<Installed>, Gap> {
        let Some(path) = self.path(name)? else { return Ok(None) };
        let masked = self.masks(&path)?;
        Ok(Some(Installed { enabled: !masked && self.is_linked(name)?, path, masked }))
    }

    pub fn is_masked(&self, name: &str) -> Result<bool, Gap> {
        self.path(name)?.map_or(Ok(false), |path| self.masks(&path))
    }

    pub fn masks(&self, path: &str) -> Result<bool, Gap> {
        Ok(self.root.metadata(path).is_ok_and(|meta| meta.len() == 0 && !meta.is_dir())
            || self.root.link_target(path)?.is_some_and(|target| target.ends_with("/dev/null")))
    }

    /// The file that defines a unit.
    pub fn path(&self, name: &str) -> Result<Option<String>, Gap> {
        for directory in &self.directories {
            let path = format!("{directory}/{name}");
            if self.root.exists(&path)? {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// The services whose names start so.
    pub fn services(&self, start: &str) -> Result<impl Iterator<Item = String> + use<>, Gap> {
        let mut names = Vec::new();
        for directory in self.lasting() {
            names.extend(self.root.list(directory, ".service", Watch::No)?);
        }
        names.retain(|name| name.starts_with(start));
        Ok(names.into_iter())
    }

    /// Whether a link that is missing here is missing on the node.
    pub fn shows_links(&self) -> bool {
        let wants = format!("{ADMIN}/multi-user.target.wants");
        self.root.would_hold(&wants) || self.root.exists(&wants) == Ok(true)
    }

    /// Remembers the places where a file would define the unit, or a link enable it.
    pub fn watch(&self, name: &str) {
        self.root.watch(&format!("{ADMIN}/{name}"), Format::Unit);
        self.root.watch(&format!("{ADMIN}/multi-user.target.wants/{name}"), Watch::Wake);
    }

    /// The directories that the next boot keeps, or that a generator writes again.
    pub fn lasting(&self) -> impl Iterator<Item = &&'static str> {
        self.directories.iter().filter(|directory| !is_volatile(directory))
    }

    fn is_linked(&self, name: &str) -> Result<bool, Gap> {
        if self.root.exists(&format!("{ADMIN}/multi-user.target.wants/{name}"))? {
            return Ok(true);
        }
        for directory in self.lasting() {
            for wants in self.dependency_directories(directory)? {
                if self.root.exists(&format!("{wants}/{name}"))? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    fn dependency_directories(&self, directory: &str) -> Result<Vec<String>, Gap> {
        let names = self.root.list(directory, "s", Watch::No)?;
        let pulls =
            |name: &&String| [".wants", ".requires", ".upholds"].iter().any(|s| name.ends_with(s));
        Ok(names.iter().filter(pulls).map(|name| format!("{directory}/{name}")).collect())
    }

    /// The usual default target, and the units that `systemctl enable` has linked.
    pub fn enabled(&self) -> Result<Vec<String>, Gap> {
        let mut enabled = vec!["multi-user.target".to_owned()];
        for wants in self.dependency_directories(ADMIN)? {
            enabled.extend(self.root.list(&wants, "", Watch::No)?);
        }
        Ok(enabled)
    }

    /// Whether the `[Unit]` section of an enabled unit starts this one. It reads them all.
    pub fn is_pulled_in(&self, name: &str) -> Result<bool, Gap> {
        let quiet = Units { root: &self.root.fresh(), directories: self.directories.clone() };
        let pulls = |entry: &unit::Entry| {
            ["Wants", "Requires", "BindsTo", "Upholds"].contains(&entry.key.as_str())
                && entry.value.split_ascii_whitespace().any(|wanted| wanted == name)
        };
        for other in self.enabled()? {
            let drop_ins = quiet.drop_ins(std::slice::from_ref(&other), LATEST)?;
            for path in self.path(&other)?.into_iter().chain(drop_ins) {
                let Ok(file) = self.root.read(&path, Watch::No) else { continue };
                if unit::parse(&file.bytes, LATEST).entries.iter().any(pulls) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// A service's own name, then those of its aliases that may have drop-ins.
    pub fn names(&self, name: &str, path: &str) -> Result<Vec<String>, Gap> {
        let target = |path: &str| -> Result<Option<String>, Gap> {
            let target = self.root.link_target(path)?;
            let name = target.as_deref().and_then(|target| target.rsplit('/').next());
            Ok(name.filter(|name| name.ends_with(".service")).map(str::to_owned))
        };
        let mut names = vec![target(path)?.unwrap_or_else(|| name.to_owned()), name.to_owned()];
        names.dedup();
        for directory in self.root.list(ADMIN, ".service.d", Watch::No)? {
            let alias = directory.trim_end_matches(".d").to_owned();
            if !names.contains(&alias)
                && target(&format!("{ADMIN}/{alias}"))?.as_ref() == names.first()
            {
                names.push(alias);
            }
        }
        Ok(names)
    }

    /// The paths of the drop-ins of a unit with these names, in the order that they apply.
    pub fn drop_ins(&self, names: &[String], systemd: u32) -> Result<Vec<String>, Gap> {
        drop_ins_at(self.root, self.drop_in_places(names, systemd), watch_of)
    }

    /// The directories that may hold those drop-ins. The first that has a file's name wins.
    pub fn drop_in_places(&self, names: &[String], systemd: u32) -> Vec<String> {
        let mut places = Vec::new();
        for name in names {
            let Some((stem, kind)) = name.rsplit_once('.') else { continue };
            for directory in &self.directories {
                places.push(format!("{directory}/{name}.d"));
                let dashes = stem.rmatch_indices('-').filter(|_| systemd >= 239);
                places
                    .extend(dashes.map(|(at, _)| format!("{directory}/{}.{kind}.d", &stem[..=at])));
            }
        }
        if let Some((_, kind)) = names.first().and_then(|name| name.rsplit_once('.'))
            && systemd >= 244
        {
            places.extend(self.directories.iter().map(|directory| format!("{directory}/{kind}.d")));
        }
        places
    }
}

pub fn drop_ins_at(
    root: &Root,
    places: impl IntoIterator<Item = String>,
    watch: fn(&str) -> Watch,
) -> Result<Vec<String>, Gap> {
    let mut by_name = BTreeMap::new();
    for place in places {
        for file in root.list(&place, ".conf", watch(&place))? {
            if !file.starts_with('.') {
                let path = format!("{place}/{file}");
                by_name.entry(file).or_insert(path);
            }
        }
    }
    Ok(by_name.into_values().collect())
}
