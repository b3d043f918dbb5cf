//! One set of settings before one version of the kubelet: what is in force, and what was found.

use std::{collections::BTreeMap, fmt};

use crate::{
    check::{Finding, Status},
    facts::{When, kubelet::Kubelet},
    model::{
        Version,
        kubelet::{
            Machine, Pairs, Settings,
            catalog::{self, CONFIG, GATES, Presence},
            go,
        },
    },
    syntax::Origin,
};

/// More than anyone reads; past it, a file of nonsense costs nothing more.
const MAX_FAULTS: usize = 50;

pub struct Trial<'a> {
    pub settings: &'a Settings,
    pub machine: &'a Machine,
    pub version: Option<Version>,
    /// The build may have flags, gates and keys of its own.
    pub vendor: bool,
    /// The platform supplies settings that may not show here, so an absence proves nothing.
    pub managed: bool,
    pub gates: Pairs,
    /// Names that the data neither allows nor rules out.
    pub unjudged: Vec<String>,
    when: When,
    reports: usize,
    /// By place and subject, so that one cause gives one finding.
    faults: BTreeMap<(Option<Origin>, String), Finding>,
}

/// A value in force, under the name that the operator wrote.
#[derive(Clone)]
pub struct Set<T = String> {
    pub name: String,
    pub value: T,
    pub origin: Origin,
}

impl<T> Set<T> {
    pub fn with<U>(&self, value: U) -> Set<U> {
        Set { name: self.name.clone(), value, origin: self.origin.clone() }
    }
}

impl<'a> Trial<'a> {
    pub fn new(
        kubelet: &'a Kubelet,
        settings: &'a Settings,
        version: Option<Version>,
        when: When,
    ) -> Self {
        let (machine, vendor) = (&kubelet.machine, kubelet.vendor_build);
        let managed = vendor || kubelet.has_launcher;
        let (gates, unjudged, faults) = (settings.gates(), Vec::new(), BTreeMap::new());
        Self {
            settings,
            machine,
            version,
            vendor,
            managed,
            gates,
            unjudged,
            when,
            reports: 0,
            faults,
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

    /// Whether a name that the data lacks is known not to exist.
    pub fn lacks(&self, presence: Presence) -> bool {
        presence.is_absent() && !(self.vendor && presence != Presence::Removed)
    }

    pub fn is_drop_in(&self, origin: &Origin) -> bool {
        self.settings.is_drop_in(&origin.path)
    }

    /// The flag for a config key, if it is given and this version may have it.
    fn flag_for(&self, key: &str) -> Option<&'static str> {
        let flag = catalog::twin(key).filter(|flag| self.settings.command.get(flag).is_some())?;
        (!catalog::flag(flag, self.minor()).presence.is_absent()).then_some(flag)
    }

    /// What the config files give a key that this version reads.
    pub fn configured(&self, key: &str) -> Option<Set> {
        let found = self.settings.configured(key)?;
        let entry = CONFIG.look_up(key, self.minor());
        let value = found.value.scalar().filter(|_| !entry.presence.is_absent())?;
        // Go cannot tell a plain field's zero from its absence, so the default replaces it.
        let zero = match entry.kind()? {
            kind if kind.starts_with('*') => false,
            "string" => value.is_empty(),
            _ => value == "false" || go::duration(&value) == Some(0.0),
        };
        // Before 1.32, no default is put in after the drop-ins.
        let is_kept = self.before(32) && self.is_drop_in(&found.origin);
        (!zero || is_kept).then(|| Set { name: key.into(), value, origin: found.origin })
    }

    pub fn flag(&self, name: &str) -> Option<Set> {
        let found = self.settings.command.get(name)?;
        Some(Set { name: format!("--{name}"), value: found.value, origin: found.origin })
    }

    /// The scalar in force for a config key, from its flag or the files; `None` for the default.
    pub fn get(&self, key: &str) -> Option<Set> {
        self.flag_for(key).map_or_else(|| self.configured(key), |flag| self.flag(flag))
    }

    /// Like `get`, where an empty value means none.
    pub fn text(&self, key: &str) -> Option<Set> {
        self.get(key).filter(|set| !set.value.is_empty())
    }

    /// A number, or a duration in seconds.
    pub fn number(&self, key: &str) -> Option<Set<f64>> {
        let set = self.get(key)?;
        let is_duration = CONFIG.look_up(key, None).kind()?.ends_with("duration");
        Some(set.with(if is_duration {
            go::duration(&set.value)?
        } else {
            set.value.parse().ok()?
        }))
    }

    pub fn is(&self, key: &str, value: &str) -> Option<Set> {
        self.get(key).filter(|set| set.value == value)
    }

    fn name_of(&self, key: &str) -> String {
        self.flag_for(key).map_or(key.into(), |flag| format!("--{flag}"))
    }

    pub fn list(&self, key: &str) -> Option<Set<Vec<String>>> {
        let found = self.settings.list(self.flag_for(key).unwrap_or_default(), key)?;
        Some(Set { name: self.name_of(key), value: found.value, origin: found.origin })
    }

    /// The map in force, each value named after its setting and its own key.
    pub fn map(&self, key: &str) -> BTreeMap<String, Set> {
        let name = self.name_of(key);
        let pairs = self.settings.map(self.flag_for(key).unwrap_or_default(), key).into_iter();
        pairs
            .map(|(key, found)| {
                let name = format!("{key} in {name}");
                (key, Set { name, value: found.value, origin: found.origin })
            })
            .collect()
    }

    /// Whether a feature gate is known to be off.
    pub fn is_off(&self, gate: &str) -> bool {
        let entry = GATES.look_up(gate, self.minor());
        let given = |name: &str| self.gates.get(name).map(|gate| gate.value == "true");
        let on = match entry.kind().and_then(|state| state.split_once('-')) {
            _ if entry.presence != Presence::Present => None,
            Some(("locked", state)) => Some(state == "on"),
            // A platform chooses its own defaults.
            Some((stage, state)) if !self.managed => {
                let all = given(if stage == "alpha" { "AllAlpha" } else { "AllBeta" });
                given(gate).or(all).or(Some(state == "on"))
            }
            _ => given(gate),
        };
        on == Some(false)
    }

    /// Whether so much is wrong that it no longer pays to look for what was meant.
    pub fn is_full(&self) -> bool {
        self.reports >= MAX_FAULTS
    }

    /// Records a finding, unless the same subject in the same place has one as bad.
    pub fn report(
        &mut self,
        status: Status,
        subject: &str,
        origin: Option<&Origin>,
        message: String,
        fix: impl Into<String>,
    ) {
        self.reports += 1;
        let key = (origin.cloned(), subject.to_owned());
        let is_news = self.faults.get(&key).is_none_or(|earlier| earlier.status < status);
        // Warnings must not crowd out a failure.
        let room = if status == Status::Fail { 2 * MAX_FAULTS } else { MAX_FAULTS };
        if is_news && self.faults.len() < room {
            let finding = Finding::new(status, self.when, message, fix);
            self.faults.insert(key, Finding { origin: origin.cloned(), ..finding });
        }
    }

    /// A fault that keeps the kubelet from starting.
    pub fn fail(&mut self, subject: &str, at: &Origin, cause: &str, fix: impl Into<String>) {
        let message = format!("{cause}, so {self} will not start");
        self.report(Status::Fail, subject, Some(at), message, fix);
    }

    /// A value that keeps it from starting. `cause` follows the setting's name.
    pub fn refuse<T>(&mut self, set: &Set<T>, cause: &str, fix: impl Into<String>) {
        self.fail(&set.name, &set.origin, &format!("{} {cause}", set.name), fix);
    }

    /// Refuses a value for not being what is wanted, such as "a port".
    pub fn want(&mut self, set: &Set, wanted: &str) {
        let cause = format!("is {:?}, and must be {wanted}", set.value);
        self.refuse(set, &cause, format!("Set {} to {wanted}, or remove it.", set.name));
    }

    pub fn warn(&mut self, subject: &str, at: &Origin, message: String, fix: impl Into<String>) {
        self.report(Status::Warn, subject, Some(at), message, fix);
    }

    /// Keeps only what is new, or worse, under this version.
    pub fn drop_those_of(&mut self, other: &Self) {
        self.faults
            .retain(|key, new| other.faults.get(key).is_none_or(|old| old.status < new.status));
    }

    pub fn findings(&self) -> Vec<Finding> {
        self.faults.values().cloned().collect()
    }
}

/// The kubelet on trial, for a message.
impl fmt::Display for Trial<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.version {
            Some(version) => write!(f, "kubelet {version}"),
            None => f.write_str("the kubelet"),
        }
    }
}
