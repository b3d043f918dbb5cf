//! Which mounts the next boot tries, what hangs on each, and what it costs when one fails.

use std::collections::BTreeSet;

use super::{
    devices::Device,
    node::Node,
    services::{Service, names},
};
use crate::{
    facts::mounts::{Cost, Failure},
    model::{
        Gap,
        mount::{Entry, Flaw, LOCAL_FS, Source, name},
        runtime::shown,
        systemd::is_volatile,
    },
};

/// Without these the boot does not come to its end.
const BOOT_TARGETS: [&str; 3] = ["sysinit.target", "basic.target", "multi-user.target"];

pub struct Step {
    pub entry: Entry,
    /// The steps that must succeed for this one to, itself among them.
    requires: BTreeSet<usize>,
    /// At the boot, or when it is first used.
    pub is_tried: bool,
    pub device: Option<Device>,
    pub flaw: Option<Flaw>,
    /// Something may put the flaw right in time.
    pub is_in_doubt: bool,
}

pub struct Plan {
    pub steps: Vec<Step>,
    /// Those that the node works by.
    pub services: Vec<Service>,
}

impl Plan {
    pub fn new(entries: Vec<Entry>, services: Vec<Service>) -> Self {
        let direct = Vec::from_iter(entries.iter().map(|entry| required(entry, &entries)));
        let closure = |start: usize| {
            let (mut all, mut pending) = (BTreeSet::from([start]), vec![start]);
            while let Some(next) = pending.pop() {
                pending.extend(direct[next].iter().filter(|&&index| all.insert(index)));
            }
            all
        };
        let closures = Vec::from_iter((0..entries.len()).map(closure));
        let is_started = |entry: &Entry| {
            let mut pulled = services.iter().flat_map(|service| {
                service.wants.iter().chain(service.requires.iter().map(|it| &it.value))
            });
            entry.is_remount()
                || entry.is_automount
                || !entry.wanted_by.is_empty()
                || !entry.required_by.is_empty()
                || pulled.any(|dependency| names(dependency, entry))
        };
        let started = entries.iter().zip(&closures).filter(|(entry, _)| is_started(entry));
        let tried = BTreeSet::from_iter(started.flat_map(|(_, all)| all.iter().copied()));
        let step = |(index, (entry, requires))| Step {
            entry,
            requires,
            is_tried: tried.contains(&index),
            device: None,
            flaw: None,
            is_in_doubt: false,
        };
        Self { steps: entries.into_iter().zip(closures).enumerate().map(step).collect(), services }
    }

    /// The step whose flaw fails this one, which may be itself.
    pub fn blocker(&self, step: &Step) -> Option<&Step> {
        step.requires.iter().map(|&index| &self.steps[index]).find(|it| it.flaw.is_some())
    }

    pub fn failures(&self, node: &Node) -> Result<Vec<Failure>, Gap> {
        let mut failures = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let Some(flaw) = step.flaw.clone() else { continue };
            failures.push(Failure {
                subject: shown(&step.entry.point),
                origin: step.entry.origin.clone(),
                flaw,
                cost: self.cost(node, index),
                is_in_doubt: step.is_in_doubt,
            });
        }
        for service in &self.services {
            for unit in service.requires.iter().filter(|it| it.value.ends_with(".mount")) {
                if !self.is_defined(node, &unit.value)? {
                    failures.push(Failure {
                        subject: shown(&name::point_of(&unit.value)),
                        origin: unit.origin.clone(),
                        flaw: Flaw::Undefined,
                        cost: Cost::Stops(service.name.clone()),
                        is_in_doubt: false,
                    });
                }
            }
        }
        Ok(failures)
    }

    fn is_defined(&self, node: &Node, unit: &str) -> Result<bool, Gap> {
        // A copy without its mounts does not show what the initrd and the generators bring.
        if node.now.is_empty() || unit.contains('%') {
            return Ok(true);
        }
        let is_lasting = |path: String| !is_volatile(&path) && !path.starts_with("/run/");
        Ok(self.steps.iter().any(|step| step.entry.unit() == unit)
            || node.units.path(unit)?.is_some_and(is_lasting)
            || node.at(&name::point_of(unit)).map_or(Ok(false), |now| node.brings_back(now))?)
    }

    fn cost(&self, node: &Node, index: usize) -> Cost {
        let step = &self.steps[index];
        if step.entry.point == "/" && node.starts_read_only() {
            return Cost::ReadOnlyRoot;
        }
        if step.entry.is_remount() {
            return Cost::Options;
        }
        let failing = self.steps.iter().filter(|other| other.requires.contains(&index));
        let failing = Vec::from_iter(failing.map(|other| &other.entry));
        let is_required_by =
            |unit: &str| failing.iter().any(|it| it.required_by.iter().any(|own| own == unit));
        // A unit that does not load gets no job that could fail.
        let loads = !matches!(step.flaw, Some(Flaw::Misnamed(_) | Flaw::NoWhat));
        if loads && is_required_by(LOCAL_FS) {
            return Cost::Emergency;
        }
        let stopped = self.services.iter().find(|service| {
            let requires =
                |entry: &&Entry| service.requires.iter().any(|it| names(&it.value, entry));
            is_required_by(&service.name) || failing.iter().any(requires)
        });
        let target = || BOOT_TARGETS.into_iter().find(|target| is_required_by(target));
        match stopped.map(|service| service.name.as_str()).or_else(target) {
            Some(unit) => Cost::Stops(unit.into()),
            None if step.entry.is_nofail() || step.entry.is_automount => Cost::Nothing,
            None => Cost::Delay,
        }
    }
}

/// The mounts above its mount point and its source, and those that it names.
fn required(entry: &Entry, entries: &[Entry]) -> Vec<usize> {
    let source = match Source::parse(&entry.source) {
        Source::File(path) if entry.is_bind() || !entry.is_network() => Some(path),
        _ => None,
    };
    let dependencies =
        Vec::from_iter(entry.requires.iter().take(64).chain(&source).chain([&entry.point]));
    let is_required = |other: &Entry| {
        !other.is_remount() && dependencies.iter().any(|dependency| names(dependency, other))
    };
    (0..entries.len()).filter(|&index| is_required(&entries[index])).collect()
}
