//! Units that the boot starts, and that work against the node.

use super::{boot::Boot, conditions, needed::Needed};
use crate::{
    facts::boot_units::{Fault, Obstacle},
    model::{
        Gap,
        boot_units::{Load, Unit, step},
        path::file_name,
    },
    probe::procfs,
    syntax::{Origin, shell},
};

/// Programs of packages whose work is to turn swap on.
const SWAPPERS: [&str; 4] = ["zramswap", "dphys-swapfile", "init-zram-swapping", "systemd-swap"];

/// Each command that a start job of the boot is sure to reach.
pub struct Reached<'a> {
    unit: &'a Unit,
    words: Vec<String>,
    origin: &'a Origin,
}

pub fn commands<'a>(boot: &Boot<'a>) -> Vec<Reached<'a>> {
    let mut all = Vec::new();
    for unit in boot.transaction.started() {
        for step in step::of(unit) {
            let commands = boot.script(&step).commands.into_iter();
            all.extend(commands.map(|words| Reached { unit, words, origin: &step.line.origin }));
        }
    }
    all
}

/// A command that stops a unit for good.
pub fn stop(boot: &Boot, commands: &[Reached], needed: &Needed) -> Result<Option<Obstacle>, Gap> {
    for Reached { unit, words, origin } in commands {
        let is_now = words.iter().any(|word| word == "--now");
        let verbs = if is_now { &["disable", "mask"][..] } else { &["stop"] };
        if step::systemctl(words, verbs).contains(&needed.name)
            && !boot.is_started_by_command(&needed.name)
            && let Some(certainty) = conditions::runs(boot, unit)?
        {
            let found =
                Obstacle::new(&needed.name, Fault::StoppedBy(unit.name.clone()), Some(origin));
            return Ok(Some(found.at_most(certainty)));
        }
    }
    Ok(None)
}

/// Swap that comes by a way which kubelet.swap does not follow.
pub fn swap(boot: &Boot, commands: &[Reached], kubelet: &str) -> Result<Option<Obstacle>, Gap> {
    let reported = boot.known.swap.known().and_then(|swap| swap.at_boot.known());
    if boot.known.refuses_swap() != Ok(true) || reported.is_some_and(|it| !it.is_empty()) {
        return Ok(None);
    }
    let turns_on = |Reached { words, .. }: &&Reached| match file_name(&words[0]) {
        "swapon" => words[1..].iter().any(|word| word.starts_with('/')),
        "dphys-swapfile" if has_no_swap_file(boot) => false,
        program => SWAPPERS.contains(&program),
    };
    let units =
        boot.transaction.started().filter(|it| it.kind() == "swap" && it.load == Load::Loaded);
    let units = units.map(|unit| (unit, unit.origin.as_ref()));
    for (unit, origin) in
        units.chain(commands.iter().filter(turns_on).map(|it| (it.unit, Some(it.origin))))
    {
        let turns_off =
            |it: &Reached| it.unit.name != unit.name && file_name(&it.words[0]) == "swapoff";
        if let Some(certainty) = conditions::runs(boot, unit)?
            && !commands.iter().any(turns_off)
        {
            // The kubelet looks only as it starts.
            let is_first = !boot.transaction.is_after(&unit.name, kubelet);
            let found = Obstacle::new(kubelet, Fault::SwapFrom(unit.name.clone()), origin);
            return Ok(Some(found.at_most(certainty).likely_unless(is_first)));
        }
    }
    Ok(None)
}

/// Raspberry Pi OS makes none of size 0.
fn has_no_swap_file(boot: &Boot) -> bool {
    let text = procfs::text(boot.root, "/etc/dphys-swapfile").unwrap_or_default();
    shell::get(&shell::parse(&text), "CONF_SWAPSIZE").is_some_and(|(_, size)| size == "0")
}
