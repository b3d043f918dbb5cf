//! What the kubelet holds its settings against at its start.

use super::service::Service;
use crate::{
    facts::{
        Located, Origin,
        kubelet::{Machine, Settings, settings::go},
    },
    probe::{Format, Root, host::interfaces},
    syntax::yaml,
};

/// Only cgroup v1 mounts a directory for each controller.
const V1_CONTROLLER: &str = "/sys/fs/cgroup/memory/memory.limit_in_bytes";

/// In bytes.
pub fn memory(root: &Root) -> Option<u64> {
    let file = root.read("/proc/meminfo", Format::Unwatched).ok()?;
    let text = file.text();
    let kib = text.strip_prefix("MemTotal:")?.split_whitespace().next()?;
    kib.parse::<u64>().ok()?.checked_mul(1024)
}

pub fn read(root: &Root, service: &Service, settings: &Settings) -> Machine {
    let text = |path: &str| Some(root.read(path, Format::Unwatched).ok()?.text().into_owned());
    let directory = settings.command.get("root-dir").map(|flag| flag.value);
    let policy = |name: &str| {
        // Some units delete the state before each start, as OpenShift's does.
        let mut steps = service.before.iter().flat_map(|step| &step.words);
        if steps.any(|word| word.value.contains("_state")) {
            return None;
        }
        let path = format!("{}/{name}", directory.as_deref().unwrap_or("/var/lib/kubelet"));
        let state = yaml::parse(text(&path)?.as_bytes()).ok()?;
        let policy = state.get("policyName")?.as_str()?;
        let is_policy = ["none", "static"].contains(&policy.to_lowercase().as_str());
        is_policy.then(|| Located { value: policy.into(), origin: Origin::file(path) })
    };
    let address = settings.value("address", "address").and_then(|set| go::ip(&set.value));
    let lacks_address = address.filter(|address| {
        !address.is_unspecified()
            && !address.is_loopback()
            && interfaces::read(root).0.is_ok_and(|all| !all.contains(address))
            && text("/proc/sys/net/ipv4/ip_nonlocal_bind").is_none_or(|on| on.trim() == "0")
    });
    Machine {
        memory: memory(root),
        cpus: text("/sys/devices/system/cpu/online").map(|list| list.trim().into()),
        cgroup_v1: (root.exists(V1_CONTROLLER) == Ok(true)).then(|| Origin::file("/sys/fs/cgroup")),
        lacks_address,
        cpu_policy: policy("cpu_manager_state"),
        memory_policy: policy("memory_manager_state"),
    }
}
