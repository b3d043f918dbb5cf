//! How the kubelet shares out the machine: eviction, reservations, cgroups, CPUs and sysctls.

use super::trial::{Set, Trial};
use crate::{model::kubelet::go, syntax::Origin};

const SIGNALS: [&str; 7] = [
    "memory.available",
    "allocatableMemory.available",
    "nodefs.available",
    "nodefs.inodesFree",
    "imagefs.available",
    "imagefs.inodesFree",
    "pid.available",
];
const RESERVABLE: [&str; 4] = ["cpu", "memory", "ephemeral-storage", "pid"];
const NAMESPACED_SYSCTLS: [&str; 4] = ["kernel.shm", "kernel.msg", "fs.mqueue.", "net."];

pub fn judge(trial: &mut Trial) {
    // Older kubelets had other signals and resources.
    if !trial.before(17) {
        eviction(trial);
        reservations(trial);
        enforcement(trial);
        managers(trial);
        sysctls(trial);
        cgroup_version(trial);
    }
}

fn percentage(text: &str) -> Option<f64> {
    text.strip_suffix('%')?.parse().ok()
}

fn eviction(trial: &mut Trial) {
    let is_share = |text: &str| percentage(text).is_some_and(|it| (0.0..=100.0).contains(&it));
    let threshold = |text: &str| is_share(text) || go::quantity(text).is_some_and(|it| it > 0.0);
    let reclaim = |text: &str| {
        percentage(text).is_some_and(|it| it > 0.0)
            || go::quantity(text).is_some_and(|it| it >= 0.0)
    };
    let period = |text: &str| go::duration(text).is_some_and(|it| it >= 0.0);
    let amount = "a quantity such as 100Mi, or a share such as 10%";
    let maps = [
        ("evictionHard", &threshold as &dyn Fn(&str) -> bool, amount),
        ("evictionSoft", &threshold, amount),
        ("evictionMinimumReclaim", &reclaim, amount),
        ("evictionSoftGracePeriod", &period, "a duration such as 90s"),
    ];
    for (key, fits, wanted) in maps {
        for (signal, set) in trial.map(key) {
            let is_recent = matches!(&*signal, "containerfs.available" | "containerfs.inodesFree");
            if !(SIGNALS.contains(&&*signal) || is_recent && !trial.before(26)) {
                let fix = format!("Use one of {}.", SIGNALS.join(", "));
                trial.refuse(&set, "is no eviction signal", fix);
            } else if !fits(&set.value) {
                trial.want(&set, wanted);
            }
        }
    }
    let periods = trial.map("evictionSoftGracePeriod");
    for (signal, set) in trial.map("evictionSoft") {
        if !periods.contains_key(&signal) && !matches!(&*set.value, "0%" | "100%") {
            let fix = format!("Give {signal} a period in evictionSoftGracePeriod.");
            trial.refuse(&set, "has no grace period", fix);
        }
    }
}

/// What is set aside of a resource, by each setting.
fn reserved(trial: &Trial, resource: &str) -> Vec<Set<f64>> {
    let sets = ["kubeReserved", "systemReserved"].map(|key| trial.map(key).remove(resource));
    sets.into_iter().flatten().filter_map(|set| Some(set.with(go::quantity(&set.value)?))).collect()
}

fn reservations(trial: &mut Trial) {
    for (resource, set) in
        ["kubeReserved", "systemReserved"].map(|key| trial.map(key)).into_iter().flatten()
    {
        if !RESERVABLE.contains(&&*resource) {
            let fix = format!("Use one of {}.", RESERVABLE.join(", "));
            trial.refuse(&set, "is no resource that can be reserved", fix);
        } else if go::quantity(&set.value).is_none_or(|amount| amount < 0.0) {
            trial.want(&set, "a quantity such as 100m or 512Mi");
        }
    }
    for (resource, set) in trial.map("qosReserved") {
        if resource != "memory" {
            trial.refuse(&set, "cannot be reserved", "Reserve only memory there.");
        } else if !percentage(&set.value).is_some_and(|it| (0.0..=100.0).contains(&it)) {
            trial.want(&set, "a share such as 50%");
        }
    }
    let mut memory = reserved(trial, "memory");
    let threshold = trial.map("evictionHard").remove("memory.available");
    memory.extend(threshold.and_then(|set| Some(set.with(go::quantity(&set.value)?))));
    // A list of reserved CPUs replaces the amounts.
    let cpus =
        if trial.text("reservedSystemCPUs").is_some() { vec![] } else { reserved(trial, "cpu") };
    let cores = trial.machine.cpus.as_deref().and_then(go::cpu_set);
    let cores =
        cores.map(|ranges| ranges.iter().map(|it| u64::from(it.end() - it.start()) + 1).sum());
    for (what, sets, capacity) in [("memory", memory, trial.machine.memory), ("CPU", cpus, cores)] {
        let total: f64 = sets.iter().map(|set| set.value).sum();
        let largest = sets.iter().max_by(|a, b| a.value.total_cmp(&b.value));
        if let Some(set) = largest.filter(|_| capacity.is_some_and(|it: u64| total > it as f64)) {
            let cause = format!("brings the reserved {what} above what this node has");
            trial.refuse(set, &cause, format!("Lower {}.", set.name));
        }
    }
}

fn enforcement(trial: &mut Trial) {
    let unmanaged = trial.is("cgroupsPerQOS", "false");
    // From 1.32, merging drop-ins loses the main file's empty list, and the default comes back.
    let merges = trial.since(32) && trial.flag("config-dir").is_some_and(|it| !it.value.is_empty());
    let is_lost = |set: &Set<Vec<String>>| {
        merges
            && set.value.is_empty()
            && !set.name.starts_with('-')
            && !trial.is_drop_in(&set.origin)
    };
    let levels = trial.list("enforceNodeAllocatable").filter(|set| !is_lost(set));
    let is_enforced = |level: &String| level != "none" || trial.before(31);
    if let Some(set) = unmanaged.filter(|_| !trial.managed)
        && levels.as_ref().is_none_or(|levels| levels.value.iter().any(is_enforced))
    {
        let fix =
            format!("Pass --enforce-node-allocatable= with no value, or remove {}.", set.name);
        trial.refuse(&set, "is false, while enforceNodeAllocatable is not empty", fix);
    }
    let Some(levels) = levels else { return };
    for level in &levels.value {
        let plain = level.strip_suffix("-compressible").filter(|_| !trial.before(32));
        let cause = match plain.unwrap_or(level) {
            "none" if levels.value.len() > 1 => "holds more than none".into(),
            "none" | "pods" => continue,
            "system-reserved" if trial.text("systemReservedCgroup").is_none() => {
                format!("holds {level}, which needs systemReservedCgroup")
            }
            "kube-reserved" if trial.text("kubeReservedCgroup").is_none() => {
                format!("holds {level}, which needs kubeReservedCgroup")
            }
            "system-reserved" | "kube-reserved" => continue,
            _ => format!("holds the unknown level {level:?}"),
        };
        trial.refuse(&levels, &cause, format!("Remove {level} from {}.", levels.name));
    }
}

fn managers(trial: &mut Trial) {
    let listed = trial.text("reservedSystemCPUs");
    if let Some(set) = &listed {
        let online = trial.machine.cpus.as_deref().and_then(go::cpu_set);
        let highest =
            |ranges: Vec<std::ops::RangeInclusive<u32>>| ranges.iter().map(|it| *it.end()).max();
        match go::cpu_set(&set.value) {
            None => trial.want(set, "a list of CPUs such as 0-1,4"),
            Some(cpus) if online.is_some() && highest(cpus.clone()) > online.and_then(highest) => {
                trial.refuse(
                    set,
                    "names a CPU that this node lacks",
                    format!("Correct {}.", set.name),
                );
            }
            Some(_) => {}
        }
        if trial.text("kubeReservedCgroup").or(trial.text("systemReservedCgroup")).is_some() {
            let fix = format!("Remove {}, or the reserved cgroups.", set.name);
            trial.refuse(set, "stands beside kubeReservedCgroup or systemReservedCgroup", fix);
        }
    }
    let has_cpu = listed.is_some() || reserved(trial, "cpu").iter().any(|set| set.value > 0.0);
    let has_memory = trial.flag("reserved-memory").is_some()
        || trial
            .settings
            .configured("reservedMemory")
            .is_some_and(|it| !it.value.items().is_empty());
    let machine = trial.machine;
    for (key, gate, default, is_met, need, saved) in [
        ("cpuManagerPolicy", "CPUManager", "none", has_cpu, "reserved CPU", &machine.cpu_policy),
        (
            "memoryManagerPolicy",
            "MemoryManager",
            "None",
            has_memory,
            "reservedMemory",
            &machine.memory_policy,
        ),
    ] {
        let set = trial.get(key);
        let policy = set.as_ref().map_or(default, |set| &set.value);
        if trial.is_off(gate) || trial.managed && set.is_none() {
            continue;
        }
        if let Some(set) = set.as_ref().filter(|_| policy.eq_ignore_ascii_case("static") && !is_met)
        {
            let fix = format!("Set {need}, or remove {}.", set.name);
            trial.refuse(set, &format!("is {policy}, which needs {need}"), fix);
        } else if let Some(saved) = saved.as_ref().filter(|saved| saved.value != policy) {
            let cause =
                format!("{key} is {policy}, but {} was saved under {}", saved.origin, saved.value);
            let fix = format!(
                "Drain the node and delete {}, or go back to {}.",
                saved.origin, saved.value
            );
            let (name, at) = set.as_ref().map_or((key, &saved.origin), |it| (&it.name, &it.origin));
            trial.fail(name, at, &cause, fix);
        }
    }
}

fn sysctls(trial: &mut Trial) {
    let Some(set) = trial.list("allowedUnsafeSysctls") else { return };
    let is_namespaced = |name: &&String| {
        let name = name.replace('/', ".");
        name == "kernel.sem" || NAMESPACED_SYSCTLS.iter().any(|prefix| name.starts_with(prefix))
    };
    if let Some(name) = set.value.iter().find(|name| !is_namespaced(name)) {
        let cause = format!("holds {name:?}, which no pod can have to itself");
        trial.refuse(&set, &cause, format!("Remove it from {}, and set it on the host.", set.name));
    }
}

fn cgroup_version(trial: &mut Trial) {
    let Some(mount): Option<&Origin> = trial.machine.cgroup_v1.as_ref() else { return };
    let fix = "Boot with systemd.unified_cgroup_hierarchy=1, or set failCgroupV1: false.";
    match trial.get("failCgroupV1") {
        Some(set) if set.value == "true" => {
            trial.refuse(&set, "is true on a host with cgroup v1", fix)
        }
        None if trial.since(35) => {
            let cause = "this host has cgroup v1, and failCgroupV1 is true by default from 1.35";
            trial.fail("failCgroupV1", mount, cause, fix);
        }
        _ => {}
    }
    if let Some(set) =
        trial.is("memorySwap.swapBehavior", "LimitedSwap").filter(|_| trial.since(30))
    {
        trial.refuse(
            &set,
            "is LimitedSwap, which needs cgroup v2",
            format!("Remove {}.", set.name),
        );
    }
}
