use std::{collections::BTreeMap, net::IpAddr};

use super::cloud_provider::node_provider;
use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    inventory::{
        Inventory,
        model::Host,
        names::{OVERRIDE, key, node_name},
        tally::{Ruling, Tally, fail, unknown, warn},
        value::{is_opaque, shown, shown_host},
    },
    model::names::node_name_fault,
};

pub const CHECK: Check<Inventory> = Check {
    id: "inventory.hostname",
    title: "Each node will get a valid name of its own",
    explain: "\
## What it looks at
The name that the inventory gives each node: `openshift_hostname` up to 3.9, and
`openshift_kubelet_name_override` from 3.10. Lower-cased, it must be an RFC 1123 name of at most
63 characters, not `localhost`, and no other node's. On Azure and OpenStack it must be the
instance's name, which a dynamic inventory shows. With `--resolve`, each name must resolve from
this machine, and to `openshift_ip` where that is set.

A node with neither variable is named by its own hostname, which an inventory does not show. Its
name in the inventory stands in for that, unless `ansible_host` makes it a mere alias.

## Why it matters
The API server refuses an invalid name, and two hosts with one name share one Node. The Azure and
OpenStack providers name the node after the instance: where the configured name differs or does
not resolve, the SDN does not start, and the node with it.

## How to fix it
Before installation, give the instance a lower-case DNS name that resolves, and use that name in
the inventory. Never change the name of a node that has joined: drain it, delete it, and add it
again under the new name.",
    scope: Scope::Cluster,
    needs: &[],
    run,
};

const RENAME: &str = "Before installing, give the host a lower-case DNS name of at most 63 \
    characters that no other node has. A node that has joined must be removed and added again.";

fn run(inventory: &Inventory, _: &Config) -> Outcome {
    super::needs_nodes(inventory)?;
    let mut tally = Tally::new(inventory);
    let rules: [fn(&Inventory, &Host) -> Ruling; 3] = [valid, override_allowed, resolves];
    for rule in rules {
        tally.each(inventory.nodes(), |host| rule(inventory, host));
    }
    tally.each(&inventory.hosts, public_name);
    duplicates(inventory, &mut tally);
    let unnamed = inventory.nodes().filter(|host| !host.has(key(inventory))).count();
    if unnamed > 0 {
        tally.add(Finding::note(format!(
            "{unnamed} of the nodes will go by their own hostname; run `nodevet --check` there"
        )));
    }
    tally.finish()
}

fn valid(inventory: &Inventory, host: &Host) -> Ruling {
    let key = key(inventory);
    if host.name.contains('=') {
        let fix = "Move the line to a :vars section, or put it after a host's name.";
        return Ok(Some(fail("", "a variable stands where a host's name must", fix)));
    }
    // A provider that cannot be seen is `inventory.cloud-provider`'s to report.
    let provider = node_provider(inventory, host).ok().flatten().unwrap_or_default();
    if let Some(fault) = against_cloud(inventory, host, &provider)? {
        return Ok(Some(fault));
    }
    let Some(name) = node_name(inventory, host)? else { return Ok(None) };
    let is_local = name == "localhost" || name.starts_with("localhost.");
    let fault = node_name_fault(&name)
        .or((name.len() > 63).then(|| "is longer than 63 characters".into()))
        .or(is_local.then(|| "is every host's name for itself".into()));
    Ok(fault.map(|why| match host.has(key) {
        true => fail(key, format!("{key} {why}"), RENAME).with(shown(&name)),
        false if provider == "openstack" => {
            fail(key, format!("the instance's name {why}, and the node goes by it"), RENAME)
        }
        false => warn(
            key,
            format!("the host's name {why}; if its hostname does too, the node cannot register"),
            RENAME,
        ),
    }))
}

/// The instance's name, where a dynamic inventory tells it.
fn instance_name<'a>(inventory: &Inventory, host: &'a Host, provider: &str) -> Option<&'a str> {
    let text = |key| host.raw(key).and_then(|value| value.as_str());
    match provider {
        "openstack" if inventory.is_provisioned_on_openstack() => Some(&host.name),
        "openstack" => host.raw("openstack")?["name"].as_str(),
        "azure" if text("id")?.starts_with("/subscriptions/") => text("name"),
        _ => None,
    }
}

fn against_cloud(inventory: &Inventory, host: &Host, provider: &str) -> Ruling {
    let cloud = match provider {
        "azure" => "Azure",
        "openstack" => "OpenStack",
        _ => return Ok(None),
    };
    let key = key(inventory);
    let instance = instance_name(inventory, host, provider);
    let fix = format!("Before installing, set {key} to the instance's name, in lower case.");
    // Unlike Azure's, this provider does not lower-case it.
    if provider == "openstack"
        && let Some(instance) = instance
        && let Some(why) = node_name_fault(instance)
    {
        let message = format!("the instance's name {why}, and the node goes by it");
        return Ok(Some(fail("", message, RENAME).with(shown_host(instance))));
    }
    let Some(name) = host.text(key)? else {
        let message = "on Azure the node must go by the VM's name, and without openshift_hostname \
                       it goes by `hostname -f`";
        let needed = provider == "azure" && !inventory.release.has_node_groups();
        return Ok(needed.then(|| warn(key, message, fix)));
    };
    let is_address = || name.parse::<IpAddr>().is_ok() || name.ends_with(".cloudapp.net");
    let differs = instance.map_or_else(is_address, |ours| !ours.eq_ignore_ascii_case(&name));
    let message = format!("{key} is not the instance's name, which {cloud} gives the node");
    let both = instance.map(|instance| format!(", not {}", shown(instance))).unwrap_or_default();
    Ok(differs.then(|| fail(key, message, fix).with(shown(&name) + &both)))
}

fn override_allowed(inventory: &Inventory, host: &Host) -> Ruling {
    if !inventory.release.has_node_groups()
        || !host.has(OVERRIDE)
        || host.text("openshift_cloudprovider_kind")?.as_deref() == Some("azure")
    {
        return Ok(None);
    }
    Ok(Some(if host.is_in("new_nodes") {
        let message =
            format!("prerequisites.yml refuses {OVERRIDE} on a new node, except on Azure");
        fail(
            OVERRIDE,
            message,
            "Remove it, and give the host the hostname that the node is to have.",
        )
    } else {
        let message = format!("{OVERRIDE} serves only an upgrade: prerequisites.yml refuses it");
        warn(OVERRIDE, message, "Keep it on a node that has joined. Remove it from any other.")
    }))
}

fn public_name(host: &Host) -> Ruling {
    const KEY: &str = "openshift_public_hostname";
    // As the installer's own examples write it.
    let is_own = host.raw(KEY).is_some_and(|name| name == "{{ inventory_hostname }}");
    let length = if is_own { host.name.len() } else { host.text(KEY)?.map_or(0, |n| n.len()) };
    let message = "openshift_public_hostname is longer than the 63 characters that are allowed";
    Ok((length > 63).then(|| fail(KEY, message, "Use a shorter name.")))
}

fn duplicates(inventory: &Inventory, tally: &mut Tally) {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for host in inventory.nodes() {
        if let Ok(Some(name)) = node_name(inventory, host) {
            by_name.entry(name).or_default().push(host);
        }
    }
    for (name, mut hosts) in by_name.into_iter().filter(|(_, hosts)| hosts.len() > 1) {
        // The finding points at the first; the likelier mistake is a name that is not one's own.
        hosts.sort_by_key(|host| host.name == name);
        let message = format!("more than one node is named {}", shown(&name));
        tally.each(hosts, |_| Ok(Some(fail(key(inventory), &message, RENAME))));
    }
}

fn resolves(inventory: &Inventory, host: &Host) -> Ruling {
    let key = key(inventory);
    let Some(name) = node_name(inventory, host)? else { return Ok(None) };
    if node_name_fault(&name).is_some() {
        return Ok(None);
    }
    let Some(answer) = inventory.answers.get(&name) else { return Ok(None) };
    let own = host.raw("openshift_ip").filter(|ip| !is_opaque(ip));
    let own = own.and_then(|ip| ip.as_str()?.parse::<IpAddr>().ok());
    let severity = if host.flag("openshift_hostname_check", true)? { fail } else { warn };
    let fault = match answer {
        None => unknown(key, "the resolver gave no answer for the node's name"),
        Some(addresses) if addresses.is_empty() => {
            let fix =
                "Add the name to DNS. If only the cluster's network knows it, run this there.";
            severity(key, "the node's name does not resolve", fix)
        }
        Some(addresses) if own.is_some_and(|ip| !addresses.contains(&ip)) => {
            let fix = "Correct the DNS record, or openshift_ip.";
            severity("openshift_ip", "the node's name does not resolve to its openshift_ip", fix)
        }
        Some(_) => return Ok(None),
    };
    Ok(Some(if name == host.name { fault } else { fault.with(shown(&name)) }))
}
