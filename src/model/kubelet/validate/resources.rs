//! How the kubelet shares out the machine: eviction, reservations, cgroups, CPUs and sysctls.

use super::{
    managers,
    validator::{Effective, Validator},
};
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

pub fn validate(validator: &mut Validator) {
    // Older kubelets had other signals and resources.
    if !validator.before(17) {
        eviction(validator);
        reservations(validator);
        enforcement(validator);
        let reserves_cpu = reserved(validator, "cpu").iter().any(|it| it.value > 0.0);
        managers::validate(validator, reserves_cpu);
        sysctls(validator);
        cgroup_version(validator);
    }
}

fn percentage(text: &str) -> Option<f64> {
    text.strip_suffix('%')?.parse().ok()
}

/// `ParseThresholdConfig` in `pkg/kubelet/eviction/helpers.go`.
fn eviction(validator: &mut Validator) {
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
        for (signal, setting) in validator.map(key) {
            let is_recent = matches!(&*signal, "containerfs.available" | "containerfs.inodesFree");
            if !(SIGNALS.contains(&&*signal) || is_recent && !validator.before(26)) {
                let fix = format!("Use one of {}.", SIGNALS.join(", "));
                validator.reject(&setting, "is no eviction signal", fix);
            } else if !fits(&setting.value) {
                validator.must_be(&setting, wanted);
            }
        }
    }
    let periods = validator.map("evictionSoftGracePeriod");
    for (signal, setting) in validator.map("evictionSoft") {
        if !periods.contains_key(&signal) && !matches!(&*setting.value, "0%" | "100%") {
            let fix = format!("Give {signal} a period in evictionSoftGracePeriod.");
            validator.reject(&setting, "has no grace period", fix);
        }
    }
}

/// What is set aside of a resource, by each setting.
fn reserved(validator: &Validator, resource: &str) -> Vec<Effective<f64>> {
    let settings =
        ["kubeReserved", "systemReserved"].map(|key| validator.map(key).remove(resource));
    settings
        .into_iter()
        .flatten()
        .filter_map(|setting| Some(setting.with(go::quantity(&setting.value)?)))
        .collect()
}

/// `parseResourceList` in `cmd/kubelet/app/server.go`, and the container manager's
/// `validateNodeAllocatable`.
fn reservations(validator: &mut Validator) {
    for (resource, setting) in
        ["kubeReserved", "systemReserved"].map(|key| validator.map(key)).into_iter().flatten()
    {
        if !RESERVABLE.contains(&&*resource) {
            let fix = format!("Use one of {}.", RESERVABLE.join(", "));
            validator.reject(&setting, "is no resource that can be reserved", fix);
        } else if go::quantity(&setting.value).is_none_or(|amount| amount < 0.0) {
            validator.must_be(&setting, "a quantity such as 100m or 512Mi");
        }
    }
    for (resource, setting) in validator.map("qosReserved") {
        if resource != "memory" {
            validator.reject(&setting, "cannot be reserved", "Reserve only memory there.");
        } else if !percentage(&setting.value).is_some_and(|it| (0.0..=100.0).contains(&it)) {
            validator.must_be(&setting, "a share such as 50%");
        }
    }
    let mut memory = reserved(validator, "memory");
    let threshold = validator.map("evictionHard").remove("memory.available");
    memory.extend(threshold.and_then(|setting| Some(setting.with(go::quantity(&setting.value)?))));
    // A list of reserved CPUs replaces the amounts.
    let cpus = if validator.text("reservedSystemCPUs").is_some() {
        vec![]
    } else {
        reserved(validator, "cpu")
    };
    let cores = validator.machine.cpus.as_deref().and_then(go::cpu_set);
    let cores =
        cores.map(|ranges| ranges.iter().map(|it| u64::from(it.end() - it.start()) + 1).sum());
    for (what, settings, capacity) in
        [("memory", memory, validator.machine.memory), ("CPU", cpus, cores)]
    {
        let total: f64 = settings.iter().map(|setting| setting.value).sum();
        let largest = settings.iter().max_by(|a, b| a.value.total_cmp(&b.value));
        if let Some(setting) = largest
            && capacity.is_some_and(|it: u64| total > it as f64)
        {
            let cause = format!("brings the reserved {what} above what this node has");
            validator.reject(setting, &cause, format!("Lower {}.", setting.name));
        }
    }
}

/// `ValidateKubeletConfiguration`, on `EnforceNodeAllocatable`.
fn enforcement(validator: &mut Validator) {
    let unmanaged = validator.is("cgroupsPerQOS", "false");
    // From 1.32, merging drop-ins loses the main file's empty list, and the default comes back.
    let merges =
        validator.since(32) && validator.flag("config-dir").is_some_and(|it| !it.value.is_empty());
    let is_lost = |setting: &Effective<Vec<String>>| {
        merges
            && setting.value.is_empty()
            && !setting.name.starts_with('-')
            && !validator.is_drop_in(&setting.origin)
    };
    let levels = validator.list("enforceNodeAllocatable").filter(|setting| !is_lost(setting));
    let is_enforced = |level: &String| level != "none" || validator.before(31);
    if let Some(setting) = unmanaged
        && !validator.managed
        && levels.as_ref().is_none_or(|levels| levels.value.iter().any(is_enforced))
    {
        let fix =
            format!("Pass --enforce-node-allocatable= with no value, or remove {}.", setting.name);
        validator.reject(&setting, "is false, while enforceNodeAllocatable is not empty", fix);
    }
    let Some(levels) = levels else { return };
    for level in &levels.value {
        let plain = if validator.before(32) { None } else { level.strip_suffix("-compressible") };
        let cause = match plain.unwrap_or(level) {
            "none" if levels.value.len() > 1 => "holds more than none".into(),
            "none" | "pods" => continue,
            "system-reserved" if validator.text("systemReservedCgroup").is_none() => {
                format!("holds {level}, which needs systemReservedCgroup")
            }
            "kube-reserved" if validator.text("kubeReservedCgroup").is_none() => {
                format!("holds {level}, which needs kubeReservedCgroup")
            }
            "system-reserved" | "kube-reserved" => continue,
            _ => format!("holds the unknown level {level:?}"),
        };
        validator.reject(&levels, &cause, format!("Remove {level} from {}.", levels.name));
    }
}

/// `NewAllowlist` in `pkg/kubelet/sysctl/allowlist.go`.
fn sysctls(validator: &mut Validator) {
    let Some(setting) = validator.list("allowedUnsafeSysctls") else { return };
    let is_namespaced = |name: &&String| {
        let name = name.replace('/', ".");
        let is_recent = name == "kernel.domainname" || name.starts_with("user.");
        name == "kernel.sem"
            || NAMESPACED_SYSCTLS.iter().any(|prefix| name.starts_with(prefix))
            || is_recent && !validator.before(37)
    };
    if let Some(name) = setting.value.iter().find(|name| !is_namespaced(name)) {
        let cause = format!("holds {name:?}, which no pod can have to itself");
        validator.reject(
            &setting,
            &cause,
            format!("Remove it from {}, and set it on the host.", setting.name),
        );
    }
}

/// `validateKubeletOSConfiguration`, which `ValidateKubeletConfiguration` calls.
fn cgroup_version(validator: &mut Validator) {
    let Some(mount): Option<&Origin> = validator.machine.cgroup_v1.as_ref() else { return };
    let fix = "Boot with systemd.unified_cgroup_hierarchy=1, or set failCgroupV1: false.";
    match validator.get("failCgroupV1") {
        Some(setting) if setting.value == "true" => {
            validator.reject(&setting, "is true on a host with cgroup v1", fix)
        }
        None if validator.since(35) => {
            let cause = "this host has cgroup v1, and failCgroupV1 is true by default from 1.35";
            validator.fail("failCgroupV1", mount, cause, fix);
        }
        _ => {}
    }
    if let Some(setting) = validator.is("memorySwap.swapBehavior", "LimitedSwap")
        && validator.since(30)
    {
        validator.reject(
            &setting,
            "is LimitedSwap, which needs cgroup v2",
            format!("Remove {}.", setting.name),
        );
    }
}
