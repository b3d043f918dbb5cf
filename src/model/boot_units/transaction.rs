//! The jobs that a boot queues, and their order. Follows systemd's `transaction.c`.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::unit::{Dependency, Relation, Unit, Units};
use crate::syntax::Origin;

/// A unit that another cannot start without.
#[derive(Clone, Copy)]
pub struct Requirement<'a> {
    pub unit: &'a Unit,
    /// The unit that asks for it, and how. `None` for the one that the walk began at.
    pub by: Option<(&'a Unit, &'a Dependency)>,
}

/// A job that another waits for, and the line that says so.
type Wait<'a> = (&'a str, Option<&'a Origin>);

pub struct Transaction<'a> {
    pub units: &'a Units,
    /// The units with a start job, before any is deleted for a conflict or a cycle.
    pub jobs: BTreeSet<&'a str>,
    /// The jobs that the target requires, which systemd never deletes.
    pub essential: BTreeSet<&'a str>,
    waits: BTreeMap<&'a str, Vec<Wait<'a>>>,
}

impl<'a> Transaction<'a> {
    /// `units` holds the target, and every unit that one of them pulls in or requires.
    pub fn new(units: &'a Units, target: &'a Unit) -> Self {
        let (jobs, essential, waits) = Default::default();
        let mut this = Self { units, jobs, essential, waits };
        let mut pending = vec![target];
        while let Some(unit) = pending.pop() {
            if !this.has_job(&unit.name) && this.refusal(unit, &[]).is_none() {
                this.jobs.insert(&unit.name);
                let pulled = unit.dependencies.iter().filter(|it| it.relation.pulls());
                pending.extend(pulled.filter_map(|it| units.get(&it.name)));
            }
        }
        this.essential = this.requirements(target, &[]).iter().map(|it| &*it.unit.name).collect();
        for unit in Vec::from_iter(this.started()) {
            unit.dependencies.iter().for_each(|dependency| this.order(unit, dependency));
        }
        this
    }

    fn order(&mut self, unit: &'a Unit, dependency: &'a Dependency) {
        let Some(other) = self.units.get(&dependency.name) else { return };
        let is_ordered_by_default = || {
            unit.kind() == "target"
                && unit.has_default_dependencies()
                && other.has_default_dependencies()
                && !unit.has(Relation::Before, &other.name)
                && !other.has(Relation::After, &unit.name)
        };
        let origin = dependency.origin.as_ref();
        let (later, earlier, origin) = match dependency.relation {
            _ if !self.has_job(&other.name) || other.name == unit.name => return,
            Relation::After => (unit, other, origin),
            Relation::Before => (other, unit, origin),
            Relation::Conflicts | Relation::Triggers => return,
            _ if is_ordered_by_default() => (unit, other, None),
            _ => return,
        };
        self.waits.entry(&later.name).or_default().push((&earlier.name, origin));
    }

    pub fn has_job(&self, name: &str) -> bool {
        self.jobs.contains(name)
    }

    pub fn started(&self) -> impl Iterator<Item = &'a Unit> {
        self.jobs.iter().filter_map(|name| self.units.get(*name))
    }

    /// Whether a socket, a timer or a path starts it later.
    pub fn is_triggered(&self, name: &str) -> bool {
        self.started().any(|unit| unit.has(Relation::Triggers, name))
    }

    /// The unit and all that it requires, the nearest first, leaving out what lies behind `apart`.
    pub fn requirements(&self, unit: &'a Unit, apart: &[&str]) -> Vec<Requirement<'a>> {
        let mut found = vec![Requirement { unit, by: None }];
        let mut seen = BTreeSet::from([unit.name.as_str()]);
        let mut next = 0;
        while let Some(&Requirement { unit, by }) = found.get(next) {
            next += 1;
            if by.is_some_and(|(_, how)| how.relation == Relation::Requisite) {
                continue;
            }
            for how in unit.dependencies.iter().filter(|it| it.relation.is_required()) {
                if let Some(other) = self.units.get(&how.name)
                    && !apart.contains(&how.name.as_str())
                    && seen.insert(&how.name)
                {
                    found.push(Requirement { unit: other, by: Some((unit, how)) });
                }
            }
        }
        found
    }

    /// The unit that does not load, and so keeps this one from getting a job.
    pub fn refusal(&self, unit: &'a Unit, apart: &[&str]) -> Option<Requirement<'a>> {
        self.requirements(unit, apart).into_iter().find(|it| !it.unit.loads())
    }

    /// The jobs that this one is itself ordered after.
    pub fn just_before(&self, name: &str) -> impl Iterator<Item = &'a Unit> {
        let waits = self.waits.get(name).into_iter().flatten();
        waits.filter_map(|(earlier, _)| self.units.get(*earlier))
    }

    /// All the jobs that must end before this one begins.
    pub fn before(&self, name: &str) -> Vec<&'a Unit> {
        let reached = self.walk(name, |_| true).into_keys().filter(|it| *it != name);
        reached.filter_map(|it| self.units.get(it)).collect()
    }

    pub fn is_after(&self, later: &str, earlier: &str) -> bool {
        self.walk(later, |_| true).contains_key(earlier)
    }

    /// The shortest ordering cycle through a job, from that job on: each waits for the next, by
    /// the line beside it.
    pub fn cycle(&self, name: &str, among: impl Fn(&str) -> bool) -> Option<Vec<Wait<'a>>> {
        let reached = self.walk(name, among);
        let mut cycle = vec![*reached.get(name)?];
        while cycle[0].0 != name {
            cycle.insert(0, *reached.get(cycle[0].0)?);
        }
        Some(cycle)
    }

    /// Each job that this one waits for, with the job that waits for it on the shortest way.
    fn walk(&self, name: &str, among: impl Fn(&str) -> bool) -> BTreeMap<&'a str, Wait<'a>> {
        let mut reached = BTreeMap::new();
        let mut pending = VecDeque::from_iter(self.jobs.get(name).copied());
        while let Some(later) = pending.pop_front() {
            for &(earlier, origin) in self.waits.get(later).into_iter().flatten() {
                if among(earlier) && !reached.contains_key(earlier) {
                    reached.insert(earlier, (later, origin));
                    pending.push_back(earlier);
                }
            }
        }
        reached
    }

    /// The unit for whose sake this one loses its job. Of two that conflict, systemd keeps the one
    /// that the target requires, and otherwise the one that names the other.
    pub fn rival(&self, unit: &'a Unit) -> Option<(&'a Unit, &'a Dependency)> {
        if self.essential.contains(unit.name.as_str()) {
            return None;
        }
        self.started().filter(|other| other.name != unit.name).find_map(|other| {
            let names =
                |a: &'a Unit, b: &Unit| a.related(Relation::Conflicts).find(|it| it.name == b.name);
            let own = names(unit, other).filter(|_| self.essential.contains(other.name.as_str()));
            Some((other, names(other, unit).or(own)?))
        })
    }
}
