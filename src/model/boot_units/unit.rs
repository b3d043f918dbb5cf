//! A unit of any type, as far as it bears on a boot. Follows systemd's `load-fragment.c`.

use std::collections::BTreeMap;

use crate::{
    model::systemd::{Manager, specifiers},
    syntax::{
        Origin,
        unit::{self, Entry, Split},
    },
};

/// The beginnings of the keys that are kept, besides dependencies.
const KEPT: &str = "Accept Assert Condition DefaultDependencies DynamicUser Environment ExecCondition \
    ExecSearchPath ExecStart Listen OnCalendar Options Private Protect ReadWritePaths RemainAfterExit \
    RequiresMountsFor Restart Root RuntimeDirectory Service SourcePath StartLimit SuccessExitStatus \
    Timeout Type Unit User WorkingDirectory";

/// By their own names, and not their aliases.
pub type Units = BTreeMap<String, Unit>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Load {
    Loaded,
    /// Its type needs no file, or its file could not be seen.
    Assumed,
    Masked,
    NotFound,
    /// It has a file now, at this path, which the boot takes away.
    Lost(String),
    Rejected(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Wants,
    Requires,
    BindsTo,
    Requisite,
    Conflicts,
    After,
    Before,
    /// From a socket, a timer or a path to the unit that it starts.
    Triggers,
}

impl Relation {
    fn of_key(key: &str, systemd: u32) -> Option<Self> {
        Some(match key {
            "Wants" => Self::Wants,
            "Upholds" if systemd >= 249 => Self::Wants,
            "Requires" => Self::Requires,
            "BindsTo" | "BindTo" => Self::BindsTo,
            "Requisite" => Self::Requisite,
            "Conflicts" => Self::Conflicts,
            "After" => Self::After,
            "Before" => Self::Before,
            _ => return None,
        })
    }

    /// Whether a start of the one unit queues a start of the other.
    pub fn pulls(self) -> bool {
        matches!(self, Self::Wants | Self::Requires | Self::BindsTo)
    }

    /// Whether the one unit does not start without the other.
    pub fn is_required(self) -> bool {
        matches!(self, Self::Requires | Self::BindsTo | Self::Requisite)
    }
}

#[derive(Clone, Debug)]
pub struct Dependency {
    pub relation: Relation,
    pub name: String,
    /// `None` for one that systemd adds.
    pub origin: Option<Origin>,
}

/// A setting that is in force. Its value may hold a secret, and a `%` that could not be expanded.
#[derive(Clone, Debug)]
pub struct Line {
    pub key: String,
    pub value: String,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct Unit {
    pub name: String,
    pub load: Load,
    /// Its file, or what masks it, or the line at which it is rejected.
    pub origin: Option<Origin>,
    /// The unit file, then its drop-ins.
    pub files: Vec<String>,
    pub dependencies: Vec<Dependency>,
    pub lines: Vec<Line>,
}

impl Unit {
    pub fn new(name: &str, load: Load, origin: Option<Origin>) -> Self {
        let (files, dependencies, lines) = Default::default();
        Self { name: name.into(), load, origin, files, dependencies, lines }
    }

    /// Such as `service`.
    pub fn kind(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    pub fn loads(&self) -> bool {
        matches!(self.load, Load::Loaded | Load::Assumed)
    }

    pub fn depend(&mut self, relation: Relation, name: &str, origin: Option<&Origin>) {
        self.dependencies.push(Dependency { relation, name: name.into(), origin: origin.cloned() });
    }

    pub fn related(&self, relation: Relation) -> impl Iterator<Item = &Dependency> {
        self.dependencies.iter().filter(move |it| it.relation == relation)
    }

    pub fn has(&self, relation: Relation, name: &str) -> bool {
        self.related(relation).any(|it| it.name == name)
    }

    pub fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Line> {
        self.lines.iter().filter(move |line| line.key == key)
    }

    /// Of several spellings of one setting, the last line counts.
    pub fn last(&self, keys: &[&str]) -> Option<&Line> {
        self.lines.iter().rfind(|line| keys.contains(&line.key.as_str()))
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.last(&[key]).map(|line| line.value.as_str())
    }

    pub fn switch(&self, key: &str) -> Option<bool> {
        unit::boolean(self.value(key)?)
    }

    pub fn has_default_dependencies(&self) -> bool {
        self.switch("DefaultDependencies") != Some(false)
    }

    /// A service's `Type=`.
    pub fn service_type(&self) -> &str {
        let unset = if self.value("ExecStart").is_some() { "simple" } else { "oneshot" };
        self.value("Type").unwrap_or(unset)
    }

    /// Applies the unit file, or the next drop-in.
    pub fn read(&mut self, manager: &Manager, path: &str, entries: Vec<Entry>) {
        self.files.push(path.to_owned());
        for Entry { section, key, value, line, .. } in entries {
            let relation = Relation::of_key(&key, manager.release);
            let is_kept = || KEPT.split(' ').any(|start| key.starts_with(start));
            if relation.is_none() && !is_kept() || !self.takes(&section, &key, relation.is_some()) {
                continue;
            }
            if key.starts_with("Exec")
                && let Some(cause) = unit::split(&value, Split::Command, manager.release).error
            {
                // That costs a command which may fail its line, and a drop-in its rest.
                if value.starts_with('-') {
                    continue;
                } else if self.files.len() == 1 {
                    (self.load, self.origin) =
                        (Load::Rejected(cause.into()), Some(Origin::line(path, line)));
                }
                return;
            }
            let unit = specifiers::Unit { name: &self.name, path: &self.files[0] };
            let value = specifiers::expand(manager, unit, &value).ok().flatten().unwrap_or(value);
            let origin = Origin::line(path, line);
            if let Some(relation) = relation {
                for name in value.split_ascii_whitespace().map(|name| name.trim_matches('"')) {
                    if Self::is_name(name) && name != self.name {
                        self.depend(relation, name, Some(&origin));
                    }
                }
            } else if value.is_empty() {
                let family = ["Condition", "Assert"].into_iter().find(|it| key.starts_with(it));
                self.lines.retain(|it| family.map_or(it.key != key, |of| !it.key.starts_with(of)));
            } else {
                self.lines.push(Line { key, value, origin });
            }
        }
    }

    /// systemd passes over a key in the wrong section.
    fn takes(&self, section: &str, key: &str, is_dependency: bool) -> bool {
        let of_unit =
            "Condition Assert DefaultDependencies RequiresMountsFor SourcePath StartLimit";
        if section == "Unit" {
            return is_dependency || of_unit.split(' ').any(|start| key.starts_with(start));
        }
        let is_old_limit = ["StartLimitInterval", "StartLimitBurst"].contains(&key);
        section.eq_ignore_ascii_case(self.kind())
            && !is_dependency
            && (is_old_limit || !of_unit.split(' ').any(|start| key.starts_with(start)))
    }

    /// Refuses what `service_verify` in systemd's `service.c` refuses.
    pub fn verify(&mut self) {
        if self.kind() != "service" || self.load != Load::Loaded || self.service_type() == "oneshot"
        {
            return;
        }
        let second = self.all("ExecStart").nth(1).map(|line| line.origin.clone());
        if second.is_some() {
            (self.load, self.origin) =
                (Load::Rejected("it has a second ExecStart=".into()), second);
        } else if self.value("ExecStart").is_none() {
            self.load = Load::Rejected("it has no ExecStart=".into());
        }
    }

    /// Whether a dependency can have this name: systemd passes over `After=containerd`.
    pub fn is_name(name: &str) -> bool {
        const KINDS: &str =
            "service socket target device mount automount swap timer path slice scope";
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ":-_.\\@".contains(c);
        name.len() < 256
            && name.chars().all(is_plain)
            && name.rsplit_once('.').is_some_and(|(stem, kind)| {
                !stem.is_empty() && !stem.ends_with('@') && KINDS.split(' ').any(|it| it == kind)
            })
    }
}
