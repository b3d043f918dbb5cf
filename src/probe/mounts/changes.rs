//! What the next boot's mounts do to one thing that the node needs, and what may undo that.

use super::{
    node::Node,
    places::{self, Hop, Loss},
    plan::Plan,
};
use crate::{
    facts::{
        boot_scripts::{Command, Starter},
        mounts::{Change, Effect, Need, Remedy, Role},
    },
    model::{
        Gap,
        mount::{Entry, name},
        runtime::shown,
    },
    syntax::mountinfo,
};

/// Programs that fill a directory.
const COPIERS: [&str; 5] = ["cp", "rsync", "tar", "install", "unzip"];

pub fn of(node: &Node, plan: &Plan, need: &Need) -> Result<Option<Change>, Gap> {
    let real = node.root.resolve(&need.path)?;
    let mut loss = None;
    if need.role.is_kept() && places::holds_something(node, &real.path)? {
        for path in real.links.iter().chain([&real.path]) {
            if loss.is_none() {
                loss = places::loss(node, plan, path)?;
            }
        }
    }
    if loss.as_ref().is_none_or(|loss| loss.effect == Effect::MayHide) {
        let route = places::route(node, plan, &real.path)?;
        let refused = by_option(node, &route, need, &real.path);
        loss = refused.or(loss).or_else(|| late(node, plan, &route, need));
    }
    Ok(loss.map(|loss| Change {
        remedy: remedy(node, &loss, need),
        need: Need { path: shown(&need.path), ..need.clone() },
        point: shown(&loss.point),
        origin: loss.origin,
        effect: loss.effect,
    }))
}

fn by_option(node: &Node, route: &[Hop], need: &Need, path: &str) -> Option<Loss> {
    // A bind mount has its source's flags, unless it sets its own.
    let setter = |flag: fn(&Entry) -> Option<bool>| {
        let mut steps = route.iter().filter_map(|hop| hop.step);
        steps.find(|step| flag(&step.entry).is_some()).filter(|it| flag(&it.entry) == Some(true))
    };
    let now = mountinfo::holding(&node.now, path);
    // `node.disk` reports what is read-only now.
    if need.role.is_written()
        && !now.is_some_and(|now| now.is_read_only())
        && let Some(step) = setter(Entry::read_only)
    {
        return Some(Loss::by(step, Effect::ReadOnly));
    }
    let arrives = now.is_some_and(|now| !now.has("noexec"));
    let matters = need.role.is_run() || need.role == Role::KubeletRoot && arrives;
    setter(Entry::noexec).filter(|_| matters).map(|step| Loss::by(step, Effect::NoExec))
}

/// Services start after `local-fs.target`, which waits for neither `nofail` nor the network.
fn late(node: &Node, plan: &Plan, route: &[Hop], need: &Need) -> Option<Loss> {
    let step = route.first()?.step?;
    let entry = &step.entry;
    // The runtime looks for these again and again.
    let is_read_once =
        need.role.is_kept() && !matches!(need.role, Role::CniConfig | Role::CniPlugins);
    let is_there = entry.is_remount() || node.at(&entry.point).is_some_and(|it| node.is_early(it));
    if !is_read_once || is_there || entry.is_automount || !entry.is_nofail() && !entry.is_network()
    {
        return None;
    }
    let own = plan.services.iter().find(|service| service.name == need.unit)?;
    let mut earlier = plan.services.iter().filter(|service| own.after.contains(&service.name));
    let waits = own.is_after(entry) || earlier.any(|service| service.is_after(entry));
    (!waits).then(|| Loss::by(step, Effect::Late { is_network: entry.is_network() }))
}

fn remedy(node: &Node, loss: &Loss, need: &Need) -> Option<Remedy> {
    let script = |command: &Command| Remedy::Script(command.origin.clone());
    let point = loss.point.as_str();
    let by_script = match loss.effect {
        Effect::Late { .. } | Effect::MayHide => return None,
        Effect::ReadOnly | Effect::NoExec => return node.remounting(point).map(script),
        Effect::InMemory | Effect::Hides => {
            let has_booted = loss.origin.as_ref().is_some_and(|it| node.has_booted_with(&it.path));
            let starts_empty = matches!(need.role, Role::RuntimeRoot | Role::KubeletRoot);
            if starts_empty
                && has_booted
                && loss.effect == Effect::InMemory
                && node.at(point).is_some()
            {
                return Some(Remedy::Proven);
            }
            let fills = |it: &&Command| COPIERS.contains(&it.program()) && it.names(point);
            node.commands().find(fills).map(script)
        }
        Effect::ByHand | Effect::NotStarted | Effect::Fails(_) => mounting(node, loss),
    };
    let is_unread = !node.known.unread_scripts().is_empty();
    by_script.or(is_unread.then_some(Remedy::UnreadScript))
}

fn mounting(node: &Node, loss: &Loss) -> Option<Remedy> {
    let unit = name::of_path(&loss.point, "mount");
    let mounts = |command: &&Command| {
        ["mount", "systemd-mount"].contains(&command.program())
            && !command.names("remount")
            && !command.names("--make-")
    };
    let starts =
        |it: &&Command| it.program() == "systemctl" && it.names("start") && it.names(&unit);
    let named = node.commands().filter(mounts).find(|command| node.names(command, &loss.point));
    match named.or_else(|| node.commands().find(starts)) {
        Some(Command { starter: Starter::Service(_), origin, .. })
            if !matches!(loss.effect, Effect::Fails(_)) =>
        {
            Some(Remedy::Mounted(origin.clone()))
        }
        found => {
            let vague = || node.commands().filter(mounts).find(|it| may_name(it, &loss.point));
            found.or_else(vague).map(|command| Remedy::Script(command.origin.clone()))
        }
    }
}

/// Whether a variable may make this the mount point of a `mount` command.
fn may_name(command: &Command, point: &str) -> bool {
    let is_output = |word: &&String| *word == "/dev/null" || word.parse::<u8>().is_ok();
    let mut operands = command.words.iter().filter(|word| !word.starts_with('-'));
    let target = operands.rfind(|word| !is_output(word)).and_then(|word| word.split_once('$'));
    target.is_some_and(|(start, _)| point.starts_with(start))
}
