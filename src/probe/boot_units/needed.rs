//! The units that the node needs.

use std::collections::BTreeSet;

use super::load::Loader;
use crate::{
    facts::{Facts, boot_units::Certainty},
    model::{
        Gap,
        boot_units::{Load, step},
        path::file_name,
        runtime::Effect,
    },
    probe::{procfs, systemd::StartContext},
    root::{Root, Watch},
    syntax::unit,
};

/// Parts of a cluster that some nodes run as services.
const PARTS: [&str; 7] = [
    "kube-proxy",
    "kube-router",
    "flanneld",
    "calico-node",
    "cilium-agent",
    "etcd",
    "kube-apiserver",
];
/// In the names of pods that serve Services.
const PROXIES: [&str; 5] = ["kube-proxy", "kube-router", "cilium", "calico", "antrea"];
const SYSTEM: [(&str, Role, Certainty); 9] = [
    ("systemd-udevd.service", Role::System, Certainty::Certain),
    ("systemd-udev-trigger.service", Role::System, Certainty::Likely),
    // runc and the kubelet fall back on systemd's private socket.
    ("dbus.service", Role::System, Certainty::Likely),
    ("systemd-networkd.service", Role::Ordered, Certainty::Certain),
    ("NetworkManager.service", Role::Ordered, Certainty::Certain),
    ("networking.service", Role::Ordered, Certainty::Certain),
    ("systemd-resolved.service", Role::Ordered, Certainty::Likely),
    ("systemd-modules-load.service", Role::Ordered, Certainty::Likely),
    ("systemd-sysctl.service", Role::Ordered, Certainty::Likely),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Kubelet,
    Runtime,
    /// One of `PARTS`.
    Part,
    /// It needs no enabling, so only a mask, a conflict or a cycle keeps it out.
    System,
    /// Other checks ask whether it is enabled. Here only a conflict or a cycle counts.
    Ordered,
}

pub struct Needed {
    pub name: String,
    pub role: Role,
    /// That the node does not work without it.
    pub certainty: Certainty,
    /// The check that already reports why it will not start.
    pub reported_by: Option<&'static str>,
}

/// Loads each of them.
pub fn all(start: &StartContext, known: &Facts, loader: &mut Loader) -> Result<Vec<Needed>, Gap> {
    let needed = |name: &str, role, reported_by| Needed {
        name: name.to_owned(),
        role,
        certainty: Certainty::Certain,
        reported_by,
    };
    let kubelet = known.kubelet.get()?;
    let is_broken = kubelet.flaws.iter().any(|flaw| flaw.value.is_fatal())
        || kubelet.enabled.known() == Some(&false);
    let mut all = vec![needed(&kubelet.unit, Role::Kubelet, is_broken.then_some("kubelet.args"))];
    if let Some(runtime) = known.runtime.known().filter(|it| it.masked || it.blank.is_some()) {
        all.extend(runtime.unit.iter().map(|it| needed(it, Role::Runtime, Some("node.runtime"))));
    } else if let Some(config) = known.runtime_config.known() {
        // Nothing starts it while the kubelet, which may pull it in, is not enabled.
        for service in config.services.iter().filter(|it| it.starts_at_boot.known().is_some()) {
            let is_broken = service.flaws.iter().any(|flaw| flaw.value.is_fatal())
                || service.settings.faults.iter().any(|fault| fault.effect == Effect::Exits)
                || service.starts_at_boot.known() == Some(&false);
            all.push(needed(&service.unit, Role::Runtime, is_broken.then_some("runtime.service")));
        }
    }
    let running = running(start.root)?;
    for name in &running {
        if is_part(start, loader, name)? {
            all.push(needed(name, Role::Part, None));
        }
    }
    let proxy = "kube-proxy.service";
    if loader.path(proxy).is_some()
        && kubelet.joined
        && has_pod(start.root, &PROXIES)? == Some(false)
        && !all.iter().any(|it| it.role == Role::Part && it.name.contains("proxy"))
    {
        all.push(needed(proxy, Role::Part, None));
    }
    for (name, role, certainty) in SYSTEM {
        if running.contains(name) || running.contains(&loader.own_name(name)?) {
            all.push(Needed { certainty, ..needed(name, role, None) });
        }
    }
    if mounts_root_read_only(known) {
        all.push(needed("systemd-remount-fs.service", Role::System, None));
    }
    for needed in &mut all {
        needed.name = loader.load(&needed.name)?;
    }
    Ok(all)
}

/// The services that are active now.
fn running(root: &Root) -> Result<BTreeSet<String>, Gap> {
    let links = root.list("/run/systemd/units", ".service", Watch::No)?;
    let names = links.iter().filter_map(|name| name.strip_prefix("invocation:"));
    let mut names = BTreeSet::from_iter(names.map(str::to_owned));
    // systemd has kept those links since release 232.
    if names.is_empty() {
        names.extend(root.list("/sys/fs/cgroup/systemd/system.slice", ".service", Watch::No)?);
    }
    Ok(names)
}

fn is_part(start: &StartContext, loader: &mut Loader, name: &str) -> Result<bool, Gap> {
    if PARTS.contains(&name.trim_end_matches(".service")) {
        return Ok(true);
    }
    let own = loader.load(name)?;
    let unit = &loader.units[&own];
    let is_part = |program: &str| PARTS.contains(&file_name(program.trim_matches('"')));
    let Load::Lost(path) = &unit.load else {
        return Ok(step::of(unit).any(|it| it.line.key == "ExecStart" && is_part(&it.words[0])));
    };
    let text = procfs::text(start.root, path).unwrap_or_default();
    let entries = unit::parse(text.as_bytes(), start.systemd.release).entries;
    let commands = entries.iter().filter(|entry| entry.key == "ExecStart");
    Ok(commands.filter_map(|entry| entry.value.split(' ').next()).any(is_part))
}

/// Whether a pod has one of these words in its name; `None` where the pods do not show.
pub fn has_pod(root: &Root, words: &[&str]) -> Result<Option<bool>, Gap> {
    const LOGS: &str = "/var/log/pods";
    let pods = root.list(LOGS, "", Watch::No)?;
    let has = pods.iter().any(|pod| words.iter().any(|word| pod.contains(word)));
    // Until 1.14 a pod's directory was named by its UID alone.
    let are_named = pods.iter().all(|pod| pod.contains('_'));
    Ok((are_named && root.would_hold(LOGS) && root.exists(LOGS)?).then_some(has))
}

fn mounts_root_read_only(known: &Facts) -> bool {
    let words = known.boot_entry.known().and_then(|entry| entry.command_line.known());
    let mode = words.into_iter().flatten().rfind(|word| ["ro", "rw"].contains(&&*word.value));
    mode.is_some_and(|word| word.value == "ro")
}
