//! A service from its unit file and drop-ins, as in systemd's `load-fragment.c` and `service.c`.

use std::collections::BTreeMap;

use super::{
    Flaw, Flaws, MAX_VALUE, MAX_WORDS, Manager, is_volatile,
    setting::{Command, Setting, Stop},
    specifiers,
};
use crate::{
    model::Gap,
    syntax::{
        Located, Origin, SyntaxError,
        unit::{self, Entry, Split},
    },
};

const MAX_REQUIRED: usize = 64;
/// The settings that shape the command line.
const KEYS: [&str; 4] = ["ExecStart", "Environment", "EnvironmentFile", "UnsetEnvironment"];

/// The settings that decide whether a start goes through, and what its processes may do.
const DIRECTIVES: &str = "AssertPathExists AssertPathIsDirectory AssertPathIsMountPoint BindPaths \
    BindReadOnlyPaths BindsTo BusName CapabilityBoundingSet ConditionDirectoryNotEmpty \
    ConditionFileIsExecutable ConditionFileNotEmpty ConditionPathExists ConditionPathIsDirectory \
    ConditionPathIsMountPoint DynamicUser ExecCondition ExecStartPost ExecStartPre Group \
    InaccessiblePaths LimitNOFILE MemoryLimit MemoryMax PrivateDevices PrivateNetwork PrivateUsers \
    ProtectControlGroups ProtectSystem ReadOnlyPaths ReadWritePaths Requires Requisite \
    RestrictAddressFamilies RestrictNamespaces RootDirectory RuntimeMaxSec StandardError StandardOutput \
    SystemCallFilter TasksMax TimeoutStartSec Type User WatchdogSec WorkingDirectory";
/// Of the lines of one of those.
const MAX_LINES: usize = 64;

#[derive(Default)]
pub struct Service {
    name: String,
    /// The unit file, then its drop-ins.
    pub files: Vec<String>,
    /// Exactly one, unless the node has no unit.
    pub start: Vec<Command>,
    pub before: Vec<Command>,
    /// Names and values.
    pub assignments: Vec<Located<(String, String)>>,
    /// Patterns, with `-` in front where a file may be missing.
    pub environment_files: Vec<Located<String>>,
    pub unset: Vec<String>,
    /// The services without which systemd does not start this one.
    pub required: Vec<Located<String>>,
    pub slice: Option<String>,
    /// Where it puts the hostname into a word, with `%H`.
    pub hostname_used_at: Vec<Origin>,
    directives: BTreeMap<&'static str, Vec<Located<String>>>,
    directory: String,
    oneshot: bool,
    /// The last empty `ExecStart=`.
    emptied_at: Option<Origin>,
}

impl Service {
    /// `name` is the unit's own, and not an alias.
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Refuses what systemd refuses once it has read every file.
    pub fn verify(self, flaws: &mut Flaws, unit: &Origin) -> Result<Self, Gap> {
        match &self.start[..] {
            [] => Err(self.lacks_start(flaws, unit)),
            [_, second, ..] if !self.oneshot => {
                Err(flaws.fatal(Flaw::SecondExecStart, &second.words[0].origin))
            }
            _ => Ok(self),
        }
    }

    /// A line that was passed over is the likely cause, and then the only finding.
    fn lacks_start(&self, flaws: &mut Flaws, unit: &Origin) -> Gap {
        match flaws.list.pop_if(|flaw| matches!(flaw.value, Flaw::Ignored { .. })) {
            Some(Located { value: Flaw::Ignored { cause, .. }, origin }) => {
                let cause = format!("{cause}, which leaves the service with no ExecStart=");
                flaws.fatal(Flaw::Rejected { reader: "systemd", cause }, &origin)
            }
            _ => flaws.fatal(Flaw::NoExecStart, self.emptied_at.as_ref().unwrap_or(unit)),
        }
    }

    /// The words of the commands that run before the start.
    pub fn words_before(&self) -> impl Iterator<Item = &str> {
        self.before.iter().flat_map(|step| &step.words).map(|word| word.value.as_str())
    }

    /// The lines of one of `DIRECTIVES` that are in force, as they are written.
    pub fn directive(&self, key: &str) -> &[Located<String>] {
        debug_assert!(DIRECTIVES.split(' ').any(|known| known == key), "{key} is kept");
        self.directives.get(key).map_or(&[], Vec::as_slice)
    }

    fn keep(&mut self, path: &str, entry: &Entry) {
        let Some(key) = DIRECTIVES.split(' ').find(|known| *known == entry.key) else { return };
        let is_dependency = ["Requires", "Requisite", "BindsTo"].contains(&key);
        let is_of_unit = is_dependency || key.starts_with("Condition") || key.starts_with("Assert");
        if entry.section != if is_of_unit { "Unit" } else { "Service" } {
            return;
        }
        let lines = self.directives.entry(key).or_default();
        if !entry.value.is_empty() && lines.len() < MAX_LINES {
            lines.push(Located {
                value: entry.value.clone(),
                origin: Origin::line(path, entry.line),
            });
        } else if entry.value.is_empty() && !is_dependency {
            lines.clear();
        }
    }

    /// A path as the service's processes find it.
    pub fn absolute(&self, path: &str) -> String {
        if path.starts_with('/') { path.to_owned() } else { format!("{}/{path}", self.directory) }
    }

    /// Applies the unit file, or the next drop-in. Returns the error at which systemd stops reading.
    pub fn read(
        &mut self,
        manager: &Manager,
        flaws: &mut Flaws,
        path: &str,
        bytes: &[u8],
    ) -> Result<Option<SyntaxError>, Gap> {
        self.files.push(path.to_owned());
        let parsed = unit::parse(bytes, manager.release);
        if let Some(error) = parsed.error.as_ref().filter(|error| error.over_limit) {
            return Err(Gap::past_limit(path, &error.cause));
        }
        for line in parsed.ignored {
            flaws.ignored("this line", line.cause, &Origin::line(path, line.line));
        }
        if is_volatile(path)
            && let Some(entry) =
                parsed.entries.iter().find(|entry| KEYS.contains(&entry.key.as_str()))
        {
            flaws.note(Flaw::Volatile, &Origin::line(path, entry.line));
        }
        let (name, unit_path) = (self.name.clone(), self.files[0].clone());
        let unit = specifiers::Unit { name: &name, path: &unit_path };
        for entry in &parsed.entries {
            let count = self.assignments.len() + self.environment_files.len() + self.unset.len();
            if entry.value.len() > MAX_VALUE
                || count + self.start.len() + self.before.len() > MAX_WORDS
            {
                return Err(Gap::past_limit(path, "its settings are too long or too many"));
            }
            self.keep(path, entry);
            let mut setting =
                Setting { manager, flaws, unit, path, entry, hostname_used_at: Vec::new() };
            match self.apply(&mut setting) {
                Ok(()) => self.hostname_used_at.append(&mut setting.hostname_used_at),
                Err(Stop::Bad(error)) => return Ok(Some(error)),
                Err(Stop::Unseen(gap)) => return Err(gap),
            }
        }
        Ok(parsed.error)
    }

    fn apply(&mut self, setting: &mut Setting) -> Result<(), Stop> {
        let Entry { section, key, value, line, .. } = setting.entry;
        match (section.as_str(), key.as_str(), value.as_str()) {
            ("Service", "ExecStart", "") => {
                self.start.clear();
                self.emptied_at = Some(Origin::line(setting.path, *line));
            }
            ("Service", "ExecStartPre", "") => self.before.clear(),
            ("Service", "Environment", "") => self.assignments.clear(),
            ("Service", "EnvironmentFile", "") => self.environment_files.clear(),
            ("Service", "UnsetEnvironment", "") => self.unset.clear(),
            ("Service", "ExecStart", _) => self.start.extend(setting.commands()?),
            ("Service", "ExecStartPre", _) => self.before.extend(setting.commands()?),
            ("Service", "Environment", _) => self.assignments.extend(setting.assignments()?),
            ("Service", "EnvironmentFile", _) => self.environment_files.extend(setting.pattern()?),
            ("Service", "UnsetEnvironment", _) => {
                self.unset
                    .extend(setting.split(Split::Assignments).words.into_iter().map(|word| word.1));
            }
            ("Unit", "Requires" | "Requisite" | "BindsTo", _) => {
                let is_plain =
                    |name: &&str| name.ends_with(".service") && !name.contains(['@', '%', '/']);
                let names = value.split_ascii_whitespace().filter(is_plain);
                let room = MAX_REQUIRED - self.required.len();
                self.required.extend(names.take(room).map(|name| Located {
                    value: name.into(),
                    origin: Origin::line(setting.path, *line),
                }));
            }
            ("Service", "Slice", _) => self.slice = Some(value.clone()),
            ("Service", "Type", _) => self.oneshot = value == "oneshot",
            ("Service", "WorkingDirectory", _) => {
                self.directory = value.trim_start_matches('-').trim_end_matches('/').to_owned();
            }
            _ if section.starts_with("X-") => {}
            _ if key.starts_with('-') => setting.ignore("the line before may lack its final `\\`"),
            _ => {
                if let Some(meant) = KEYS.iter().find(|known| known.eq_ignore_ascii_case(key)) {
                    setting
                        .ignore(&format!("it reads only {meant}= under [Service], spelt just so"));
                }
            }
        }
        Ok(())
    }
}
