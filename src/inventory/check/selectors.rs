use std::collections::BTreeMap;

use serde_json::Value;

use crate::{
    check::{Check, Outcome, Scope},
    config::Config,
    inventory::{
        Inventory,
        node_groups::role,
        scheduling::{Candidate, nodes},
        tally::{Fault, Tally, fail, unknown, warn},
        value::{self, OrOpaque, shown},
    },
    model::Gap,
    syntax::selector,
};

pub const CHECK: Check<Inventory> = Check {
    id: "inventory.selectors",
    title: "The router and the registry will have a node to run on",
    explain: "\
## What it looks at
The selectors of the router and the registry: `openshift_hosted_router_selector`, else
`openshift_router_selector`, else `openshift_hosted_infra_selector`, else the release's default;
the same for the registry; and each of `openshift_hosted_routers`. To each it adds the selector of
its namespace, or `osm_default_node_selector` where the namespace has none. Some schedulable node
must match the whole, by `openshift_node_labels` up to 3.9 and by its node group from 3.10.

From 3.2 the installer gives the namespace `default` an empty selector, so the default node
selector does not reach the router or the registry there. Masters are not schedulable before 3.9
unless `openshift_schedulable` says so.

## Why it matters
A pod whose selector gives a key another value than its namespace's is refused (Red Hat bug
1286375). One that no node matches is never created, or stays Pending. The cluster then has no
routes and no image registry.

## How to fix it
Mark some nodes as infra: `openshift_node_labels=\"{'region': 'infra'}\"` up to 3.9, and
`openshift_node_group_name=node-config-infra` from 3.10. Or change the selector to labels that the
nodes have. Where you run your own, set `openshift_hosted_manage_router=false` or
`openshift_hosted_manage_registry=false`.",
    scope: Scope::Cluster,
    needs: &[],
    run,
};

const DEFAULT_SELECTOR: &str = "osm_default_node_selector";
const ROUTERS: &str = "openshift_hosted_routers";

/// Where pods are to run. Components that agree in this share a finding.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Placement {
    selector: String,
    namespace: String,
}

struct Component {
    name: String,
    /// The variable that sets its selector.
    key: String,
    /// How many nodes it needs: routers bind the host's ports, so each needs its own.
    nodes: usize,
}

fn run(inventory: &Inventory, _: &Config) -> Outcome {
    super::needs_nodes(inventory)?;
    let master = &inventory.hosts[0];
    let mut tally = Tally::new(inventory);
    let mut placements = BTreeMap::<_, Vec<_>>::new();
    let mut managed = false;
    for kind in ["router", "registry"] {
        let found = components(inventory, kind).unwrap_or_else(|opaque| {
            managed = true;
            tally.on_cluster(master, opaque.into());
            Vec::new()
        });
        for (placement, component) in found {
            placements.entry(placement).or_default().push(component);
        }
    }
    if !managed && placements.is_empty() {
        return Err(Gap::skip("the installer is to deploy neither a router nor a registry"));
    }
    if inventory.release.0 == 6 && master.has("openshift_router_selector") {
        let key = "openshift_router_selector";
        let fix = "Name it openshift_hosted_router_selector.";
        tally.on_cluster(master, warn(key, format!("3.6 does not read {key}"), fix));
    }
    let nodes = nodes(inventory)?;
    for (placement, components) in &placements {
        let fault = place(inventory, placement, components, &nodes);
        if let Some(fault) = fault.unwrap_or_else(|opaque| Some(opaque.into())) {
            tally.on_cluster(master, fault);
        }
    }
    tally.finish()
}

fn components(inventory: &Inventory, kind: &str) -> OrOpaque<Vec<(Placement, Component)>> {
    let master = &inventory.hosts[0];
    if !master.flag(&format!("openshift_hosted_manage_{kind}"), true)? {
        return Ok(Vec::new());
    }
    let mut keys = vec![format!("openshift_hosted_{kind}_selector")];
    if (kind, inventory.release.0) != ("router", 6) {
        keys.push(format!("openshift_{kind}_selector"));
    }
    keys.push("openshift_hosted_infra_selector".into());
    let key = keys.into_iter().find(|key| master.has(key)).unwrap_or_default();
    let component = |name: String, key: &str, selector, namespace, replicas: Option<&Value>| {
        let replicas = replicas.and_then(|count| value::text(count).parse().ok()).unwrap_or(1);
        let nodes = if kind == "router" { replicas } else { replicas.min(1) };
        (nodes > 0).then(|| {
            (Placement { selector, namespace }, Component { name, key: key.into(), nodes })
        })
    };
    if let Some(routers) = master.structure(ROUTERS)?
        && kind == "router"
    {
        let mut found = Vec::new();
        for router in routers.as_array().into_iter().flatten() {
            let field = |name: &str, default: &str| -> OrOpaque<String> {
                let value = value::readable(ROUTERS, &value::readable(ROUTERS, router)?[name])?;
                Ok(value.as_str().unwrap_or(default).into())
            };
            let name = format!("the router {}", shown(&field("name", "router")?));
            let (selector, namespace) = (field("selector", "")?, field("namespace", "default")?);
            found.extend(component(name, ROUTERS, selector, namespace, router.get("replicas")));
        }
        return Ok(found);
    }
    let selector = match master.get(&key)? {
        Some(selector) => value::text(selector).into(),
        None if inventory.release.has_node_groups() => role("infra") + "=true",
        None => "region=infra".into(),
    };
    let replicas = master.raw(&format!("openshift_hosted_{kind}_replicas"));
    Ok(Vec::from_iter(component(format!("the {kind}"), &key, selector, "default".into(), replicas)))
}

/// What admission adds to a pod's selector in a namespace, and the variable that says so.
fn namespace_selector(inventory: &Inventory, namespace: &str) -> OrOpaque<(&'static str, String)> {
    let master = &inventory.hosts[0];
    for key in ["openshift_additional_projects", "openshift_default_projects"] {
        if let Some(projects) = master.structure(key)? {
            let selector = &value::readable(key, &projects[namespace])?["default_node_selector"];
            if let Some(selector) = value::readable(key, selector)?.as_str() {
                return Ok((key, selector.into()));
            }
        }
    }
    let cleared = match namespace {
        "default" => inventory.release.0 >= 2,
        _ => namespace == "openshift-infra" && inventory.release.0 >= 6,
    };
    if cleared && !master.has("openshift_default_projects") {
        return Ok(("", String::new()));
    }
    let default = if inventory.release.0 >= 9 { role("compute") + "=true" } else { String::new() };
    Ok((DEFAULT_SELECTOR, master.get(DEFAULT_SELECTOR)?.map_or(default, |v| value::text(v).into())))
}

fn place(
    inventory: &Inventory,
    placement: &Placement,
    components: &[Component],
    nodes: &[Candidate],
) -> OrOpaque<Option<Fault>> {
    let who = Vec::from_iter(components.iter().map(|component| &*component.name)).join(" and ");
    let key = &components[0].key;
    let (added_key, added) = namespace_selector(inventory, &placement.namespace)?;
    let malformed =
        |key| fail(key, format!("{key} is no selector"), "Write it as key=value,key=value.");
    let Some(mut wanted) = selector::parse(&placement.selector) else {
        return Ok(Some(malformed(key)));
    };
    let Some(added) = selector::parse(&added) else { return Ok(Some(malformed(added_key))) };
    for (label, theirs) in &added {
        if let Some((_, ours)) = wanted.iter().find(|(l, ours)| l == label && ours != theirs) {
            let namespace = shown(&placement.namespace);
            let message = format!(
                "{added_key} adds {label}={theirs} to pods in the namespace {namespace}, so those \
                 of {who}, with {label}={ours}, are refused"
            );
            let fix = format!(
                "Give that namespace an empty openshift.io/node-selector annotation (from 3.6, \
                 through openshift_additional_projects), or take {label} out of {added_key}."
            );
            return Ok(Some(fail(added_key, message, fix)));
        }
    }
    wanted.extend(added);
    wanted.dedup();
    let selector = Vec::from_iter(wanted.iter().map(|(k, v)| format!("{k}={v}"))).join(",");
    // The kubelet sets such labels by itself, from the machine and its cloud.
    let automatic = |key: &str| key.contains("kubernetes.io/") && !key.starts_with("node-role.");
    let (unseen, wanted): (Vec<_>, Vec<_>) = wanted.iter().partition(|(key, _)| automatic(key));
    let (mut fit, mut cordoned, mut opaque) = (0, 0, None);
    for node in nodes {
        let answers = wanted.iter().map(|(key, value)| node.labels.has(key, value));
        if answers.clone().any(|answer| matches!(answer, Ok(false))) {
            continue;
        }
        match (answers.filter_map(Result::err).next(), &node.schedulable) {
            (_, Ok(false)) => cordoned += 1,
            (None, Ok(true)) => fit += 1,
            (Some(why), _) => opaque = Some(why),
            (_, Err(why)) => opaque = Some(why.clone()),
        }
    }
    let needed = components.iter().map(|component| component.nodes).max().unwrap_or(1);
    if let Some(opaque) = opaque
        && fit < needed
    {
        return Err(opaque);
    }
    Ok(if fit == 0 && cordoned > 0 {
        let message = format!("only unschedulable nodes match {selector}, the selector of {who}");
        Some(fail(key, message, "Set openshift_schedulable=true on them, or label other nodes."))
    } else if fit == 0 {
        let how = match inventory.release.has_node_groups() {
            true => "Put a node in a node group with those labels",
            false => "Give a node those labels in openshift_node_labels",
        };
        let message = format!("no node matches {selector}, the selector of {who}");
        Some(fail(key, message, format!("{how}, or change the selector.")))
    } else if let Some((label, _)) = unseen.first() {
        Some(unknown(key, format!("the selector of {who} has {label}, which no inventory shows")))
    } else if fit < needed {
        let message = format!("{needed} routers need a node each, and {selector} matches {fit}");
        Some(warn(key, message, "Label more nodes, or ask for fewer replicas."))
    } else {
        None
    })
}
