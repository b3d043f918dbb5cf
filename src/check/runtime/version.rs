//! runtime.version

use crate::{
    check::{Check, Finding, Outcome, Scope, Status},
    config::Config,
    facts::{Facts, Topic, When, cri::Cri},
    model::{
        Gap, Version,
        runtime::{Engine, version},
    },
};

pub const CHECK: Check = Check {
    id: "runtime.version",
    title: "The runtime's release suits the kubelet, and that of the upgrade",
    explain: "\
## What it looks at
The release of the installed runtime, from its binary or its package, or else the running one's
answer. A kubelet before 1.23 speaks only CRI v1alpha2, which containerd 2 and CRI-O 1.26 dropped.
From 1.26 it speaks only v1, which came with containerd 1.6, CRI-O 1.20 and cri-dockerd 0.3. From
1.24 it cannot use Docker without cri-dockerd. CRI-O's minor version should be the kubelet's.

## Why it matters
The kubelet exits at its start if the two share no version of CRI. Package managers upgrade one
without the other.

## How to fix it
Upgrade the runtime before the kubelet.",
    scope: Scope::Start,
    needs: &[Topic::Cri],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let (config, kubelet) = (facts.runtime_config.get()?, facts.kubelet.get()?);
    if config.services.is_empty() {
        return Err(Gap::skip("the runtime comes with the kubelet's launcher"));
    }
    if config.engine == Engine::Docker {
        let message = "from 1.24 the kubelet cannot use Docker by itself";
        let finding = Finding::fail(
            "no-dockershim",
            When::Upgrade,
            message,
            "Move to containerd or CRI-O, or install cri-dockerd.",
        );
        return Ok(Vec::from_iter(
            kubelet.upgrade_to().is_some_and(|to| to.minor >= 24).then_some(finding),
        ));
    }
    // cri-dockerd answers with Docker's.
    let running =
        facts.cri.known().and_then(Cri::answers).filter(|answers| answers.name != "docker");
    let installed = config.release.as_ref().map(|release| release.value);
    let Some(release) = installed.or(running.and_then(|answers| answers.release)) else {
        config.setup.get()?;
        let why = format!("nothing here shows the release of {}", config.engine.name());
        return Err(match facts.cri.get() {
            Err(Gap::Skip(_)) => Gap::Skip(why),
            Ok(cri) if cri.answers().is_some() => Gap::Unknown(why),
            _ => Gap::blocked("runtime.service", why),
        });
    };
    let today = judge(config.engine, release, *kubelet.version.get()?, kubelet.bites());
    let upgrade =
        kubelet.upgrade_to().and_then(|to| judge(config.engine, release, to, When::Upgrade));
    let finding = match (today, upgrade) {
        (Some(today), Some(upgrade)) if upgrade.status > today.status => Some(upgrade),
        (today, upgrade) => today.or(upgrade),
    };
    let origin = config.release.as_ref().map(|release| release.origin.clone());
    Ok(Vec::from_iter(finding.map(|finding| Finding { origin, ..finding })))
}

fn judge(engine: Engine, release: Version, kubelet: Version, when: When) -> Option<Finding> {
    let (name, minor) = (engine.name(), kubelet.minor);
    let (has_v1, lacks_alpha) = match engine {
        Engine::Containerd => (version(1, 6, 0), version(2, 0, 0)),
        Engine::Crio => (version(1, 20, 0), version(1, 26, 0)),
        Engine::Docker | Engine::CriDockerd => (version(0, 3, 0), version(u32::MAX, 0, 0)),
    };
    let (status, problem, fix) = if minor >= 26 && release < has_v1 {
        (
            Status::Fail,
            "lacks CRI v1, the only version in",
            format!("Upgrade {name} to {has_v1} or later first."),
        )
    } else if minor < 23 && release >= lacks_alpha {
        (
            Status::Fail,
            "has dropped CRI v1alpha2, the only version in",
            format!("Go back to a {name} before {lacks_alpha}."),
        )
    } else if engine == Engine::Crio
        && release.minor.abs_diff(minor) > u32::from(when == When::Upgrade)
    {
        (Status::Warn, "is not made for", format!("Install CRI-O 1.{minor}."))
    } else if engine == Engine::Containerd && release.major == 1 && minor >= 38 {
        (
            Status::Warn,
            "does not tell its cgroup driver, which is to be required by",
            "Upgrade containerd to 2.".to_owned(),
        )
    } else {
        return None;
    };
    Some(Finding::new(
        "unsuited",
        status,
        when,
        format!("{name} {release} {problem} kubelet 1.{minor}"),
        fix,
    ))
}
