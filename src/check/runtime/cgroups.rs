//! runtime.cgroups

use super::wording::{LOST_SETTINGS, bites, finding};
use crate::{
    check::{Check, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic, When, cri::Cri, kubelet::Kubelet, runtime_config::RuntimeConfig},
    model::{
        Gap,
        runtime::{Driver, Effect, Engine, Fault, Setup, version},
    },
};

pub const CHECK: Check = Check {
    id: "runtime.cgroups",
    title: "The runtime, the kubelet and the host agree on the cgroup driver and version",
    explain: "\
## What it looks at
The cgroup driver of the runtime's next start, against the kubelet's `cgroupDriver`. From 1.31 the
kubelet takes the driver from a runtime that tells it: containerd 2, CRI-O 1.28 and cri-dockerd
0.3.17 do, and containerd 1 does not. It also holds the runtime's shim and settings against the
host's version of cgroups.

## Why it matters
With systemd in the runtime and cgroupfs in the kubelet, no pod starts. The other way round, pods
start, and on cgroup v2 are killed again and again as systemd tidies up. containerd's default is
cgroupfs in every release, and kubeadm's is systemd.

## How to fix it
Use systemd on both sides: `SystemdCgroup = true` under the options of containerd's default runtime,
and `cgroupDriver: systemd` for the kubelet. Drain the node before you change either.",
    scope: Scope::Start,
    needs: &[Topic::Cri],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let (config, kubelet) = (facts.runtime_config.get()?, facts.kubelet.get()?);
    if config.services.is_empty() {
        return Err(Gap::skip("the kubelet's launcher chooses the driver for both"));
    }
    let setup = config.setup.get()?;
    if setup.worst().is_some_and(|fault| fault.effect <= Effect::NoCri) {
        return Err(Gap::blocked("runtime.config", "the runtime's config does not load"));
    }
    if let Some(fault) = host(config, setup) {
        return Ok(vec![finding(&fault, config.engine.name(), bites(facts, config, fault.effect))]);
    }
    setup
        .driver
        .as_ref()
        .ok_or_else(|| Gap::skip("nothing here shows the runtime's cgroup driver"))?;
    kubelet.setting("cgroup-driver", "cgroupDriver")?;
    let Some(fault) = mismatch(facts, config) else { return Ok(Vec::new()) };
    let runs_so = kubelet.process().is_none_or(|it| it.changed.is_empty())
        && kubelet.flag_bites("cgroup-driver") == When::Now;
    let when = if runs_so { bites(facts, config, fault.effect) } else { When::Restart };
    let finding = finding(&fault, config.engine.name(), when);
    Ok(vec![if setup.has_lost_driver() { finding.unless(LOST_SETTINGS) } else { finding }])
}

fn host(config: &RuntimeConfig, setup: &Setup) -> Option<Fault> {
    Some(match config.has_cgroup_v2? {
        true => Fault::new("cgroup-version", Effect::NoPods, setup.cgroup_v1_shim.as_ref()?).says(
            "this shim knows only cgroup v1, and the host has v2",
            "Use runtime_type = \"io.containerd.runc.v2\".",
        ),
        false => Fault::new("cgroup-version", Effect::NoCri, setup.needs_cgroup_v2.as_ref()?)
            .says("`cgroup_writable` needs cgroup v2, and the host has v1", "Remove it."),
    })
}

/// Where the next starts of the two use different drivers. Reads `Cri`.
pub fn mismatch(facts: &Facts, config: &RuntimeConfig) -> Option<Fault> {
    let (kubelet, own) = (facts.kubelet.known()?, config.setup.known()?.driver.as_ref()?);
    let set = kubelet.setting("cgroup-driver", "cgroupDriver").ok()?;
    let theirs = set.as_ref().and_then(|set| Driver::named(&set.value)).unwrap_or(Driver::Cgroupfs);
    if own.value == theirs || asks_runtime(kubelet) && tells_driver(facts, config) {
        return None;
    }
    // A vendor's build may have another default.
    if set.is_none() && kubelet.vendor_build {
        return None;
    }
    let problem = format!(
        "its cgroup driver is {}, and the kubelet's is {}",
        own.value.as_str(),
        theirs.as_str()
    );
    if own.value == Driver::Systemd {
        let origin = set.as_ref().map_or(&own.origin, |set| &set.origin);
        let fix = "Set cgroupDriver: systemd for the kubelet, and remove any --cgroup-driver flag.";
        return Some(Fault::new("cgroup-driver", Effect::NoPods, origin).says(problem, fix));
    }
    let fix = match config.engine {
        Engine::Containerd => {
            "Set SystemdCgroup = true under the `options` of its default runtime."
        }
        Engine::Crio => "Set cgroup_manager = \"systemd\".",
        Engine::Docker | Engine::CriDockerd => {
            "Add native.cgroupdriver=systemd to Docker's exec-opts."
        }
    };
    // Under cgroup v1, containerd's pods live on in cgroups that the kubelet does not manage.
    let is_borne = config.engine == Engine::Containerd && config.has_cgroup_v2 == Some(false);
    let effect = if is_borne { Effect::Risk } else { Effect::NoPods };
    Some(Fault::new("cgroup-driver", effect, &own.origin).says(problem, fix))
}

/// Follows `getCgroupDriverFromCRI` in `cmd/kubelet/app/server.go`.
fn asks_runtime(kubelet: &Kubelet) -> bool {
    let gate = kubelet.next.known().and_then(|next| next.gate("KubeletCgroupDriverFromCRI"));
    gate.map_or_else(|| kubelet.version.known().is_none_or(|it| it.minor >= 31), |gate| gate.value)
}

/// A runtime whose release is not shown has the benefit of the doubt.
fn tells_driver(facts: &Facts, config: &RuntimeConfig) -> bool {
    let since = match config.engine {
        Engine::Containerd => version(2, 0, 0),
        Engine::Crio => version(1, 28, 0),
        Engine::CriDockerd => version(0, 3, 17),
        Engine::Docker => return false,
    };
    let running = || facts.cri.known().and_then(Cri::answers).is_none_or(|it| it.tells_driver);
    config.release.as_ref().map_or_else(running, |release| release.value >= since)
}
