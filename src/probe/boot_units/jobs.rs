//! What keeps a unit that the node needs from getting its job, or that job from succeeding.

use super::{
    boot::{Boot, Fate},
    conditions,
    needed::{Needed, Role},
    start::{self, End},
    waits,
};
use crate::{
    facts::boot_units::{Fault, Obstacle, Through},
    model::{
        Gap,
        boot_units::{Load, Relation, Requirement, Unit, patience},
        runtime::shown,
    },
    syntax::Origin,
};

/// Before this release, a unit that is only wanted keeps its job though it lacks a requirement.
const DROPS_INCOMPLETE_JOBS: u32 = 254;

type Found = Result<Option<Obstacle>, Gap>;

/// What keeps the boot from its target.
pub fn of_target<'a>(boot: &Boot<'a>, target: &'a Unit, set_at: Option<&Origin>) -> Found {
    let jobs = &boot.transaction;
    if let Some(refused) = jobs.refusal(target, &[]) {
        let found = unloaded(boot, refused)?.map(|it| it.of(&target.name, Through::Required));
        return Ok(found.map(|it| Obstacle { origin: it.origin.or(set_at.cloned()), ..it }));
    }
    let mut essential = jobs.essential.iter();
    let found = essential.find_map(|name| cycle(boot, name, |it| jobs.essential.contains(it)));
    Ok(found.map(|it| Obstacle { unit: target.name.clone(), ..it }))
}

/// The first obstacle. `apart` are the other units that are judged, each for itself.
pub fn of_unit(boot: &Boot, needed: &Needed, target: &str, apart: &[&str]) -> Found {
    let (jobs, name) = (&boot.transaction, needed.name.as_str());
    let unit = &jobs.units[name];
    let is_systems = matches!(needed.role, Role::System | Role::Ordered);
    if let Some(refused) = jobs.refusal(unit, apart) {
        if needed.role == Role::Ordered || is_systems && refused.unit.load != Load::Masked {
            return Ok(None);
        }
        let is_dropped = refused.by.is_none() || boot.systemd.release >= DROPS_INCOMPLETE_JOBS;
        let found = unloaded(boot, refused)?;
        return Ok(found.map(|it| it.of(name, Through::Required).likely_unless(is_dropped)));
    }
    if jobs.refusal(unit, &[]).is_some() {
        return Ok(None);
    }
    if !jobs.has_job(name) {
        let is_started = is_systems
            || !boot.is_whole
            || jobs.is_triggered(name)
            || boot.has_starter()
            || boot.is_started_by_command(name)
            || apart.iter().any(|other| pulls(&jobs.units[*other], name));
        let fault = Fault::NotWanted(target.to_owned());
        return Ok((!is_started).then(|| Obstacle::new(name, fault, unit.origin.as_ref())));
    }
    let required = jobs.requirements(unit, apart);
    if let Some(found) = required.iter().find_map(|it| deleted(boot, it.unit)) {
        // Each restart of a unit queues what it wants once more.
        let is_queued_again = boot.is_started_by_command(name)
            || needed.role == Role::Runtime
                && matches!(&found.fault, Fault::Cycle(all) if apart.iter().any(|other| {
                    !all.iter().any(|it| it == other) && jobs.units[*other].has(Relation::Wants, name)
                }));
        // A cycle through the early boot has many jobs to lose, and sockets start these again.
        let may_survive = is_queued_again || is_systems && matches!(found.fault, Fault::Cycle(_));
        return Ok(Some(found.of(name, Through::Required).likely_unless(!may_survive)));
    }
    if is_systems {
        return Ok(None);
    }
    let mut all = Vec::new();
    for requirement in required {
        all.extend(failed(boot, requirement)?.map(|it| it.of(name, Through::Required)));
    }
    all.extend(held_up(boot, unit)?);
    Ok(all.into_iter().rev().max_by_key(|it| it.certainty))
}

fn pulls(unit: &Unit, name: &str) -> bool {
    unit.dependencies.iter().any(|it| it.relation.pulls() && it.name == name)
}

fn unloaded(boot: &Boot, Requirement { unit, by }: Requirement) -> Found {
    let named_at = by.and_then(|(_, how)| how.origin.as_ref());
    let fault = match &unit.load {
        Load::Loaded | Load::Assumed => return Ok(None),
        Load::Masked => Fault::Masked,
        Load::NotFound => Fault::NotFound,
        Load::Rejected(cause) => Fault::Rejected(cause.clone()),
        Load::Lost(path) => {
            let is_written = !path.starts_with("/run/systemd/transient/")
                && !matches!(boot.fate(path)?, Fate::Lost(_));
            let stem = unit.name.trim_end_matches(".service");
            let makes_it = |text: &String| text.contains("systemd-run") && text.contains(stem);
            if is_written || boot.has_starter() || boot.commands().iter().any(makes_it) {
                return Ok(None);
            }
            let why = boot.memory.loss(path)?.map(|loss| loss.why).unwrap_or_default();
            Fault::Lost { what: "unit file", path: shown(path), why }
        }
    };
    Ok(Some(Obstacle::new(&unit.name, fault, unit.origin.as_ref().or(named_at))))
}

/// Why systemd may delete a unit's job from the transaction.
fn deleted<'a>(boot: &Boot<'a>, unit: &'a Unit) -> Option<Obstacle> {
    let jobs = &boot.transaction;
    if !jobs.has_job(&unit.name) || jobs.essential.contains(unit.name.as_str()) {
        return None;
    }
    cycle(boot, &unit.name, |_| true).or_else(|| {
        let (rival, how) = jobs.rival(unit)?;
        Some(Obstacle::new(&unit.name, Fault::Conflict(rival.name.clone()), how.origin.as_ref()))
    })
}

fn cycle(boot: &Boot, name: &str, among: impl Fn(&str) -> bool) -> Option<Obstacle> {
    let cycle = boot.transaction.cycle(name, among)?;
    // The same line, whichever unit of the cycle it is seen from.
    let lines = cycle.iter().filter_map(|(_, origin)| *origin);
    let origin = lines.min_by_key(|origin| (!origin.path.starts_with("/etc/"), *origin));
    let names = cycle.iter().map(|(name, _)| (*name).to_owned()).collect();
    Some(Obstacle::new(name, Fault::Cycle(names), origin))
}

/// Why a unit's start does not give the one that requires it what it asks for.
fn failed(boot: &Boot, Requirement { unit, by }: Requirement) -> Found {
    let jobs = &boot.transaction;
    let Some((dependent, how)) = by else { return Ok(start::end(boot, unit)?.map(|it| it.1)) };
    let is_bound = dependent.has(Relation::BindsTo, &unit.name);
    let of_line = |fault| Obstacle::new(&unit.name, fault, how.origin.as_ref());
    let found = match start::end(boot, unit)? {
        _ if !jobs.has_job(&unit.name) && unit.load == Load::Loaded => of_line(Fault::NotStarted),
        Some((end, found)) if end == End::Failed || is_bound => {
            Obstacle { origin: found.origin.or(how.origin.clone()), ..found }
        }
        None if is_bound
            && unit.value("Type") == Some("oneshot")
            && unit.switch("RemainAfterExit") != Some(true) =>
        {
            of_line(Fault::Ends)
        }
        _ => return Ok(None),
    };
    // A failure takes along only the jobs that are still waiting.
    let waits_for_network = |unit: &Unit| jobs.is_after(&unit.name, "network-online.target");
    let is_at_once = !matches!(found.fault, Fault::NeverReady(_)) && !waits_for_network(unit);
    let is_waiting = dependent.has(Relation::After, &unit.name)
        || jobs.is_after(&dependent.name, &unit.name)
        || is_at_once && waits_for_network(dependent);
    Ok(Some(found.likely_unless(is_bound || is_waiting)))
}

/// A start without a timeout that never ends: the unit's own, or one that it is ordered after.
fn held_up<'a>(boot: &Boot<'a>, unit: &'a Unit) -> Found {
    for other in boot.transaction.before(&unit.name).into_iter().chain([unit]) {
        if patience::start_timeout(other).is_none()
            && let Some(found) = waits::never_ready(boot, other)?
            && let Some(certainty) = conditions::runs(boot, other)?
            && start::end(boot, other)?.is_none()
        {
            return Ok(Some(found.at_most(certainty).of(&unit.name, Through::OrderedBefore)));
        }
    }
    Ok(None)
}
