use super::{REFUSED_LABELS, ROLE_PREFIX};
use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic, When, kubelet::Kubelet},
    model::{Gap, names::node_name_fault},
    syntax::Origin,
};

pub const CHECK: Check = Check {
    id: "node.group",
    title: "The node has a node group, and that group is in force",
    explain: "\
## What it looks at
On OpenShift 3.10 and 3.11, `BOOTSTRAP_CONFIG_NAME` in the node's file in `/etc/sysconfig`, read as
the sync pod reads it: the first such line, with any quotes as a part of the name. For a group with
a stock name, `node-config.yaml` must have that group's roles and runtime. It must also be the file
that the sync pod last fetched.

## Why it matters
The sync pod copies the group's ConfigMap over `node-config.yaml`. Without a group the node never
gets its settings, and an upgrade makes an infra node a compute node too. An edit by hand is lost
when the pod restarts.

## How to fix it
Set `openshift_node_group_name` for the host in the inventory, and the same name, unquoted, as
`BOOTSTRAP_CONFIG_NAME`. Make other changes in the ConfigMap, in the project `openshift-node`.",
    scope: Scope::AfterStart,
    needs: &[Topic::NodeGroup],
    run,
};

const KEY: &str = "BOOTSTRAP_CONFIG_NAME";

fn run(facts: &Facts, _: &Config) -> Outcome {
    let group = facts.node_group.get()?;
    let Some(first) = group.names.first() else {
        let message = format!("{KEY} is not set, so the node has no node group");
        let fix = format!("Add a line {KEY}=GROUP, with the host's openshift_node_group_name.");
        return Ok(vec![
            Finding::fail("no-group", When::Now, message, fix).at(&Origin::file(&group.path)),
        ]);
    };
    let name = &first.value;
    let finding = if node_name_fault(name).is_some() {
        let message = format!("the sync pod reads {KEY} as {name:?}, which no ConfigMap is named");
        let fix = "Write the bare name: no quotes, blanks, comment or carriage return.";
        Finding::fail("unknown-group", When::Now, message, fix).at(&first.origin)
    } else if let Some(other) = group.names.iter().find(|other| other.value != *name) {
        let message = format!("{KEY} is set again, and the sync pod takes the first: {name}");
        Finding::warn("doubled-line", When::Now, message, "Keep only the line that you mean.")
            .at(&other.origin)
    } else if let Some(difference) = difference(facts.kubelet.get()?, name)? {
        let message = format!("the node group {name} is not in force: the node {difference}");
        let fix = "Check that the ConfigMap exists, and read the log of this node's sync pod, \
                   both in the project openshift-node.";
        Finding::warn("not-in-force", When::Now, message, fix)
            .at(&first.origin)
            .unless(REFUSED_LABELS)
    } else if group.in_sync == Some(false) {
        let message =
            format!("this file is not that of the node group {name}, and will be replaced");
        let fix =
            format!("Make the change in the ConfigMap: `oc -n openshift-node edit cm {name}`.");
        let file = Origin::file("/etc/origin/node/node-config.yaml");
        Finding::warn("will-be-replaced", When::Reboot, message, fix).at(&file)
    } else {
        return Ok(Vec::new());
    };
    Ok(vec![finding])
}

/// How the settings differ from those of the stock group of this name, if there is one.
fn difference(kubelet: &Kubelet, name: &str) -> Result<Option<String>, Gap> {
    let roles: &[&str] = match name.trim_end_matches("-crio") {
        "node-config-master" => &["master"],
        "node-config-infra" => &["infra"],
        "node-config-compute" => &["compute"],
        "node-config-master-infra" => &["master", "infra"],
        "node-config-all-in-one" => &["master", "infra", "compute"],
        _ => return Ok(None),
    };
    if let Some(gap) = kubelet.config_gap.clone().or(kubelet.flags_gap.clone()) {
        return Err(gap);
    }
    let labels = kubelet.next.get()?.labels();
    let has = |role| labels.contains_key(&format!("{ROLE_PREFIX}{role}"));
    let remote = kubelet.flag("container-runtime")?.is_some_and(|kind| kind.value == "remote");
    Ok(match roles.iter().find(|role| !has(**role)) {
        Some(role) => Some(format!("does not ask for the {role} role")),
        None if roles == ["infra"] && has("compute") => Some("asks for the compute role".into()),
        None if name.ends_with("-crio") && !remote => Some("uses Docker".into()),
        None => None,
    })
}
