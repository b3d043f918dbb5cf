use std::borrow::Cow;

use serde_json::Value;

use super::cloud_config::{self, KIND};
use crate::{
    check::{Check, Outcome, Scope},
    config::Config,
    inventory::{
        Inventory,
        model::Host,
        node_groups::{DEFINITIONS, NodeGroups},
        tally::{Ruling, Tally, fail, warn},
        value::{self, OrOpaque, shown},
    },
    model::Gap,
};

pub const CHECK: Check<Inventory> = Check {
    id: "inventory.cloud-provider",
    title: "The whole cluster gets one cloud provider, and a config that it can read",
    explain: "\
## What it looks at
That the API server, the controllers and every kubelet get the same `cloud-provider`, and a
`cloud-config` where it needs one: from `openshift_cloudprovider_kind`, or by hand through
`osm_api_server_args`, `osm_controller_args` and the kubelet's arguments. For Azure the installer
sets none of them before 3.9, and only the kubelet's in 3.9.

That the `openshift_cloudprovider_*` variables from which the installer writes the config are all
there, and survive being written without quotes. No secret is printed.

## Why it matters
With one OpenStack variable missing, the installer silently writes no config, and the masters do
not start. A `#` or a `;` cuts a password short. Without `location`, Azure's disks and load
balancers fail later. A component that lacks the provider cannot attach volumes, or removes nodes.

## How to fix it
Set the variable that the finding names, for the whole of `OSEv3`. Put double quotes inside the
value of a secret that holds special characters: in YAML, `'\"pass#word\"'`.",
    scope: Scope::Cluster,
    needs: &[],
    run,
};

const KINDS: [&str; 5] = ["aws", "azure", "gce", "openstack", "vsphere"];
const KUBELET_ARGS: &str = "openshift_node_kubelet_args";

/// How a component on a host gets its arguments.
struct Wiring<'a> {
    host: &'a Host,
    component: &'static str,
    /// The variable for arguments of the operator's own.
    key: &'static str,
    arguments: OrOpaque<Option<Cow<'a, Value>>>,
}

impl Wiring<'_> {
    fn argument(&self, flag: &str) -> OrOpaque<Option<&Value>> {
        let arguments = self.arguments.as_ref().map_err(Clone::clone)?;
        let Some(value) = arguments.as_ref().and_then(|all| all.get(flag)) else { return Ok(None) };
        value::readable(self.key, value).map(Some)
    }

    /// What the installer sets by itself, for `openshift_cloudprovider_kind`.
    fn automatic(&self, inventory: &Inventory) -> OrOpaque<Option<String>> {
        let since = |kind: &str| match kind {
            "azure" | "vsphere" if self.component == "the kubelet" => 9,
            "azure" | "vsphere" => 10,
            _ => 0,
        };
        Ok(self.host.text(KIND)?.filter(|kind| inventory.release.0 >= since(kind)).map(Into::into))
    }

    fn provider(&self, inventory: &Inventory) -> OrOpaque<Option<String>> {
        let Some(own) = self.argument("cloud-provider")? else { return self.automatic(inventory) };
        let name = value::text(value::readable(self.key, own.get(0).unwrap_or(own))?);
        Ok(Some(name.into_owned()).filter(|name| !name.is_empty()))
    }
}

/// Up to 3.9, which is where the name of a node turns on it, this includes a provider set by hand.
pub fn node_provider(inventory: &Inventory, host: &Host) -> OrOpaque<Option<String>> {
    let by_hand = (!inventory.release.has_node_groups()).then(|| kubelet(host, None));
    let by_hand = by_hand.map_or(Ok(None), |wiring| wiring.provider(inventory))?;
    Ok(by_hand.or(host.text(KIND)?.map(Into::into)))
}

fn kubelet<'a>(host: &'a Host, groups: Option<&'a NodeGroups>) -> Wiring<'a> {
    let of_group = |groups: &'a NodeGroups| {
        let arguments = groups.of_host(host)?.map(|(_, group)| group.arguments.as_ref());
        arguments.transpose().map(|all| all.map(Cow::Borrowed)).map_err(Clone::clone)
    };
    let (key, arguments) = match groups {
        Some(groups) => (DEFINITIONS, of_group(groups)),
        None => (KUBELET_ARGS, host.structure(KUBELET_ARGS)),
    };
    Wiring { host, component: "the kubelet", key, arguments }
}

fn run(inventory: &Inventory, _: &Config) -> Outcome {
    let groups = inventory.release.has_node_groups().then(|| NodeGroups::of(inventory));
    let mut wirings = Vec::new();
    for host in inventory.hosts.iter().filter(|host| host.is_master()) {
        for (component, key) in
            [("the API server", "osm_api_server_args"), ("the controllers", "osm_controller_args")]
        {
            wirings.push(Wiring { host, component, key, arguments: host.structure(key) });
        }
    }
    wirings.extend(inventory.nodes().map(|host| kubelet(host, groups.as_ref())));
    let hosts = inventory.hosts.iter().filter(|host| host.is_master() || host.is_node());
    let mut tally = Tally::new(inventory);
    let provider = wirings.iter().find_map(|wiring| wiring.provider(inventory).ok().flatten());
    if provider.is_none() && !hosts.clone().any(|host| host.has(KIND)) {
        tally.each(hosts, unused);
        let skip = Gap::skip("no cloud provider is set");
        return tally
            .finish()
            .and_then(|found| if found.is_empty() { Err(skip) } else { Ok(found) });
    }
    for wiring in &wirings {
        tally.each([wiring.host], |_| wired(inventory, wiring, provider.as_deref()));
    }
    for rule in cloud_config::RULES {
        tally.each(hosts.clone(), |host| {
            host.text(KIND)?.map_or(Ok(None), |kind| rule(inventory.release, host, &kind))
        });
    }
    tally.finish()
}

fn unused(host: &Host) -> Ruling {
    let keys =
        ["openshift_cloudprovider_azure_client_id", "openshift_cloudprovider_openstack_auth_url"];
    Ok(keys.into_iter().find(|key| host.has(key)).map(|key| {
        let message = format!("{key} has no effect without {KIND}");
        warn(key, message, format!("Set {KIND}, or remove the cloud's variables."))
    }))
}

fn wired(inventory: &Inventory, wiring: &Wiring, cluster: Option<&str>) -> Ruling {
    let Wiring { host, component, key, .. } = *wiring;
    let kind = host.text(KIND)?;
    if let Some(kind) = kind.as_deref().filter(|kind| !KINDS.contains(kind)) {
        let message = format!("{KIND} is {}, which the installer does not know", shown(kind));
        return Ok(Some(fail(KIND, message, format!("Use one of {}.", KINDS.join(", ")))));
    }
    for flag in ["cloud-provider", "cloud-config"] {
        if wiring.argument(flag)?.is_some_and(|value| !value.is_array()) {
            let message = format!("{flag} in {key} is not a list, so {component} cannot start");
            return Ok(Some(fail(key, message, format!("Write it as '{flag}': ['VALUE']."))));
        }
    }
    let add = |name: &str| {
        let arguments = "'cloud-provider': ['NAME'] and 'cloud-config': ['PATH']";
        let arguments = arguments.replace("NAME", name);
        format!("Set {KIND} for all of OSEv3; for Azure before 3.10, add {arguments} to {key}.")
    };
    // vSphere's masters are set up by a play of their own.
    let needs_wiring = |name: &&str| !["external", "vsphere"].contains(name);
    let provider = wiring.provider(inventory)?;
    Ok(match (provider.as_deref(), cluster.filter(needs_wiring)) {
        (None, Some(cluster)) => {
            let (name, key) = (shown(cluster), if host.has(key) { key } else { KIND });
            let message = format!("the cluster uses the {name} provider, and {component} will not");
            Some(fail(key, message, add(&name)))
        }
        (None, None) if kind.as_deref() == Some("azure") => {
            let message = format!("{} does nothing for {KIND}=azure", inventory.release);
            let fix = "Write azure.conf on every host, and give cloud-provider and cloud-config in \
                       osm_api_server_args, osm_controller_args and openshift_node_kubelet_args.";
            Some(warn(KIND, message, fix))
        }
        (Some(ours), Some(cluster)) if ours != cluster => {
            let (ours, name) = (shown(ours), shown(cluster));
            let message = format!("the cluster uses the {name} provider, and {component} {ours}");
            Some(fail(
                if host.has(key) { key } else { KIND },
                message,
                "Use one provider throughout.",
            ))
        }
        (Some(name @ ("azure" | "openstack")), _)
            if wiring.automatic(inventory)?.is_none()
                && wiring.argument("cloud-config")?.is_none() =>
        {
            let message =
                format!("{key} gives {component} the {name} provider and no cloud-config");
            Some(fail(
                key,
                message,
                "Add 'cloud-config': ['PATH'], with the file's path on the host.",
            ))
        }
        _ => None,
    })
}
