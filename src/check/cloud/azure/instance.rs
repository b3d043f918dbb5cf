use super::vm;
use crate::{
    check::{
        Check, Finding, Outcome, Scope,
        cloud::{file::Used, mode},
    },
    config::Config,
    facts::{
        Facts, Topic, When,
        cloud::{AzureVm, Provider},
        kubelet::{Kubelet, NameSource},
    },
};

pub const CHECK: Check = Check {
    id: "azure.instance",
    title: "The node's name, resource group and subscription are the VM's",
    explain: "\
## What it looks at
The VM as the metadata service describes it, or else cloud-init's instance data. The node name must
be the VM's name in lower case; in a scale set, its computer name. `resourceGroup` and
`subscriptionId` in the Azure config must be the VM's, unless the node has the label
`kubernetes.azure.com/resource-group`.

## Why it matters
The provider looks the VM up by the node's name, in that group and subscription. Where it finds
none, the kubelet logs `instance not found` and does not register, or the controller deletes the
Node.

## How to fix it
Before a node joins, give it the VM's name: on OpenShift 3.7 and 3.9, `openshift_hostname`. A node
that has joined under another name must be drained, deleted and joined again, because its
certificate holds the name.",
    scope: Scope::Start,
    needs: &[Topic::Cloud, Topic::Instance],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    mode(facts, Provider::Azure)?;
    let (kubelet, (vm, source)) = (facts.kubelet.get()?, vm(facts)?);
    let mut findings = Vec::from_iter(name(kubelet, vm, source));
    let used = match Used::by(facts, Provider::Azure) {
        Ok(used) => used,
        Err(gap) => {
            return Ok(findings.into_iter().chain(Finding::of_gap(When::Now, gap)).collect());
        }
    };
    let own_group = kubelet.next.get()?.labels().remove("kubernetes.azure.com/resource-group");
    let labelled = own_group.is_some_and(|l| l.value.eq_ignore_ascii_case(&vm.resource_group));
    for (key, real, exempt) in [
        ("resourceGroup", &vm.resource_group, labelled),
        ("subscriptionId", &vm.subscription, false),
    ] {
        if let Some(value) = used.sound(key)
            && !(exempt || real.is_empty() || value.to_lowercase() == real.to_lowercase())
        {
            let message = format!("{key} is {value}, and by {source} the VM's is {real}");
            let fix = format!("Set {key} to {real}, then restart the kubelet.");
            findings
                .push(used.at(key, Finding::fail("wrong-value", used.value_bites, message, fix)));
        }
    }
    Ok(findings)
}

fn name(kubelet: &Kubelet, vm: &AzureVm, source: &str) -> Option<Finding> {
    let node = match kubelet.node_name.get() {
        Ok(node) => node,
        Err(gap) => return Finding::of_gap(When::Now, gap),
    };
    let (what, wanted) = match vm.scale_set.is_empty() {
        true => ("name", vm.name.to_lowercase()),
        false => ("computer name", vm.computer_name.to_lowercase()),
    };
    if wanted.is_empty() {
        let message = format!("{source} does not give the VM's computer name");
        return Some(Finding::unknown(When::Now, message));
    } else if node.name == wanted {
        return None;
    }
    let certified = kubelet.certified_name.known().and_then(Option::as_ref);
    let when = if certified == Some(&wanted) { kubelet.bites() } else { When::Now };
    let fix = match certified {
        Some(joined) if *joined != wanted => format!(
            "The node joined as {joined}, and cannot be renamed in place: drain it, delete its \
             Node, and join it again as {wanted}."
        ),
        _ => format!("Set the node's name to {wanted}."),
    };
    let message =
        format!("the node's name is {}, and by {source} the VM's {what} is {wanted}", node.name);
    let finding = Finding::fail("wrong-name", when, message, fix);
    Some(match &node.source {
        NameSource::Override(origin) => finding.at(origin),
        _ => finding,
    })
}
