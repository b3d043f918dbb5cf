//! The memory and the CPUs that the next command line leaves.

use std::collections::BTreeMap;

use super::wording::about_word;
use crate::{
    check::{Finding, Status},
    facts::{Facts, boot_entry::BootEntry},
    model::kubelet::{
        Machine, go,
        validate::{Effect, StartInput, validate},
    },
    syntax::{Located, cmdline},
};

const MIB: u64 = 1 << 20;
/// With less, the system and the kubelet's eviction threshold leave nothing for a pod.
const LEAST_MEMORY: u64 = 300 * MIB;
const USUAL_HUGE_PAGE: u64 = 2 * MIB;

pub fn findings(facts: &Facts, entry: &BootEntry) -> Vec<Finding> {
    let Some(kubelet) = facts.kubelet.known() else { return Vec::new() };
    let machine = &kubelet.machine;
    let memory =
        limited_memory(facts, entry, machine).or_else(|| huge_pages(facts, entry, machine));
    memory.into_iter().chain(fewer_cpus(facts, entry, machine)).collect()
}

/// Why the kubelet will not start on its machine, once that is changed so.
pub fn refusal(facts: &Facts, change: impl FnOnce(Machine) -> Machine) -> Option<String> {
    let kubelet = facts.kubelet.known()?;
    let settings = kubelet.next.known()?;
    let on = |machine| {
        validate(&StartInput { machine, ..kubelet.start_input(settings) }, &kubelet.build)
    };
    let changed = change(kubelet.machine.clone());
    let (now, next) = (on(&kubelet.machine), on(&changed));
    next.worse_than(&now).find(|it| it.effect == Effect::Fatal).map(|it| it.message.clone())
}

fn is_static(policy: &Option<Located<String>>) -> bool {
    policy.as_ref().is_some_and(|it| it.value.eq_ignore_ascii_case("static"))
}

fn limited_memory(facts: &Facts, entry: &BootEntry, machine: &Machine) -> Option<Finding> {
    let word = entry.changed("mem")?;
    let limit = cmdline::size(word.value)
        .filter(|it| *it > 0 && machine.memory.is_none_or(|own| *it < own))?;
    let (status, outcome) =
        match refusal(facts, |machine| Machine { memory: Some(limit), ..machine }) {
            _ if limit < LEAST_MEMORY => (Status::Fail, "that is too little to run a pod".into()),
            Some(refusal) => (Status::Fail, refusal),
            None if is_static(&machine.memory_policy) => (Status::Fail, stale("memory")),
            None => (
                Status::Warn,
                machine.memory.map(|own| format!("the node has {} MiB now", own / MIB))?,
            ),
        };
    let message = format!("the next boot's command line has mem={}: {outcome}", word.value);
    Some(about_word(entry, status, &word.origin, message, "Remove or raise it"))
}

fn stale(manager: &str) -> String {
    format!(
        "the kubelet will not start, since its {manager}_manager_state no longer fits the machine"
    )
}

/// Bytes by the size of their pages, as in `mm/hugetlb.c`. A size that the CPU lacks gets none.
fn reserved<'a>(words: impl Iterator<Item = &'a str> + Clone, sizes: &[u64]) -> BTreeMap<u64, u64> {
    let offered =
        |text| cmdline::size(text).filter(|size| sizes.is_empty() || sizes.contains(size));
    let default =
        words.clone().find_map(|word| offered(cmdline::value(word, "default_hugepagesz")?));
    let (mut size, mut all) = (default.or(Some(USUAL_HUGE_PAGE)), BTreeMap::new());
    for word in words {
        if let Some(text) =
            cmdline::value(word, "hugepagesz").or(cmdline::value(word, "default_hugepagesz"))
        {
            size = offered(text);
        } else if let (Some(counts), Some(size)) = (cmdline::value(word, "hugepages"), size) {
            // One count, or one for each NUMA node.
            let counts =
                counts.split(',').filter_map(|it| it.rsplit(':').next()?.parse::<u64>().ok());
            all.entry(size).or_insert(counts.fold(0, u64::saturating_add).saturating_mul(size));
        }
    }
    all
}

fn huge_pages(facts: &Facts, entry: &BootEntry, machine: &Machine) -> Option<Finding> {
    let (word, sizes) = (entry.values("hugepages").last()?, &entry.system.huge_page_sizes);
    let next = reserved(entry.command_line.known()?.iter().map(|it| &*it.value), sizes);
    let today = reserved(entry.today.iter().map(String::as_str), sizes);
    let [total, total_today] =
        [&next, &today].map(|it| it.values().copied().fold(0, u64::saturating_add));
    let memory = machine.memory.filter(|_| total > total_today)?;
    let leaves_too_little = |taken: u64| {
        let left = memory.saturating_sub(taken);
        left < LEAST_MEMORY
            || refusal(facts, |machine| Machine { memory: Some(left), ..machine }).is_some()
    };
    // The kernel takes as many as it can. Of larger pages, the last may not fit, and leave room.
    let (status, outcome) = if leaves_too_little(next.get(&USUAL_HUGE_PAGE).copied().unwrap_or(0)) {
        (Status::Fail, "which leaves too little for the system and its pods".into())
    } else if is_static(&machine.memory_policy) {
        (Status::Fail, format!("so {}", stale("memory")))
    } else if leaves_too_little(total) {
        (Status::Warn, "which may leave too little for the system and its pods".to_owned())
    } else {
        return None;
    };
    let message = format!(
        "the next boot's hugepages= asks for {} MiB of the node's {} MiB, {outcome}",
        total / MIB,
        memory / MIB
    );
    Some(about_word(entry, status, &word.origin, message, "Lower it"))
}

fn fewer_cpus(facts: &Facts, entry: &BootEntry, machine: &Machine) -> Option<Finding> {
    let online = go::cpu_set(machine.cpus.as_deref()?)?;
    let online: u64 = online.iter().map(|it| u64::from(it.end() - it.start()) + 1).sum();
    ["nr_cpus", "possible_cpus", "nosmp", "nosmt", "maxcpus"].into_iter().find_map(|name| {
        let word = entry.changed(name)?;
        let count = match name {
            "nosmp" => 1,
            "nosmt" if entry.system.has_smt => online.div_ceil(2),
            "nosmt" => return None,
            _ => word.value.parse::<u64>().ok().filter(|it| *it > 0 || name == "maxcpus")?.max(1),
        };
        if count >= online {
            return None;
        }
        // Which CPUs share a core is not known here.
        let cpus = Some(format!("0-{}", count - 1)).filter(|_| name != "nosmt");
        let outcome = match is_static(&machine.cpu_policy) {
            true => stale("cpu"),
            false => refusal(facts, |machine| Machine { cpus, ..machine })?,
        };
        // Some distributions have a udev rule that brings the others online.
        let status = if name == "maxcpus" { Status::Warn } else { Status::Fail };
        let message = format!("the next boot's {name} leaves {count} of {online} CPUs: {outcome}");
        Some(about_word(entry, status, &word.origin, message, "Remove it"))
    })
}
