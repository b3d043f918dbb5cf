//! runtime.config

use super::{
    cgroups,
    wording::{bites, finding, worst},
};
use crate::{
    check::{Cause, Check, Finding, Outcome, Scope, Status},
    config::Config,
    facts::{
        Facts, Topic, When,
        cri::{Answers, Cri},
        runtime_config::RuntimeConfig,
    },
    model::runtime::{Effect, Fault, Setup, absolute, shown},
    syntax::Located,
};

pub const CHECK: Check = Check {
    id: "runtime.config",
    title: "The runtime's config loads, with CRI on and all that it names in place",
    explain: "\
## What it looks at
containerd's flags, config and imports, as the installed release reads them; CRI-O's config and
drop-ins; Docker's `daemon.json`; and the template and `registries.yaml` of k3s and RKE2. It asks
whether the daemon starts, serves CRI where the kubelet connects, and has the shim, the OCI runtime,
the snapshotter and the sandbox image that a pod needs.

It warns of settings that are passed over without a word, and where the next start changes the
cgroup driver, root, snapshotter or sandbox image of the running runtime.

## Why it matters
A runtime reads its config once. With many mistakes containerd even starts, and its unit is active,
but it has dropped its CRI plugin, or the whole table that holds your settings.

## How to fix it
Correct the line that the finding names. `containerd config dump` and `crio config` print what the
installed release makes of the files.",
    scope: Scope::Start,
    needs: &[Topic::Cri, Topic::Cni],
    run,
};

const WRONG_ENDPOINT: &[Cause] = &[Cause {
    check: "node.runtime",
    least: Status::Fail,
    events: &[When::Now, When::Restart],
    why: "the kubelet's endpoint is wrong",
}];

fn run(facts: &Facts, _: &Config) -> Outcome {
    let config = facts.runtime_config.get()?;
    let (setup, name) =
        (config.setup.get()?, config.services.last().map_or(config.engine, |it| it.engine).name());
    let answers = facts.cri.known().and_then(Cri::answers);
    let mut faults = setup.faults.clone();
    faults.extend(endpoint(facts, config, setup));
    let image = answers.and_then(|answers| sandbox_image(facts, config, setup, answers));
    match (setup.lost_settings(), image) {
        (Some(lost), image) => faults.extend(consequence(facts, config, lost, image)),
        (None, image) => faults.extend(image),
    }
    faults.retain(|fault| fault.effect != Effect::Defaults);
    let one = |fault: &Fault| {
        let finding = finding(fault, name, bites(facts, config, fault.effect));
        if fault.code == "endpoint" { finding.unless(WRONG_ENDPOINT) } else { finding }
    };
    let mut findings = Vec::from_iter(worst(&faults).map(one));
    if findings.is_empty() && cgroups::mismatch(facts, config).is_none() {
        findings.extend(answers.into_iter().flat_map(|answers| pending(name, setup, answers)));
    }
    findings
        .extend(setup.gaps.iter().filter_map(|gap| Finding::of_gap(When::Restart, gap.clone())));
    Ok(findings)
}

fn endpoint(facts: &Facts, config: &RuntimeConfig, setup: &Setup) -> Option<Fault> {
    let (own, runtime) = (setup.socket.as_ref()?, facts.runtime.known()?);
    if config.serves_endpoint != Some(false) {
        return None;
    }
    let origin =
        if own.origin.line.is_some() { &own.origin } else { runtime.chosen_at.as_ref()? };
    Some(Fault::new("endpoint", Effect::NoCri, origin).says(
        format!(
            "it listens on {}, and the kubelet connects to {}",
            shown(&own.value),
            runtime.socket
        ),
        "Give both the same path. The runtime's takes no unix:// in front.",
    ))
}

fn sandbox_image(
    facts: &Facts,
    config: &RuntimeConfig,
    setup: &Setup,
    running: &Answers,
) -> Option<Fault> {
    let (image, registry) = (setup.sandbox_image.as_ref()?, running.unresolved_registry.as_ref()?);
    let has_network = facts.cni.known().is_some_and(|cni| !cni.files.is_empty());
    let is_new = running.sandbox_image.as_ref().is_some_and(|old| *old != image.value);
    // A node that has no use for the image yet may be given it later.
    if !has_network && !is_new && !config.lacks_images {
        return None;
    }
    let cannot_pull =
        format!("{} cannot be pulled, since {registry} does not resolve", image.value);
    Some(match &setup.root {
        Some(root) if config.lacks_images => Fault::new("sandbox-image", Effect::NoPods, &root.origin).says(
            format!("its root {} holds no images, and the sandbox image {cannot_pull}", shown(&root.value)),
            "Put the root back, or copy the old one there while containerd is stopped.",
        ),
        _ => Fault::new("sandbox-image", Effect::NoPods, &image.origin).says(
            format!("the node lacks its sandbox image, and {cannot_pull}"),
            "Name an image that the node has or can pull, or import it with `ctr -n k8s.io images import`.",
        ),
    })
}

/// Settings that are lost are the cause of whatever the defaults then break.
fn consequence(
    facts: &Facts,
    config: &RuntimeConfig,
    lost: &Fault,
    image: Option<Fault>,
) -> Option<Fault> {
    let has_lost_driver = config.setup.known().is_some_and(Setup::has_lost_driver);
    let network =
        facts.cni.known().filter(|cni| cni.is_elsewhere).and_then(|cni| cni.faults.first());
    let driver =
        cgroups::mismatch(facts, config).filter(|fault| fault.effect.is_fatal() && has_lost_driver);
    let first = driver.or(image).or(network.cloned())?;
    let problem = format!("{}; then {}", lost.problem, first.problem);
    Some(Fault { effect: first.effect, problem, ..lost.clone() })
}

fn pending(name: &str, setup: &Setup, running: &Answers) -> Vec<Finding> {
    let driver = setup
        .driver
        .as_ref()
        .map(|it| Located { value: it.value.as_str().to_owned(), origin: it.origin.clone() });
    let root = setup
        .root
        .as_ref()
        .map(|it| Located { value: absolute(&it.value), origin: it.origin.clone() });
    let settings = [
        ("cgroup driver", running.driver.map(|driver| driver.as_str().to_owned()), &driver),
        ("root", running.root.as_deref().map(absolute), &root),
        ("snapshotter", running.snapshotter.clone(), &setup.snapshotter),
        ("sandbox image", running.sandbox_image.clone(), &setup.sandbox_image),
    ];
    let differs = |(what, old, new): (&str, Option<String>, &Option<Located<String>>)| {
        let (old, Located { value, origin }) = (old?, new.as_ref()?);
        let message =
            format!("the next start of {name} changes its {what} from {old} to {}", shown(value));
        let fix =
            format!("If that is meant, drain the node and restart {name}; otherwise put it back.");
        (old != shown(value))
            .then(|| Finding::warn("pending", When::Restart, message, fix).at(origin))
    };
    settings.into_iter().filter_map(differs).collect()
}
