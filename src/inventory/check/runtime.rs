use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    inventory::{
        Inventory,
        model::Host,
        node_groups::{NAME, NodeGroups, see_node_group},
        tally::{Ruling, Tally, fail, warn},
        value::shown,
    },
};

pub const CHECK: Check<Inventory> = Check {
    id: "inventory.runtime",
    title: "Each node gets the container runtime that its kubelet will use",
    explain: "\
## What it looks at
What is installed on each node, by `openshift_use_crio` and `openshift_use_crio_only`. From 3.10,
also what its kubelet will use: CRI-O if the node group sets `container-runtime` to `remote`, as
the installer's `-crio` groups do, and Docker otherwise.

## Why it matters
The variables choose the packages and the group chooses the kubelet's runtime, and the installer
never compares them. A kubelet whose runtime is not installed does not start. With both installed
and a Docker group, the node works, but not on CRI-O.

## How to fix it
Put CRI-O hosts in a `-crio` group, such as `node-config-compute-crio`, and set
`openshift_use_crio=true` for them. `openshift_use_crio_only=true` also leaves Docker out, which
builds need: keep it on some nodes, and send the builds there.",
    scope: Scope::Cluster,
    needs: &[],
    run,
};

const CRIO: &str = "openshift_use_crio";
const ONLY: &str = "openshift_use_crio_only";

fn run(inventory: &Inventory, _: &Config) -> Outcome {
    super::needs_nodes(inventory)?;
    let groups = inventory.release.has_node_groups().then(|| NodeGroups::of(inventory));
    let mut tally = Tally::new(inventory);
    tally.each(inventory.nodes(), |host| installed(host, groups.as_ref()));
    if inventory.nodes().all(|host| matches!(host.flag(ONLY, false), Ok(true))) {
        tally.add(Finding::note("no node gets Docker, which OpenShift 3's builds need"));
    }
    let findings = tally.finish()?;
    let ungrouped = |groups| inventory.nodes().any(|host| lacks_group(host, groups));
    if groups.as_ref().is_some_and(ungrouped) && !findings.iter().any(|f| f.status.is_alarm()) {
        return Err(see_node_group());
    }
    Ok(findings)
}

fn lacks_group(host: &Host, groups: &NodeGroups) -> bool {
    matches!(groups.of_host(host), Ok(None))
}

fn installed(host: &Host, groups: Option<&NodeGroups>) -> Ruling {
    let (crio, only) = (host.flag(CRIO, false)?, host.flag(ONLY, false)?);
    if only && !crio {
        let message = format!("{ONLY} leaves Docker out, and without {CRIO} no CRI-O is installed");
        return Ok(Some(fail(ONLY, message, format!("Set {CRIO}=true too, or remove {ONLY}."))));
    }
    let Some((name, group)) = groups.map_or(Ok(None), |groups| groups.of_host(host))? else {
        return Ok(None);
    };
    let name = shown(name);
    let to_crio = || {
        let twin = format!("{name}-crio");
        let has_twin = groups.is_some_and(|all| all.groups.contains_key(&twin));
        let group = if has_twin { &twin } else { "a group with the edits for CRI-O" };
        format!("Use {group}. On OpenStack, set that in group_vars/all.yml.")
    };
    Ok(match (group.uses_crio()?, crio) {
        (true, false) => {
            let message = format!("the node group {name} uses CRI-O, and {CRIO} is not true");
            Some(fail(NAME, message, format!("Set {CRIO}=true, or use a Docker group.")))
        }
        (false, true) if only => {
            let message = format!("the node group {name} uses Docker, which {ONLY} leaves out");
            Some(fail(NAME, message, to_crio()))
        }
        (false, true) => {
            let message = format!("{CRIO} installs CRI-O, and the node group {name} uses Docker");
            Some(warn(NAME, message, to_crio()))
        }
        _ => None,
    })
}
