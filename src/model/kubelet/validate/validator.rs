//! One set of settings before one version of the kubelet: what is in force, and what was found.

use std::{collections::BTreeMap, fmt};

use super::{Effect, Problem, StartInput, Validation, spelling::nearest};
use crate::{
    model::{
        Version,
        kubelet::{
            Machine, Pairs, Settings,
            build::{Build, Kind},
            catalog::{self, CONFIG, Presence},
            go,
        },
    },
    syntax::Origin,
};

/// More than anyone reads; past it, a file of nonsense costs nothing more.
const MAX_PROBLEMS: usize = 50;

pub struct Validator<'a> {
    pub settings: &'a Settings,
    pub machine: &'a Machine,
    pub version: Option<Version>,
    pub build: &'a Build,
    /// The platform supplies settings that may not show here, so an absence proves nothing.
    pub managed: bool,
    pub gates: Pairs,
    pub result: Validation,
    /// The syntax and the names are done.
    pub is_at_values: bool,
    reports: usize,
}

/// A value in force, under the name that the operator wrote.
#[derive(Clone)]
pub struct Effective<T = String> {
    pub name: String,
    pub value: T,
    pub origin: Origin,
}

impl<T> Effective<T> {
    pub fn with<U>(&self, value: U) -> Effective<U> {
        Effective { name: self.name.clone(), value, origin: self.origin.clone() }
    }
}

impl<'a> Validator<'a> {
    pub fn new(input: &StartInput<'a>, build: &'a Build) -> Self {
        Self {
            settings: input.settings,
            machine: input.machine,
            version: build.version,
            build,
            managed: build.is_vendors || input.has_launcher,
            gates: input.settings.gates(),
            result: Validation::default(),
            is_at_values: false,
            reports: 0,
        }
    }

    pub fn minor(&self) -> Option<u32> {
        self.version.map(|version| version.minor)
    }

    pub fn since(&self, first: u32) -> bool {
        self.minor().is_some_and(|minor| minor >= first)
    }

    pub fn before(&self, first: u32) -> bool {
        self.minor().is_some_and(|minor| minor < first)
    }

    pub fn is_drop_in(&self, origin: &Origin) -> bool {
        self.settings.is_drop_in(&origin.path)
    }

    /// The flag for a config key, if it is given and this version may have it.
    fn flag_for(&self, key: &str) -> Option<&'static str> {
        let flag =
            catalog::flag_for_key(key).filter(|flag| self.settings.command.get(flag).is_some())?;
        (!self.build.look_up(Kind::Flag, flag).presence.is_absent()).then_some(flag)
    }

    /// What the config files give a key that this version reads.
    pub fn configured(&self, key: &str) -> Option<Effective> {
        let found = self.settings.configured(key)?;
        let entry = self.build.look_up(Kind::Key, key);
        if entry.presence.is_absent() {
            return None;
        }
        let value = found.value.scalar()?;
        // Go cannot tell a plain field's zero from its absence, so the default replaces it.
        let zero = match entry.kind()? {
            kind if kind.starts_with('*') => false,
            "string" => value.is_empty(),
            _ => value == "false" || go::duration(&value) == Some(0.0),
        };
        // Before 1.32, no default is put in after the drop-ins.
        let is_kept = self.before(32) && self.is_drop_in(&found.origin);
        (!zero || is_kept).then(|| Effective { name: key.into(), value, origin: found.origin })
    }

    pub fn flag(&self, name: &str) -> Option<Effective> {
        let found = self.settings.command.get(name)?;
        Some(Effective { name: format!("--{name}"), value: found.value, origin: found.origin })
    }

    /// The scalar in force for a config key, from its flag or the files; `None` for the default.
    pub fn get(&self, key: &str) -> Option<Effective> {
        self.flag_for(key).map_or_else(|| self.configured(key), |flag| self.flag(flag))
    }

    /// Like `get`, where an empty value means none.
    pub fn text(&self, key: &str) -> Option<Effective> {
        self.get(key).filter(|setting| !setting.value.is_empty())
    }

    /// A number, or a duration in seconds.
    pub fn number(&self, key: &str) -> Option<Effective<f64>> {
        let setting = self.get(key)?;
        let is_duration = CONFIG.look_up(key, None).kind()?.ends_with("duration");
        Some(setting.with(if is_duration {
            go::duration(&setting.value)?
        } else {
            setting.value.parse().ok()?
        }))
    }

    pub fn is(&self, key: &str, value: &str) -> Option<Effective> {
        self.get(key).filter(|setting| setting.value == value)
    }

    fn name_of(&self, key: &str) -> String {
        self.flag_for(key).map_or(key.into(), |flag| format!("--{flag}"))
    }

    pub fn list(&self, key: &str) -> Option<Effective<Vec<String>>> {
        let found = self.settings.list(self.flag_for(key).unwrap_or_default(), key)?;
        Some(Effective { name: self.name_of(key), value: found.value, origin: found.origin })
    }

    /// The map in force, each value named after its setting and its own key.
    pub fn map(&self, key: &str) -> BTreeMap<String, Effective> {
        let name = self.name_of(key);
        let pairs = self.settings.map(self.flag_for(key).unwrap_or_default(), key).into_iter();
        pairs
            .map(|(key, found)| {
                let name = format!("{key} in {name}");
                (key, Effective { name, value: found.value, origin: found.origin })
            })
            .collect()
    }

    /// Whether a feature gate is known to be off.
    pub fn is_off(&self, gate: &str) -> bool {
        let entry = self.build.look_up(Kind::Gate, gate);
        let given = |name: &str| self.gates.get(name).map(|gate| gate.value == "true");
        let on = match entry.kind().and_then(|state| state.split_once('-')) {
            _ if entry.presence != Presence::Present => None,
            Some(("locked", state)) => Some(state == "on"),
            // A platform chooses its own defaults, and only a binary shows a release's.
            Some((stage, state)) if !self.managed && entry.above.is_some() => {
                let all = given(if stage == "alpha" { "AllAlpha" } else { "AllBeta" });
                given(gate).or(all).or(Some(state == "on"))
            }
            _ => given(gate),
        };
        on == Some(false)
    }

    /// The nearest of these names, while it pays to look for one.
    pub fn suggest<'n>(&self, name: &str, known: impl Iterator<Item = &'n str>) -> Option<&'n str> {
        if self.is_full() { None } else { nearest(name, known) }
    }

    /// Whether so much is wrong that it no longer pays to look for what was meant.
    pub fn is_full(&self) -> bool {
        self.reports >= MAX_PROBLEMS
    }

    /// Records a problem, unless the same subject in the same place has one as bad.
    pub fn report(
        &mut self,
        effect: Effect,
        subject: &str,
        at: &Origin,
        message: String,
        fix: impl Into<String>,
    ) {
        self.reports += 1;
        let (problems, key) = (&mut self.result.problems, (at.clone(), subject.to_owned()));
        let is_worse = problems.get(&key).is_none_or(|earlier| earlier.effect < effect);
        // Warnings must not crowd out a failure.
        let room = if effect == Effect::Fatal { 2 * MAX_PROBLEMS } else { MAX_PROBLEMS };
        if is_worse && problems.len() < room {
            let (origin, is_of_value) = (at.clone(), self.is_at_values);
            problems.insert(key, Problem { effect, origin, message, fix: fix.into(), is_of_value });
        }
    }

    /// A fault that keeps the kubelet from starting.
    pub fn fail(&mut self, subject: &str, at: &Origin, cause: &str, fix: impl Into<String>) {
        let message = format!("{cause}, so {self} will not start");
        self.report(Effect::Fatal, subject, at, message, fix);
    }

    /// A value that keeps it from starting. `cause` follows the setting's name.
    pub fn reject<T>(&mut self, setting: &Effective<T>, cause: &str, fix: impl Into<String>) {
        self.fail(&setting.name, &setting.origin, &format!("{} {cause}", setting.name), fix);
    }

    /// Rejects a value for not being what is wanted, such as "a port".
    pub fn must_be(&mut self, setting: &Effective, wanted: &str) {
        let cause = format!("is {:?}, and must be {wanted}", setting.value);
        self.reject(setting, &cause, format!("Set {} to {wanted}, or remove it.", setting.name));
    }

    /// A flag or a gate that no release is known to have, where this build may be the first.
    pub fn unheard(&mut self, subject: &str, at: &Origin, what: &str, fix: String) {
        let message = format!(
            "no release that nodevet knows has {what}; if {self} lacks it too, it will not start"
        );
        self.warn(subject, at, message, fix);
    }

    pub fn warn(&mut self, subject: &str, at: &Origin, message: String, fix: impl Into<String>) {
        self.report(Effect::Harmful, subject, at, message, fix);
    }
}

/// The kubelet's name and version, for a message.
impl fmt::Display for Validator<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.version {
            Some(version) => write!(f, "kubelet {version}"),
            None => f.write_str("the kubelet"),
        }
    }
}
