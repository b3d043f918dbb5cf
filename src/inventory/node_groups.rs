//! The node groups of 3.10 and 3.11: the inventory's own, or the installer's.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    Inventory,
    model::Host,
    tally::{Fault, fail},
    value::{self, Opaque, OrOpaque, shown},
};
use crate::{model::Gap, syntax::selector};

pub const DEFINITIONS: &str = "openshift_node_groups";
pub const NAME: &str = "openshift_node_group_name";

/// The installer's own edits for CRI-O, which inventories borrow by name.
const CRIO_EDITS: &str = "{{openshift_node_group_edits_crio}}";
/// The template by which its CRI-O groups get the label `runtime=cri-o`.
const CRIO_LABEL: &str = "{{openshift_crio_docker_gc_node_selector|";

pub fn role(name: &str) -> String {
    format!("node-role.kubernetes.io/{name}")
}

#[derive(Clone, Default)]
pub struct Labels {
    pub known: BTreeMap<String, String>,
    /// The variable that may hold more.
    pub unseen: Option<Opaque>,
}

impl Labels {
    pub fn has(&self, key: &str, value: &str) -> OrOpaque<bool> {
        match (self.known.get(key), &self.unseen) {
            (None, Some(opaque)) => Err(opaque.clone()),
            (ours, _) => Ok(ours.is_some_and(|ours| ours == value)),
        }
    }

    pub fn has_role(&self, name: &str) -> OrOpaque<bool> {
        self.has(&role(name), "true")
    }
}

pub struct NodeGroup {
    pub labels: Labels,
    /// The `kubeletArguments` that its edits set.
    pub arguments: OrOpaque<Value>,
}

impl NodeGroup {
    pub fn uses_crio(&self) -> OrOpaque<bool> {
        let runtime = &self.arguments.as_ref().map_err(Clone::clone)?["container-runtime"];
        Ok(value::readable(DEFINITIONS, runtime.get(0).unwrap_or(runtime))? == "remote")
    }
}

#[derive(Default)]
pub struct NodeGroups {
    pub groups: BTreeMap<String, NodeGroup>,
    /// What is wrong with the definitions, or unseen in them.
    pub faults: Vec<Fault>,
    /// Some definitions cannot be seen.
    pub unseen: bool,
    /// Some definitions are wrong, so a group that is not found may be one of them.
    pub broken: bool,
}

impl NodeGroups {
    pub fn of(inventory: &Inventory) -> Self {
        let mut all = Self::default();
        let Some(master) = inventory.hosts.first() else { return all };
        match master.structure(DEFINITIONS).as_ref().map(Option::as_deref) {
            Ok(None) => all.add_defaults(),
            Ok(Some(Value::Array(groups))) if !groups.is_empty() => {
                for group in groups {
                    all.unseen |= all.add(group).is_err();
                }
            }
            Ok(Some(_)) => all.refuse("is not a list of groups".into()),
            Err(_) => all.unseen = true,
        }
        all
    }

    /// A host's group; `None` if it has none that is defined.
    pub fn of_host(&self, host: &Host) -> OrOpaque<Option<(&str, &NodeGroup)>> {
        let Some(name) = host.text(NAME)? else { return Ok(None) };
        match self.groups.get_key_value(&*name) {
            None if self.unseen => Err(Opaque(DEFINITIONS.into())),
            found => Ok(found.map(|(name, group)| (&**name, group))),
        }
    }

    fn add_defaults(&mut self) {
        for name in ["master", "infra", "compute", "master-infra", "all-in-one"] {
            let roles = if name == "all-in-one" { "master-infra-compute" } else { name };
            let known = roles.split('-').map(|name| (role(name), "true".into())).collect();
            let mut labels = Labels { known, unseen: None };
            let docker = NodeGroup { labels: labels.clone(), arguments: Ok(Value::Null) };
            self.groups.insert(format!("node-config-{name}"), docker);
            labels.known.insert("runtime".into(), "cri-o".into());
            let crio = NodeGroup { labels, arguments: Ok(crio_arguments()) };
            self.groups.insert(format!("node-config-{name}-crio"), crio);
        }
    }

    fn refuse(&mut self, why: String) {
        self.broken = true;
        let fix = "Write it as a list of {'name': NAME, 'labels': ['key=value']}, each name once. \
                   In an INI file it must stand on one line.";
        self.faults.push(fail(DEFINITIONS, format!("{DEFINITIONS} {why}"), fix));
    }

    fn add(&mut self, group: &Value) -> OrOpaque<()> {
        let readable = |value| value::readable(DEFINITIONS, value);
        let Some(name) = readable(&readable(group)?["name"])?.as_str() else {
            self.refuse("has a group with no name".into());
            return Ok(());
        };
        let Some(items) = readable(&group["labels"])?.as_array() else {
            self.refuse(format!("has no list of labels for {}", shown(name)));
            return Ok(());
        };
        let mut labels = Labels::default();
        for item in items {
            if squeezed(item).starts_with(CRIO_LABEL) {
                labels.known.insert("runtime".into(), "cri-o".into());
            } else if let Err(opaque) = readable(item) {
                labels.unseen = Some(opaque);
            } else if let Some(pairs) = item.as_str().and_then(selector::parse) {
                labels.known.extend(pairs);
            } else {
                self.refuse(format!("has a label that is not key=value in {}", shown(name)));
                return Ok(());
            }
        }
        let group = NodeGroup { labels, arguments: arguments(&group["edits"]) };
        if self.groups.insert(name.into(), group).is_some() {
            self.refuse(format!("defines {} twice", shown(name)));
        }
        Ok(())
    }
}

fn squeezed(template: &Value) -> String {
    template.as_str().unwrap_or_default().replace(' ', "")
}

fn crio_arguments() -> Value {
    serde_json::json!({"container-runtime": ["remote"]})
}

fn arguments(edits: &Value) -> OrOpaque<Value> {
    if squeezed(edits) == CRIO_EDITS {
        return Ok(crio_arguments());
    }
    let readable = |value| value::readable(DEFINITIONS, value);
    let mut arguments = serde_json::Map::new();
    for edit in readable(edits)?.as_array().into_iter().flatten() {
        let key = readable(&readable(edit)?["key"])?.as_str().unwrap_or_default();
        if let Some(flag) = key.strip_prefix("kubeletArguments.") {
            arguments.insert(flag.into(), edit["value"].clone());
        } else if key == "kubeletArguments" {
            arguments = readable(&edit["value"])?.as_object().cloned().unwrap_or_default();
        }
    }
    Ok(arguments.into())
}

pub fn see_node_group() -> Gap {
    Gap::blocked("inventory.node-group", "a node has no defined node group")
}
