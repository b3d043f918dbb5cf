//! What the kubelet holds its settings against at its start.

use crate::{
    model::{
        kubelet::{Machine, Settings, go},
        systemd::Service,
    },
    probe::{host::interfaces, procfs},
    root::Root,
    syntax::{Located, Origin, yaml},
};

/// Only cgroup v1 mounts a directory for each controller.
const V1_CONTROLLER: &str = "/sys/fs/cgroup/memory/memory.limit_in_bytes";

pub fn read(root: &Root, service: &Service, settings: &Settings) -> Machine {
    let text = |path: &str| procfs::text(root, path);
    let directory = settings.command.get("root-dir").map(|flag| flag.value);
    let policy = |name: &str| {
        // Some units delete the state before each start, as OpenShift's does.
        if service.words_before().any(|word| word.contains("_state")) {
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
        memory: procfs::memory(root),
        cpus: text("/sys/devices/system/cpu/online").map(|list| list.trim().into()),
        cgroup_v1: (root.exists(V1_CONTROLLER) == Ok(true)).then(|| Origin::file("/sys/fs/cgroup")),
        lacks_address,
        cpu_policy: policy("cpu_manager_state"),
        memory_policy: policy("memory_manager_state"),
    }
}
