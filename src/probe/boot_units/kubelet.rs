//! What only the kubelet's start can trip over at a boot.

use std::path::Path;

use super::{
    boot::{Boot, Fate},
    waits,
};
use crate::{
    facts::{
        boot_units::{Fault, Obstacle},
        kubelet::Kubelet,
    },
    model::{
        Gap,
        boot_units::{Unit, patience},
        runtime::{Engine, shown},
    },
    probe::{procfs, systemd::drop_ins},
    root::Watch,
};

/// The seconds that a kubelet takes, at most, to find that its runtime is not there.
const LIFETIME: f64 = 1.0;

/// The kubelet exits while its runtime does not answer, so it must wait or keep trying.
pub fn race(boot: &Boot, kubelet: &Unit, runtime: &Unit) -> Option<Obstacle> {
    let jobs = &boot.transaction;
    if !jobs.has_job(&kubelet.name)
        || !jobs.has_job(&runtime.name)
        || jobs.is_after(&kubelet.name, &runtime.name)
        || jobs.is_triggered(&runtime.name)
    {
        return None;
    }
    let limit = patience::limit(kubelet)?;
    let delay = |unit: &Unit| {
        let earlier = jobs.before(&unit.name).into_iter().map(|other| waits::sleep(boot, other));
        earlier.fold(0.0, f64::max) + waits::sleep(boot, unit)
    };
    let is_lost =
        delay(runtime) - delay(kubelet) > f64::from(limit.starts) * (limit.pause + LIFETIME);
    // A few slow tries outlast a runtime that nothing holds back.
    let is_close = boot.is_whole && f64::from(limit.starts) * limit.pause < 10.0;
    let fault = Fault::Race { runtime: runtime.name.clone(), starts: limit.starts };
    (is_lost || is_close)
        .then(|| Obstacle::new(&kubelet.name, fault, limit.origin).likely_unless(is_lost))
}

/// A setting of its unit under which the kubelet exits.
pub fn confinement(boot: &Boot, unit: &Unit, kubelet: &Kubelet) -> Result<Option<Obstacle>, Gap> {
    let is_open = |path: &str| {
        let mut opened = unit.all("ReadWritePaths").flat_map(|line| line.value.split(' '));
        opened.any(|it| !it.is_empty() && Path::new(path).starts_with(it.trim_start_matches('-')))
    };
    let is_on = |key| unit.switch(key) == Some(true);
    let (key, why) = if unit.value("User").is_some_and(|user| !["root", "0"].contains(&user)) {
        ("User", "takes root away from it")
    } else if is_on("DynamicUser") {
        ("DynamicUser", "takes root away from it")
    } else if is_on("PrivateNetwork") {
        ("PrivateNetwork", "cuts it off from the API server")
    } else if is_on("ProtectControlGroups") && !is_open("/sys/fs/cgroup") {
        ("ProtectControlGroups", "keeps it from setting up cgroups")
    } else if unit.value("ProtectSystem") == Some("strict") && !is_open(&kubelet.directories.root) {
        ("ProtectSystem", "makes its directory read-only")
    } else if is_on("ProtectKernelTunables") && !is_open("/proc/sys") && !sets_panic(boot)? {
        ("ProtectKernelTunables", "keeps it from setting kernel.panic, as it must after a boot")
    } else {
        return Ok(None);
    };
    let fault = Fault::Confined { setting: format!("{key}="), why };
    Ok(Some(Obstacle::new(&unit.name, fault, unit.last(&[key]).map(|line| &line.origin))))
}

fn sets_panic(boot: &Boot) -> Result<bool, Gap> {
    let files = drop_ins::of_directory(boot.root, "sysctl.d", Watch::No)?;
    let sets = |line: &str| line.trim_start().replace('/', ".").starts_with("kernel.panic");
    Ok(files.iter().any(|file| file.text().lines().any(sets))
        || boot.commands().iter().any(|text| text.contains("kernel.panic")))
}

/// A flag that comes from a drop-in or an environment file which the boot takes away.
pub fn lost_flag(boot: &Boot, unit: &Unit, kubelet: &Kubelet) -> Result<Option<Obstacle>, Gap> {
    let mut found = Vec::new();
    let (mut kept, mut lost) = (Vec::new(), Vec::new());
    for flag in kubelet.next.known().iter().flat_map(|next| &next.command.flags) {
        let path = &flag.origin.path;
        if kept.contains(&path) {
            continue;
        } else if !lost.contains(&path) && !matches!(boot.fate(path)?, Fate::Lost(_)) {
            kept.push(path);
            continue;
        }
        lost.push(path);
        let is_vital = is_vital(boot, &flag.name, &flag.value);
        // kubelet.args warns of a drop-in under /run.
        if (is_vital || !path.starts_with("/run/systemd/"))
            && !is_given_anyway(boot, unit, &flag.name)?
        {
            let fault = Fault::LostFlag { flag: shown(&flag.name), path: shown(path) };
            let obstacle = Obstacle::new(&unit.name, fault, Some(&flag.origin));
            found.push(obstacle.likely_unless(is_vital).at_most(boot.certainty(unit)));
        }
    }
    Ok(found.into_iter().rev().max_by_key(|it| it.certainty))
}

fn is_vital(boot: &Boot, flag: &str, value: &str) -> bool {
    match flag {
        "kubeconfig" | "config" => true,
        "hostname-override" => {
            boot.systemd.hostname.as_ref().is_ok_and(|name| !name.eq_ignore_ascii_case(value))
        }
        "container-runtime-endpoint" => !value.ends_with(Engine::Containerd.socket()),
        "fail-swap-on" => {
            let at_boot = boot.known.swap.known().and_then(|swap| swap.at_boot.known());
            value == "false" && at_boot.is_some_and(|devices| !devices.is_empty())
        }
        _ => false,
    }
}

/// Whether a file of the unit that the boot keeps has the flag too.
fn is_given_anyway(boot: &Boot, unit: &Unit, flag: &str) -> Result<bool, Gap> {
    let flag = format!("--{flag}");
    let has = |text: &str| text.split([' ', '=', '"', '\'', '\n']).any(|word| word == flag);
    for path in unit.all("EnvironmentFile").map(|line| line.value.trim_start_matches('-')) {
        if matches!(boot.fate(path)?, Fate::Stays)
            && procfs::text(boot.root, path).is_some_and(|it| has(&it))
        {
            return Ok(true);
        }
    }
    Ok(unit.lines.iter().any(|line| has(&line.value)))
}
