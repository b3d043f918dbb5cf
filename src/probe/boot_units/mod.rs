//! Builds the next boot's transaction, and follows the units that the node needs through it.

mod arrivals;
mod boot;
mod conditions;
mod failed;
mod files;
mod generators;
mod jobs;
mod kubelet;
mod load;
mod memory;
mod needed;
mod start;
mod waits;

use std::{fs::Metadata, os::unix::fs::MetadataExt};

use boot::Boot;
use load::Loader;
use memory::Memory;
use needed::{Needed, Role};

use super::memo::Memo;
use super::{context::Context, systemd::StartContext};
use crate::facts::Topic;
use crate::{
    facts::{
        Facts,
        boot_entry::BootEntry,
        boot_units::{BootUnits, Certainty, Fault, Obstacle},
    },
    model::{
        Gap,
        boot_units::{Transaction, Unit},
    },
    root::Root,
    syntax::{Format, Origin},
};

const DEFAULT: &str = "default.target";
const MULTI_USER: &str = "multi-user.target";

pub async fn probe(context: &Context, known: &Facts, memo: &Memo) -> Result<BootUnits, Gap> {
    let known = known.clone();
    let read = move |root: &Root| read(root, &known);
    let (mut found, suspects) = memo
        .read(context, Topic::BootUnits, "the boot's units", context.network_deadline(), read)
        .await?;
    found.obstacles.extend(failed::among(context, suspects).await);
    Ok(found)
}

/// With the obstacles that hold if their unit has failed, which only systemd can tell.
fn read(root: &Root, known: &Facts) -> Result<(BootUnits, Vec<Obstacle>), Gap> {
    let kubelet = known.installation.get()?.kubelet_unit()?;
    kubelet.installed.as_ref().ok_or_else(|| Gap::skip("the kubelet has no unit"))?;
    let start = StartContext::new(root, Gap::skip("no single start is worked out here"))?;
    if !start.units.shows_links() {
        return Err(Gap::skip("this copy of the node leaves out which units are enabled"));
    }
    let memory = Memory::read(root)?;
    let entry = known.boot_entry.known();
    let mut loader = Loader::new(&start, &memory, generators::run(root, entry))?;
    let (target, set_at) = match (entry.and_then(chosen_target), loader.path(DEFAULT)) {
        (Some((name, origin)), _) => (name, Some(origin)),
        (None, Some(path)) => (DEFAULT.to_owned(), Some(Origin::file(path))),
        (None, None) => (MULTI_USER.to_owned(), None),
    };
    let target = loader.load(&target)?;
    let needed = needed::all(&start, known, &mut loader)?;
    let target = &loader.units[&target];
    let boot = Boot {
        root,
        known,
        systemd: &start.systemd,
        memory: &memory,
        transaction: Transaction::new(&loader.units, target),
        is_whole: loader.is_whole,
        shows_programs: root.is_complete()
            || loader.is_whole && start.has("/usr/lib/systemd/systemd"),
        commands: Default::default(),
        unread: Default::default(),
    };
    let mut found = BootUnits {
        target: target.name.clone(),
        jobs: boot.transaction.jobs.iter().map(|&name| name.to_owned()).collect(),
        obstacles: Vec::new(),
        gaps: loader.gaps.clone(),
    };
    watch(&boot, &needed);
    let astray = jobs::of_target(&boot, target, set_at.as_ref())?;
    match astray.or_else(|| wrong_target(&boot, target, set_at.as_ref(), &needed[0])) {
        Some(obstacle) => found.obstacles.push(obstacle),
        None => follow(&boot, &needed, &mut found),
    }
    // A unit that was not read may be the one that starts another.
    if !loader.gaps.is_empty() {
        found
            .obstacles
            .retain(|it| !matches!(it.fault, Fault::NotWanted(_) | Fault::WrongTarget(_)));
    }
    let is_clear = found.obstacles.is_empty() && root.is_live();
    Ok((found, if is_clear { failed::suspects(&boot, &needed) } else { Vec::new() }))
}

/// Follows `parse_proc_cmdline_item` in systemd's `main.c`.
fn chosen_target(entry: &BootEntry) -> Option<(String, Origin)> {
    entry.command_line.known()?.iter().rev().find_map(|word| {
        let name = match word.value.as_str() {
            "emergency" | "-b" => "emergency.target",
            "rescue" | "single" | "-s" | "s" | "S" | "1" => "rescue.target",
            "2" | "3" | "4" => MULTI_USER,
            "5" => "graphical.target",
            other => other.strip_prefix("systemd.unit=").filter(|name| Unit::is_name(name))?,
        };
        Some((name.to_owned(), word.origin.clone()))
    })
}

fn wrong_target(
    boot: &Boot,
    target: &Unit,
    set_at: Option<&Origin>,
    kubelet: &Needed,
) -> Option<Obstacle> {
    let is_seen = boot.is_whole || ["rescue.target", "emergency.target"].contains(&&*target.name);
    let is_reached = [MULTI_USER, &kubelet.name].iter().any(|name| boot.transaction.has_job(name));
    let fault = Fault::WrongTarget(target.name.clone());
    (is_seen && !is_reached).then(|| Obstacle::new(&kubelet.name, fault, set_at))
}

/// Notes the obstacles of each unit. One that several units share counts once.
fn follow(boot: &Boot, all: &[Needed], found: &mut BootUnits) {
    let commands = arrivals::commands(boot);
    for needed in all {
        if let Some(check) = needed.reported_by {
            found.gaps.push(Gap::blocked(check, format!("{} will not start", needed.name)));
            continue;
        }
        match obstacles(boot, all, needed, &commands, &found.target) {
            Err(gap) => found.gaps.push(gap),
            Ok(obstacles) => {
                for obstacle in obstacles {
                    let is_same =
                        |it: &Obstacle| it.origin.is_some() && it.origin == obstacle.origin;
                    if !found.obstacles.iter().any(is_same) {
                        found.obstacles.push(obstacle.at_most(needed.certainty));
                    }
                }
            }
        }
    }
    found.gaps.extend(boot.unread.take());
    found.gaps.dedup();
}

fn obstacles(
    boot: &Boot,
    all: &[Needed],
    needed: &Needed,
    commands: &[arrivals::Reached],
    target: &str,
) -> Result<Vec<Obstacle>, Gap> {
    let is_apart = |it: &&Needed| it.name != needed.name && it.role != Role::Ordered;
    let apart = Vec::from_iter(all.iter().filter(is_apart).map(|it| it.name.as_str()));
    let (units, facts) = (boot.transaction.units, boot.known.kubelet.get()?);
    let (unit, runtime) = (&units[&needed.name], all.iter().find(|it| it.role == Role::Runtime));
    let mut found = Vec::from_iter(jobs::of_unit(boot, needed, target, &apart)?);
    if found.iter().all(|it| it.certainty < Certainty::Certain) {
        found.extend(files::lost(boot, needed)?);
        if needed.role == Role::Kubelet && found.is_empty() {
            found.extend(kubelet::lost_flag(boot, unit, facts)?);
        }
    }
    found.extend(arrivals::stop(boot, commands, needed)?);
    if needed.role == Role::Kubelet {
        found.extend(kubelet::confinement(boot, unit, facts)?);
        found.extend(arrivals::swap(boot, commands, &unit.name)?);
        if let Some(runtime) = runtime.filter(|it| it.reported_by.is_none()) {
            found.extend(kubelet::race(boot, unit, &units[&runtime.name]));
            found.extend(files::subnet_file(boot, &runtime.name)?);
        }
    }
    Ok(found)
}

/// Makes drift of the admin's files for the services that the node needs, and what they require.
fn watch(boot: &Boot, all: &[Needed]) {
    for needed in all.iter().filter(|it| matches!(it.role, Role::Kubelet | Role::Runtime)) {
        let required = boot.transaction.requirements(&boot.transaction.units[&needed.name], &[]);
        let files = required.iter().flat_map(|it| &it.unit.files);
        files
            .filter(|path| path.starts_with("/etc/"))
            .for_each(|it| boot.root.watch(it, Format::Unit));
    }
}

fn is_program(meta: &Metadata) -> bool {
    meta.is_file() && meta.mode() & 0o111 != 0
}
