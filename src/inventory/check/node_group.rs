use std::collections::BTreeMap;

use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::When,
    inventory::{
        Inventory,
        locate::Owner,
        model::Host,
        node_groups::{DEFINITIONS, NAME, NodeGroups, role},
        tally::{Ruling, Tally, fail, unknown},
        value::{Opaque, is_opaque, shown, text},
    },
    model::Gap,
};

pub const CHECK: Check<Inventory> = Check {
    id: "inventory.node-group",
    title: "Each node is in the node group that is meant for it",
    explain: "\
## What it looks at
For 3.10 and 3.11: each node's `openshift_node_group_name` is one of `openshift_node_groups`, or
of the installer's defaults where that is not set. The definitions have unique names and lists of
labels, the master and infra roles among them. A host that was labelled `region=infra` is in a
group with the infra role and without the compute role.

On OpenStack: `openshift_openstack_master_group_name`, and its `infra` and `compute` twins, are set
for the group `all`, and no group sets an `openshift_node_group_name` that the dynamic inventory
overrides. Elsewhere it warns of a group such as `masters` whose `openshift_node_group_name` none
of its hosts ends up with.

## Why it matters
From 3.10 the group alone gives a node its labels and its kubelet's settings. An infra node that is
upgraded without one also becomes a compute node (Red Hat bug 1571194). The OpenStack playbooks
choose the groups before any host exists, so they ignore what is set for `OSEv3` or `masters`, and
a CRI-O host lands in a Docker group (Red Hat bug 1661232).

## How to fix it
Give each node a group, such as `openshift_node_group_name=node-config-infra`. Setting
`openshift_node_groups` replaces the defaults, so list every group that is used. Move the
`openshift_openstack_*_group_name` variables to `group_vars/all.yml`.",
    scope: Scope::Cluster,
    needs: &[],
    run,
};

const OPENSTACK_NAMES: [&str; 3] = [
    "openshift_openstack_master_group_name",
    "openshift_openstack_infra_group_name",
    "openshift_openstack_compute_group_name",
];
const MOVE: &str = "Move it to group_vars/all.yml, before provisioning.";

fn run(inventory: &Inventory, _: &Config) -> Outcome {
    if !inventory.release.has_node_groups() {
        return Err(Gap::skip("node groups came with 3.10"));
    }
    let mut tally = Tally::new(inventory);
    for key in OPENSTACK_NAMES {
        misplaced(inventory, key, &mut tally);
    }
    if let Err(skip) = super::needs_nodes(inventory) {
        return tally
            .finish()
            .and_then(|found| if found.is_empty() { Err(skip) } else { Ok(found) });
    }
    let mut all = NodeGroups::of(inventory);
    let master = &inventory.hosts[0];
    all.faults.drain(..).for_each(|fault| tally.on_cluster(master, fault));
    for name in ["master", "infra"] {
        let answers = Vec::from_iter(all.groups.values().map(|group| group.labels.has_role(name)));
        if all.broken || answers.iter().any(|answer| matches!(answer, Ok(true))) {
            continue;
        } else if all.unseen || answers.iter().any(Result::is_err) {
            tally.on_cluster(master, Opaque(DEFINITIONS.into()).into());
        } else {
            let message = format!("no group in {DEFINITIONS} has the label {}=true", role(name));
            let fix = "Define such a group: the installer wants one, though no host need use it.";
            tally.on_cluster(master, fail(DEFINITIONS, message, fix));
        }
    }
    let is_alone = inventory.nodes().count() == 1;
    tally.each(inventory.nodes(), |host| grouped(host, &all));
    if !is_alone {
        tally.each(inventory.nodes(), |host| stays_infra(host, &all));
    }
    let provisions = |key: &String| key.starts_with("openshift_openstack_");
    if inventory.is_provisioned_on_openstack()
        || inventory.group("all").is_some_and(|all| all.vars.keys().any(provisions))
    {
        tally.each(inventory.nodes(), |host| overridden(inventory, host));
    } else {
        unused(inventory, &mut tally);
    }
    tally.finish()
}

/// The stack is made by a play on localhost, which is in `all` and at most a group of its name.
fn misplaced(inventory: &Inventory, key: &str, tally: &mut Tally) {
    let ignored = |place: &str| format!("{key} is set for {place}, where provisioning ignores it");
    if !inventory.exported {
        let Some(first) = inventory.hosts.iter().find(|host| host.has(key)) else { return };
        let fault = if inventory.hosts.iter().all(|host| host.raw(key) == first.raw(key)) {
            let hint = "Save the listing with `ansible-inventory --list --export`";
            unknown(key, format!("this listing does not show which group sets {key}. {hint}"))
        } else {
            fail(key, ignored("only some hosts"), MOVE)
        };
        return tally.on_cluster(first, fault);
    }
    let setters = inventory.groups.iter().filter(|group| group.vars.contains_key(key));
    for group in setters.filter(|group| !["all", "localhost"].contains(&&*group.name)) {
        let message = ignored(&format!("the group {}", shown(&group.name)));
        let origin = inventory.places().find(Owner::Group, &group.name, key);
        tally.add(Finding { origin, ..Finding::fail("misplaced", When::Now, message, MOVE) });
    }
    let hosts = inventory.hosts.iter().filter(|h| h.name != "localhost" && h.own.contains_key(key));
    tally.each(hosts, |_| Ok(Some(fail(key, ignored("a host"), MOVE))));
}

fn was_infra(host: &Host) -> bool {
    let labels = host.structure("openshift_node_labels").ok().flatten();
    labels.is_some_and(|labels| labels["region"] == "infra")
}

fn grouped(host: &Host, all: &NodeGroups) -> Ruling {
    let Some(name) = host.text(NAME)? else {
        return Ok(Some(if was_infra(host) {
            let message = format!(
                "an infra node has no {NAME}: the installer stops, or the upgrade makes it a \
                 compute node too"
            );
            fail(NAME, message, format!("Set {NAME}=node-config-infra, or another infra group."))
        } else {
            let fix = "Set it, to node-config-master, node-config-compute or a group of your own.";
            fail(NAME, format!("a node has no {NAME}, and the installer needs one"), fix)
        }));
    };
    if all.of_host(host)?.is_some() || all.broken {
        return Ok(None);
    }
    let defined = Vec::from_iter(all.groups.keys().take(12).map(|name| shown(name))).join(", ");
    let fix =
        format!("Use one of {defined}; or add it to {DEFINITIONS}, which replaces the defaults.");
    Ok(Some(fail(NAME, format!("the node group {} is not defined", shown(&name)), fix)))
}

fn stays_infra(host: &Host, all: &NodeGroups) -> Ruling {
    let Some((name, group)) = all.of_host(host)? else { return Ok(None) };
    if !was_infra(host) {
        return Ok(None);
    }
    let how = if !group.labels.has_role("infra")? {
        "lacks the infra role"
    } else if group.labels.has_role("compute")? {
        "also has the compute role"
    } else {
        return Ok(None);
    };
    let message = format!("a region=infra host is in the node group {}, which {how}", shown(name));
    Ok(Some(fail(NAME, message, "Use a group with the infra role and no compute role.")))
}

/// The dynamic inventory gives every host its group as a host variable, which only `host_vars`
/// can beat.
fn overridden(inventory: &Inventory, host: &Host) -> Ruling {
    let setter = host.groups.iter().find_map(|group| Some((&group.name, group.vars.get(NAME)?)));
    let Some(((group, meant), own)) = setter.zip(host.own.get(NAME)) else { return Ok(None) };
    let in_host_vars =
        || inventory.origin(host, NAME).is_some_and(|o| o.path.contains("host_vars/"));
    if meant == own || in_host_vars() {
        return Ok(None);
    }
    let message = format!(
        "{NAME} is set to {} for the group {}, and the OpenStack inventory overrides that",
        shown(&text(meant)),
        shown(group)
    );
    let fix = "Set openshift_openstack_{master,infra,compute}_group_name in group_vars/all.yml, or \
               a single host's group in host_vars.";
    let origin = inventory.places().find(Owner::Group, group, NAME);
    Ok(Some(fail(NAME, message, fix).with(shown(&text(own))).at(origin)))
}

/// A group's value that each of its hosts overrides. That of all nodes is a mere default.
fn unused(inventory: &Inventory, tally: &mut Tally) {
    let mut in_use = BTreeMap::<&str, bool>::new();
    for host in inventory.nodes() {
        for group in host.groups.iter().filter(|g| !["all", "OSEv3", "nodes"].contains(&&*g.name)) {
            if let Some((meant, got)) = group.vars.get(NAME).zip(host.raw(NAME)) {
                let hidden = host.own.contains_key(NAME) && !is_opaque(meant) && !is_opaque(got);
                *in_use.entry(&group.name).or_default() |= meant == got || !hidden;
            }
        }
    }
    for (group, _) in in_use.into_iter().filter(|(_, in_use)| !in_use) {
        let message = format!(
            "{NAME} is set for the group {}, and each of its hosts overrides that",
            shown(group)
        );
        let fix = "Remove it from the group, or from the hosts that are to have the group's.";
        let origin = inventory.places().find(Owner::Group, group, NAME);
        tally.add(Finding { origin, ..Finding::warn("overridden", When::Now, message, fix) });
    }
}
