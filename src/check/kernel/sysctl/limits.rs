//! Limits that leave the runtime, the kubelet or a pod no room.

use super::{REMOVE, arrives};
use crate::{
    check::{Finding, Status},
    facts::{Facts, sysctl::Sysctl},
    model::sysctl::Write,
};

const RAISE: &str = "Raise it, or remove this setting.";
const MIB: i64 = 1 << 20;
/// What the system, the runtime and the kubelet take on the smallest node.
const LEAST_MEMORY: i64 = 256 * MIB;

struct Limit {
    /// The names of one setting.
    keys: &'static [&'static str],
    /// The kernel rejects a lower value.
    least_valid: i64,
    /// No node starts a pod with this or less.
    fatal: i64,
    /// With less than this, a node runs few pods.
    ample: i64,
    of: &'static str,
}

const fn limit(
    keys: &'static [&'static str],
    [least_valid, fatal, ample]: [i64; 3],
    of: &'static str,
) -> Limit {
    Limit { keys, least_valid, fatal, ample, of }
}

#[rustfmt::skip]
const LIMITS: &[Limit] = &[
    limit(&["user/max_mnt_namespaces"], [0, 1, 100], "mount namespaces"),
    limit(&["user/max_pid_namespaces"], [0, 1, 100], "PID namespaces"),
    limit(&["user/max_net_namespaces"], [0, 0, 100], "network namespaces"),
    limit(&["user/max_ipc_namespaces"], [0, 0, 100], "IPC namespaces"),
    limit(&["user/max_uts_namespaces"], [0, 0, 100], "UTS namespaces"),
    limit(&["fs/inotify/max_user_instances", "user/max_inotify_instances"], [0, 8, 64], "inotify instances"),
    limit(&["fs/inotify/max_user_watches", "user/max_inotify_watches"], [0, 64, 2048], "inotify watches"),
    limit(&["fs/epoll/max_user_watches"], [0, 64, 4096], "epoll watches"),
    limit(&["fs/mount-max"], [1, 16, 1000], "mounts"),
    limit(&["fs/file-max"], [0, 512, 8192], "open files"),
    limit(&["kernel/pid_max"], [301, 320, 4096], "process IDs"),
    limit(&["kernel/threads-max"], [1, 128, 2048], "threads"),
    limit(&["vm/max_map_count"], [0, 64, 4096], "memory maps"),
];

pub fn findings(facts: &Facts, sysctl: &Sysctl) -> Vec<Finding> {
    let mut findings = Vec::from_iter(LIMITS.iter().filter_map(|limit| too_low(sysctl, limit)));
    findings.extend(cgroup_namespaces(facts, sysctl));
    findings.extend(open_files(facts, sysctl));
    findings.extend(reserved_memory(sysctl));
    findings.extend(strict_overcommit(sysctl));
    findings
}

fn too_low(sysctl: &Sysctl, limit: &Limit) -> Option<Finding> {
    let (value, write) =
        sysctl.writes.number(limit.keys).filter(|(it, _)| *it >= limit.least_valid)?;
    let in_use = match limit.keys[0] {
        "kernel/pid_max" | "kernel/threads-max" => sysctl.tasks,
        "fs/file-max" => sysctl.now.get("fs/file-nr").copied(),
        _ => None,
    };
    let (status, effect) = if value <= limit.fatal {
        (Status::Fail, format!("which leaves too few {} to run a pod", limit.of))
    } else if in_use.is_some_and(|in_use| in_use > value) {
        (Status::Fail, format!("and the node has more {} in use", limit.of))
    } else if value < limit.ample {
        (Status::Warn, format!("which leaves enough {} for only a few pods", limit.of))
    } else {
        return None;
    };
    Some(arrives(write, status, &effect, RAISE))
}

fn cgroup_namespaces(facts: &Facts, sysctl: &Sysctl) -> Option<Finding> {
    let (_, write) =
        sysctl.writes.number(&["user/max_cgroup_namespaces"]).filter(|(it, _)| *it == 0)?;
    let effect = "and under cgroup v2 each container needs such a namespace";
    facts
        .runtime_config
        .known()?
        .has_cgroup_v2?
        .then(|| arrives(write, Status::Fail, effect, RAISE))
}

/// systemd takes its own limit before this is lowered, so `setrlimit_closest` does not make up for it.
fn open_files(facts: &Facts, sysctl: &Sysctl) -> Option<Finding> {
    let (value, write) = sysctl.writes.number(&["fs/nr_open"]).filter(|(it, _)| *it >= 64)?;
    let services = facts.runtime_config.known().into_iter().flat_map(|config| &config.services);
    let own = services.filter_map(|service| Some((service.open_files?, service.unit.as_str())));
    let usual = sysctl.default_open_files.map(|limit| (limit, "a service without its own"));
    let (limit, who) = own.chain(usual).filter(|(limit, _)| *limit > value).max()?;
    let effect = format!(
        "below the LimitNOFILE={limit} that systemd gives {who}, so systemd cannot start it"
    );
    Some(arrives(
        write,
        Status::Fail,
        &effect,
        &format!("Make it at least {limit}, or remove this setting."),
    ))
}

fn huge_pages(sysctl: &Sysctl) -> Option<(i64, &Write)> {
    let (pages, write) = sysctl.writes.number(&["vm/nr_hugepages", "vm/nr_hugepages_mempolicy"])?;
    Some((pages.max(0).saturating_mul(sysctl.huge_page.map_or(2 * MIB, |size| size as i64)), write))
}

fn reserved_memory(sysctl: &Sysctl) -> Option<Finding> {
    let memory = sysctl.memory? as i64;
    let free = sysctl.writes.number(&["vm/min_free_kbytes"]);
    let free = free.map(|(kib, write)| (kib.max(0).saturating_mul(1024), write));
    let all = Vec::from_iter(huge_pages(sysctl).into_iter().chain(free));
    let left = all.iter().fold(memory, |left, (bytes, _)| left.saturating_sub(*bytes));
    let (_, write) = all.iter().max_by_key(|(bytes, _)| *bytes)?;
    let is_in_force = write.key.starts_with("vm/nr_huge")
        && sysctl.now.get("vm/nr_hugepages") == write.number().as_ref();
    if left >= 2 * LEAST_MEMORY || left >= memory / 2 || is_in_force {
        return None;
    }
    let status = if left < LEAST_MEMORY { Status::Fail } else { Status::Warn };
    let effect = format!(
        "which leaves {} MiB of the node's {} MiB for programs",
        left.max(0) / MIB,
        memory / MIB
    );
    Some(arrives(write, status, &effect, "Lower it, or remove this setting."))
}

/// The kubelet sets the mode to 1, if it gets that far.
fn strict_overcommit(sysctl: &Sysctl) -> Option<Finding> {
    let (_, write) = sysctl.writes.number(&["vm/overcommit_memory"]).filter(|(it, _)| *it == 2)?;
    let memory = (sysctl.memory? as i64).saturating_sub(huge_pages(sysctl).map_or(0, |it| it.0));
    let share = match sysctl.writes.number(&["vm/overcommit_ratio", "vm/overcommit_kbytes"]) {
        Some((kib, write)) if write.key.ends_with("kbytes") => kib.saturating_mul(1024),
        ratio => (memory / 100).saturating_mul(ratio.map_or(50, |(ratio, _)| ratio)),
    };
    let limit = share.max(0).saturating_add(sysctl.swap as i64);
    let status = if limit < LEAST_MEMORY { Status::Fail } else { Status::Warn };
    let effect =
        format!("so all programs together get {} MiB until the kubelet has started", limit / MIB);
    (limit < 2 * LEAST_MEMORY).then(|| arrives(write, status, &effect, REMOVE))
}
