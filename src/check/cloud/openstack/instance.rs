use crate::{
    check::{
        Check, Finding, Outcome, Scope, Status,
        cloud::{elsewhere, mode},
        shell_word,
    },
    config::Config,
    facts::{
        Facts, Topic, When,
        cloud::{CloudVm, Mode, Provider},
        kubelet::Kubelet,
    },
    model::{Gap, names::node_name_fault},
};

pub const CHECK: Check = Check {
    id: "openstack.instance",
    title: "The instance's name can be this node's name",
    explain: "\
## What it looks at
The instance's name, from the metadata service, cloud-init's instance data or a mounted config
drive. With the in-tree provider it must be valid by RFC 1123, be the name in the node's
certificate and settings, and on OpenShift 3 (or with `dns.require_fqdn`) resolve. With an external
provider it must be the node's name, unless the kubelet has a provider ID.

## Why it matters
The in-tree provider names the node after the instance, letter for letter, whatever the settings
say. With another name the node cannot register, and OpenShift's SDN does not start. The external
provider looks the instance up by the node's name.

## How to fix it
Rename the instance, not the node: `openstack server set --name NODE INSTANCE`. A config drive and
cloud-init's data may keep the old name; then set `search-order = metadataService` in the
`[Metadata]` section of the cloud config.",
    scope: Scope::Start,
    needs: &[Topic::Cloud, Topic::Instance],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let mode = mode(facts, Provider::OpenStack)?;
    let (kubelet, instance) = (facts.kubelet.get()?, facts.instance.get()?);
    let CloudVm::OpenStack { name } = &instance.machine else {
        return Err(elsewhere(Provider::OpenStack));
    };
    let said = format!("by {} the instance's name is {name:?}", instance.source);
    if mode == Mode::External {
        return external(kubelet, name, &said);
    }
    let certified = kubelet.certified_name.known().and_then(Option::as_deref);
    let configured = kubelet.flag("hostname-override")?;
    let set = configured.as_ref().map(|flag| flag.value.to_lowercase());
    // The kubelet asks for its name once, as it starts.
    let renamed = certified.is_some_and(|joined| joined != name) && kubelet.process().is_some();
    let when = if renamed { When::Restart } else { When::Now };
    let meant = certified.or(set.as_deref());
    let finding = if let Some(fault) = node_name_fault(name) {
        let message = format!("{said}, which {fault}; the provider names the node after it");
        Finding::fail("invalid-name", when, message, rename(name, meant))
    } else if let Some(joined) = certified.filter(|joined| joined != name) {
        let message = format!("{said}, and the provider puts that in place of {joined}");
        Finding::fail("renames-node", when, message, rename(name, meant))
    } else if let Some((set, flag)) = set.as_ref().filter(|set| *set != name).zip(configured) {
        let status =
            if facts.platform()?.network.name_must_resolve { Status::Fail } else { Status::Warn };
        let message = format!("{said}, and the provider puts that in place of {set}");
        let fix = format!("Set this name to {name}.");
        Finding::new(
            "ignored-override",
            status,
            kubelet.flag_bites("hostname-override"),
            message,
            fix,
        )
        .at(&flag.origin)
    } else {
        let addresses = instance.addresses.as_ref().map(|addresses| addresses.get()).transpose()?;
        if !addresses.is_some_and(Vec::is_empty) {
            return Ok(Vec::new());
        }
        let fix = format!("Add a DNS record for {name} with this node's address.");
        Finding::fail("unresolved", When::Now, format!("{said}, which does not resolve"), fix)
    };
    Ok(vec![finding])
}

fn external(kubelet: &Kubelet, name: &str, said: &str) -> Outcome {
    if kubelet.setting("provider-id", "providerID")?.is_some_and(|id| !id.value.is_empty()) {
        return Err(Gap::skip("the cloud controller finds the instance by its provider ID"));
    }
    let node = &kubelet.node_name.get()?.name;
    if node.eq_ignore_ascii_case(name) {
        return Ok(Vec::new());
    }
    let message = format!("{said}, so the cloud controller cannot find {node} by its name");
    Ok(vec![Finding::warn("name-differs", When::Now, message, rename(name, Some(node)))])
}

fn rename(name: &str, node: Option<&str>) -> String {
    let node = node.map_or("NODE-NAME".into(), shell_word);
    format!("Rename the instance: `openstack server set --name {node} -- {}`.", shell_word(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        facts::cloud::{Cloud, Instance},
        model::Fact,
    };

    #[test]
    fn the_name_must_resolve_where_that_was_asked() {
        let judged = |addresses| {
            let (provider, machine) =
                (Provider::OpenStack, CloudVm::OpenStack { name: "n".into() });
            let cloud =
                Cloud { mode: Mode::InTree, provider: Some(provider), dmi: None, config: None };
            let next = Fact::Known(Default::default());
            let facts = Facts {
                kubelet: Fact::Known(Kubelet { next, ..Kubelet::default() }).into(),
                cloud: Fact::Known(cloud).into(),
                instance: Fact::Known(Instance { source: "x".into(), machine, addresses }).into(),
                ..Facts::default()
            };
            run(&facts, &Config::default()).map(|findings| findings.len())
        };
        assert_eq!(judged(Some(Fact::Known(Vec::new()))), Ok(1));
        assert_eq!(judged(Some(Fact::Known(vec![[192, 0, 2, 1].into()]))), Ok(0));
        assert_eq!(judged(None), Ok(0));
        assert!(judged(Some(Gap::unknown("no answer").into())).is_err());
    }
}
