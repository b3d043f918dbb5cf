//! kubelet.skew

use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic, When, kubelet::Kubelet},
    model::{Gap, Version, static_pod::Program},
    platform::Platform,
    syntax::Origin,
};

pub const CHECK: Check = Check {
    id: "kubelet.skew",
    title: "The kubelet, and that of the upgrade, is within the skew that its API server allows",
    explain: "\
## What it looks at
The kubelet's version against that of its API server, from the server's answer
or this host's manifest. A kubelet may not be newer, and at most three minor
versions older (two before 1.25). With `--upgrade-to`: the target against the
server, a downgrade, and a step that is longer than the platform supports.

## Why it matters
A newer kubelet asks for APIs that the server lacks, and may never become Ready.
An unattended package upgrade installs one, and nothing shows until it restarts.

## How to fix it
Upgrade the control plane first, then the nodes, one minor version at a time.
Hold the kubelet's package, so that only a planned upgrade changes it.",
    scope: Scope::Start,
    needs: &[Topic::Api, Topic::StaticPods],
    run,
};

struct Server {
    version: Version,
    /// Its manifest, where it runs on this host.
    manifest: Option<Origin>,
}

fn run(facts: &Facts, _: &Config) -> Outcome {
    let (kubelet, server) = (facts.kubelet.get()?, server(facts));
    let installed = kubelet.version.known().copied();
    let today = installed.zip(server.as_ref()).and_then(|(own, it)| today(kubelet, own, it));
    let target = kubelet.upgrade_to().filter(|target| target.major == 1);
    let platform = facts.platform()?;
    let upgrade = target.and_then(|target| {
        let step = installed.and_then(|own| step(own, target, platform));
        step.or_else(|| passes(target, server.as_ref().filter(|_| today.is_none())?))
    });
    let findings = Vec::from_iter(today.into_iter().chain(upgrade));
    match (findings.is_empty(), server, installed) {
        (true, None, _) => Err(Gap::skip("nothing here shows the API server's version")),
        (true, _, None) => Err(Gap::skip("the kubelet's version is not known")),
        _ => Ok(findings),
    }
}

/// Of this host's server and the one that answers, the older sets the limit.
fn server(facts: &Facts) -> Option<Server> {
    let mut commands = facts.static_pods.known().into_iter().flat_map(|pods| pods.commands());
    let own = commands.find(|command| command.program == Program::ApiServer);
    let answer = facts.api.known().and_then(|api| api.contact.known()?.version.as_ref());
    let answer = answer.and_then(|text| text.parse::<Version>().ok());
    let version = own.and_then(|own| own.version).into_iter().chain(answer).min()?;
    (version.major == 1).then(|| Server { version, manifest: own.map(|own| own.origin.clone()) })
}

fn today(kubelet: &Kubelet, own: Version, server: &Server) -> Option<Finding> {
    let theirs = server.version;
    let most_behind = if own.minor < 25 { 2 } else { 3 };
    let finding = if own.minor > theirs.minor {
        let message = format!("kubelet {own} is newer than its API server, {theirs}");
        let fix =
            format!("Install kubelet 1.{} again, or upgrade the control plane.", theirs.minor);
        let running = kubelet.process().and_then(|running| running.version.known());
        if running.is_some_and(|it| it.minor == own.minor) && !kubelet.life.is_looping {
            Finding::warn("newer-than-server", When::Now, message, fix)
        } else {
            Finding::fail("newer-than-server", When::Restart, message, fix)
        }
    } else if theirs.minor - own.minor > most_behind {
        let message = format!(
            "kubelet {own} is over {most_behind} minor versions behind its API server, {theirs}"
        );
        Finding::warn("too-old", When::Now, message, "Drain the node, and upgrade its kubelet.")
    } else {
        return None;
    };
    Some(finding.at(&Origin::file(&kubelet.program)))
}

fn step(own: Version, target: Version, platform: &Platform) -> Option<Finding> {
    if target.minor < own.minor {
        let message = format!("kubelet {target} is a downgrade from {own}, which is not supported");
        let fix = "Check the version. To go back, drain the node, reset it and join it again.";
        return Some(Finding::warn("downgrade", When::Upgrade, message, fix));
    }
    let longest = platform.upgrade.longest_step.filter(|it| target.minor - own.minor > *it)?;
    let message = format!(
        "kubelet {target} skips a minor version after {own}, which {} does not support",
        platform.title
    );
    let fix = format!("Upgrade to 1.{} first.", own.minor + longest);
    Some(Finding::warn("skipped-minor", When::Upgrade, message, fix))
}

/// This host's own server is upgraded with it.
fn passes(target: Version, server: &Server) -> Option<Finding> {
    let theirs = server.version;
    let message = format!("kubelet {target} would be newer than its API server, {theirs}");
    let fix = format!("Upgrade the control plane to 1.{} first.", target.minor);
    let is_ahead = target.minor > theirs.minor + u32::from(server.manifest.is_some());
    is_ahead.then(|| Finding::warn("newer-than-server", When::Upgrade, message, fix))
}
