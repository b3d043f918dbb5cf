//! Loads the kubelet's service from its unit file and drop-ins, as `daemon-reload` does.

use super::{
    Word,
    platform::Found,
    setting::{Command, Setting, Stop},
    survey::{Survey, past_limit},
};
use crate::{
    facts::{Gap, Located, Origin, kubelet::Flaw},
    probe::{Cause, File, units},
    syntax::{
        SyntaxError,
        unit::{self, Entry, Split},
    },
};

/// Of one setting or variable, in bytes.
pub const MAX_VALUE: usize = 256 << 10;
/// Of the words of a command line, and of a service's assignments.
pub const MAX_WORDS: usize = 20_000;
const MAX_REQUIRED: usize = 64;
/// The settings that shape the command line.
const KEYS: [&str; 4] = ["ExecStart", "Environment", "EnvironmentFile", "UnsetEnvironment"];

#[derive(Default)]
pub struct Service {
    /// The unit file, then its drop-ins.
    pub files: Vec<String>,
    /// Exactly one, unless the node has no unit.
    pub start: Vec<Command>,
    pub before: Vec<Command>,
    /// Names and values.
    pub assignments: Vec<Located<(String, String)>>,
    /// Patterns, with `-` in front where a file may be missing.
    pub environment_files: Vec<Word>,
    pub unset: Vec<String>,
    /// The services without which systemd does not start this one.
    pub required: Vec<Word>,
    pub slice: Option<String>,
    directory: String,
    oneshot: bool,
    /// The last empty `ExecStart=`.
    emptied_at: Option<Origin>,
}

impl Service {
    pub fn load(survey: &mut Survey, found: &Found) -> Result<Self, Gap> {
        let mut service = Self::default();
        let Some(unit) = &found.unit else {
            let Some(sign) = &found.lost_unit else { return Ok(service) };
            let problem = format!("systemd finds no {}", found.name);
            return Err(survey.fatal(Flaw::Needs { what: "unit file", problem }, sign));
        };
        let origin = Origin::file(&unit.path);
        survey.units.watch(&found.name);
        if unit.masked {
            return Err(survey.fatal(Flaw::Masked, &origin));
        }
        let names = survey.units.names(&found.name, &unit.path)?;
        let file = survey.need("unit file", &unit.path, units::format_of(&unit.path), &origin)?;
        if let Some(error) = service.read(survey, &names[0], &file)? {
            return Err(survey.rejected("systemd", &unit.path, error));
        }
        for path in survey.units.drop_ins(&names, survey.systemd)? {
            match survey.root.read(&path, units::format_of(&path)) {
                Ok(file) => {
                    if let Some(error) = service.read(survey, &names[0], &file)? {
                        survey.ignored(
                            "the rest of this drop-in",
                            error.cause,
                            &file.origin(error.line),
                        );
                    }
                }
                Err(error)
                    if matches!(
                        error.cause,
                        Cause::Unseen(_) | Cause::NotAFile("a FIFO" | "a device")
                    ) =>
                {
                    return Err(error.into());
                }
                Err(error) if error.cause == Cause::NotCopied => {
                    survey.flags_gap = Some(error.into())
                }
                Err(_) => {}
            }
        }
        match &service.start[..] {
            [] => Err(service.lacks_start(survey, &origin)),
            [_, second, ..] if !service.oneshot => {
                Err(survey.fatal(Flaw::SecondExecStart, &second.words[0].origin))
            }
            _ => Ok(service),
        }
    }

    /// A line that was passed over is the likely cause, and then the only finding.
    fn lacks_start(&self, survey: &mut Survey, unit: &Origin) -> Gap {
        match survey.flaws.pop_if(|flaw| matches!(flaw.value, Flaw::Ignored { .. })) {
            Some(Located { value: Flaw::Ignored { cause, .. }, origin }) => {
                let cause = format!("{cause}, which leaves the service with no ExecStart=");
                survey.fatal(Flaw::Rejected { reader: "systemd", cause }, &origin)
            }
            _ => survey.fatal(Flaw::NoExecStart, self.emptied_at.as_ref().unwrap_or(unit)),
        }
    }

    /// A path as the service's processes find it.
    pub fn absolute(&self, path: &str) -> String {
        if path.starts_with('/') { path.to_owned() } else { format!("{}/{path}", self.directory) }
    }

    /// Applies a file. Returns the error at which systemd stops reading it.
    fn read(
        &mut self,
        survey: &mut Survey,
        unit: &str,
        file: &File,
    ) -> Result<Option<SyntaxError>, Gap> {
        self.files.push(file.path.clone());
        let parsed = unit::parse(&file.bytes, survey.systemd);
        if let Some(error) = parsed.error.as_ref().filter(|error| error.over_limit) {
            return Err(past_limit(&file.path, &error.cause));
        }
        for line in parsed.ignored {
            survey.ignored("this line", line.cause, &file.origin(line.line));
        }
        let shaping = parsed.entries.iter().find(|entry| KEYS.contains(&entry.key.as_str()));
        if let Some(entry) = shaping.filter(|_| units::is_volatile(&file.path)) {
            survey.note(Flaw::Volatile, &file.origin(entry.line));
        }
        for entry in &parsed.entries {
            let count = self.assignments.len() + self.environment_files.len() + self.unset.len();
            if entry.value.len() > MAX_VALUE
                || count + self.start.len() + self.before.len() > MAX_WORDS
            {
                return Err(past_limit(&file.path, "its settings are too long or too many"));
            }
            match self.apply(&mut Setting { survey, unit, file, entry }) {
                Ok(()) => {}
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
                self.emptied_at = Some(setting.file.origin(*line));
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
                self.required.extend(
                    names.take(room).map(|name| Word {
                        value: name.into(),
                        origin: setting.file.origin(*line),
                    }),
                );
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
