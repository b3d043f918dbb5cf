//! net.cni

use crate::{
    check::{
        Check, Finding, Outcome, Scope, Status,
        runtime::wording::{LOST_SETTINGS, worst},
    },
    config::Config,
    facts::{Facts, Topic, When, cri::Cri},
    model::{
        Gap,
        runtime::{Effect, Fault},
    },
};

pub const CHECK: Check = Check {
    id: "net.cni",
    title: "The runtime has a valid CNI config, and the plugins that it names",
    explain: "\
## What it looks at
The config that the runtime takes from its CNI directory: containerd the first by name, valid or
not, and CRI-O and Docker the first that loads. Each plugin that it names must be a whole program
where the runtime looks. For the CNI project's own plugins it also judges the settings: types,
subnets, routes, the order of the chain, and the address that the bridge has now.

A copy of a node may leave out the config and the plugins. A node that has not joined
may lack them too.

## Why it matters
With no config the node is NotReady. With a wrong one or a missing plugin it stays Ready, and each
new pod hangs in ContainerCreating. The runtime reads these files again as they change.

## How to fix it
Correct the file, or restart this node's pod of the network add-on, which writes the config and
the plugins anew. Remove what an earlier add-on has left behind.",
    scope: Scope::Start,
    needs: &[Topic::Cni, Topic::Cri],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let (cni, config) = (facts.cni.get()?, facts.runtime_config.get()?);
    let no_network = facts.cri.known().and_then(Cri::answers).and_then(|it| it.no_network.as_ref());
    let is_awaited = cni.faults.iter().all(|fault| fault.code == "cni-none")
        && (!cni.faults.is_empty() || no_network.is_some());
    if is_awaited && facts.kubelet.get()?.life.is_new() {
        return Err(Gap::skip("the network add-on has yet to start"));
    }
    let is_in_force = facts.live && (!config.changed || no_network.is_some());
    let has_lost_settings = cni.is_elsewhere && config.setup.get()?.lost_settings().is_some();
    let one = |fault: &Fault| {
        let (status, when, lead) = match fault.effect {
            Effect::NoPodsAfterBoot => {
                (Status::Fail, When::Reboot, "after a boot no pod gets a working network: ")
            }
            Effect::NoPods if is_in_force => {
                (Status::Fail, When::Now, "no new pod gets a working network: ")
            }
            Effect::NoPods => {
                (Status::Fail, When::Restart, "no new pod will get a working network: ")
            }
            _ => (Status::Warn, When::Now, ""),
        };
        let finding = Finding::new(
            "bad-config",
            status,
            when,
            format!("{lead}{}", fault.problem),
            &fault.fix,
        )
        .at(&fault.origin);
        if has_lost_settings { finding.unless(LOST_SETTINGS) } else { finding }
    };
    let mut findings = Vec::from_iter(worst(&cni.faults).map(one));
    if let Some(reason) = no_network
        && findings.is_empty()
    {
        let name = config.engine.name();
        let message = format!("{name} says that its network is not ready: {reason}");
        let fix =
            format!("{name}'s log says why. If the config has been mended since, restart {name}.");
        findings.push(Finding::fail("not-ready", When::Now, message, fix));
    }
    findings.extend(cni.gaps.iter().filter_map(|gap| Finding::of_gap(When::Now, gap.clone())));
    Ok(findings)
}
