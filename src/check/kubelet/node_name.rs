//! kubelet.node-name

use crate::{
    check::{Check, Finding, Outcome, Scope, shell_word},
    config::Config,
    facts::{
        Facts, Topic, When,
        kubelet::{NameSource, NodeName},
    },
    model::{Gap, names::node_name_fault},
    platform::Launcher,
    syntax::secret,
};

pub const CHECK: Check = Check {
    id: "kubelet.node-name",
    title: "The node's name is valid, and is the name in its client certificate",
    explain: "\
## What it looks at
The name that the kubelet's next start will register: `--hostname-override`
(`nodeName` on OpenShift 3, `node-name` on k3s and RKE2), or else the hostname,
in lower case. It must be a valid RFC 1123 name of at most 63 characters, and the
name in the client certificate, `system:node:NAME`. The in-tree AWS provider takes
the instance's private DNS name whatever the override, and EKS requires that name.

## Why it matters
The API server lets a kubelet act only as the node that its certificate names.
Under any other name it is refused, the old Node goes NotReady, and its pods are
evicted. A running kubelet keeps its name, so a rename shows only at the next
restart.

## How to fix it
Give the node back the name in its certificate, as its hostname or as an
override. To rename a node, drain it, delete the Node, and join it again.",
    scope: Scope::Start,
    needs: &[Topic::Kubelet, Topic::Host],
    run,
};

/// The name is also the value of the label `kubernetes.io/hostname`.
const MAX_LABEL: usize = 63;

fn run(facts: &Facts, _: &Config) -> Outcome {
    let kubelet = facts.kubelet.get()?;
    let NodeName { name, source } = kubelet.node_name.get()?;
    let host = facts.host.known();
    let certified = kubelet.certified_name.known().and_then(Option::as_deref);
    let origin = match source {
        NameSource::Cloud if certified == Some(name) && node_name_fault(name).is_none() => {
            return Ok(vec![Finding::note(
                "the cloud provider names this node after its instance",
            )]);
        }
        NameSource::Cloud => return Err(Gap::skip("the cloud provider names this node")),
        NameSource::Hostname => {
            if let Some(host) = host
                && host.is_unnamed(name)
            {
                return Err(host.no_name("the host has no name"));
            }
            let written = host.and_then(|host| host.static_name.known()?.as_ref());
            written.filter(|w| w.value.eq_ignore_ascii_case(name)).map(|w| w.origin.clone())
        }
        NameSource::Override(origin) | NameSource::Instance(origin) => Some(origin.clone()),
    };
    let in_force =
        kubelet.process().is_some_and(|running| running.node_name.as_ref() == Some(name));
    let when = if in_force { When::Now } else { kubelet.bites() };
    let too_long =
        || (name.len() > MAX_LABEL).then(|| format!("is longer than {MAX_LABEL} characters"));
    let instance = other_instance_name(facts, name);
    let shown = secret::scrub(name);
    let message = match (node_name_fault(name).or_else(too_long), certified) {
        (Some(fault), _) => format!("the node name {shown} {fault}, so the API server refuses it"),
        (None, Some(certified)) if certified != name => format!(
            "the kubelet takes the name {shown}, and its client certificate is for {certified}"
        ),
        _ if instance.is_some() => {
            let own = instance.unwrap_or_default();
            let message = format!(
                "the kubelet takes the name {shown}, and the cluster knows this instance as {own}"
            );
            let fix = format!("Give the kubelet `--hostname-override={own}`.");
            return Ok(vec![Finding {
                origin,
                ..Finding::fail("instance-name", when, message, fix)
            }]);
        }
        _ => return kubelet.certified_name.get().map(|_| Vec::new()),
    };
    let own = certified.filter(|own| own != name && node_name_fault(own).is_none());
    let fix = fix(own, source, facts.platform()?.kubelet.launcher);
    Ok(vec![Finding { origin, ..Finding::fail("wrong-name", when, message, fix) }])
}

/// The name that the cluster wants of this instance, where that is not `name`.
fn other_instance_name<'a>(facts: &'a Facts, name: &str) -> Option<&'a str> {
    let names = &facts.kubelet.known()?.instance_names.as_ref()?.value;
    let matters = facts.platform().ok()?.cloud.names_by_instance;
    (matters && names.iter().all(|own| own != name)).then_some(&names[0])
}

fn fix(certified: Option<&str>, source: &NameSource, launcher: Launcher) -> String {
    match (certified, source) {
        (Some(name), NameSource::Override(origin)) => {
            format!("Set the name at {origin} back to {name}.")
        }
        (Some(name), NameSource::Instance(_)) => format!(
            "The in-tree AWS provider ignores the hostname and `--hostname-override`. To keep the \
             name {name}, remove --cloud-provider=aws; or drain the node, and join it again."
        ),
        (Some(name), _) => format!(
            "Run `hostnamectl set-hostname {}`, or keep the new hostname and {}.",
            shell_word(name),
            how_to_pin(name, launcher)
        ),
        (None, _) => "Choose a name of a-z, 0-9, `-` and `.`, and join the node under it.".into(),
    }
}

fn how_to_pin(name: &str, launcher: Launcher) -> String {
    match launcher {
        Launcher::Direct | Launcher::Container { .. } => {
            format!("give the kubelet `--hostname-override={name}`")
        }
        Launcher::Supervisor { .. } => {
            format!("add `--hostname-override={name}` to `--kubelet-extra-args`")
        }
        Launcher::ArgumentFile(file) => {
            format!("add `--hostname-override={name}` to {}", file.path)
        }
        Launcher::Sections { directory, .. } => {
            format!("set `node.hostnameOverride: {name}` in {directory}/config.yaml")
        }
        Launcher::NodeConfig { path, .. } => format!("set `nodeName: {name}` in {path}"),
        Launcher::Options { product } => {
            format!("set `node-name: {name}` in /etc/rancher/{product}/config.yaml")
        }
    }
}
