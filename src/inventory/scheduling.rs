//! What the scheduler will see of each node.

use super::{
    Inventory,
    model::Host,
    node_groups::{Labels, NodeGroups, role, see_node_group},
    value::{self, Opaque, OrOpaque},
};
use crate::{model::Gap, syntax::selector};

const LABELS: &str = "openshift_node_labels";

/// A node, as a place for a pod.
pub struct Candidate {
    pub labels: Labels,
    pub schedulable: OrOpaque<bool>,
}

pub fn nodes(inventory: &Inventory) -> Result<Vec<Candidate>, Gap> {
    let groups = NodeGroups::of(inventory);
    let is_alone = inventory.nodes().count() == 1;
    let node = |host: &Host| {
        let labels = if inventory.release.has_node_groups() {
            let group = groups.of_host(host).transpose().ok_or_else(see_node_group)?;
            group.map(|(_, group)| group.labels.clone())
        } else {
            own_labels(inventory, host, is_alone)
        };
        let labels = labels.unwrap_or_else(|why| Labels { unseen: Some(why), ..Labels::default() });
        let by_default = inventory.release.0 >= 9 || !host.is_master();
        let misspelt = host.flag("openshift_scheduleable", by_default);
        let schedulable = misspelt.and_then(|default| host.flag("openshift_schedulable", default));
        Ok(Candidate { labels, schedulable })
    };
    inventory.nodes().map(node).collect()
}

/// Up to 3.9.
fn own_labels(inventory: &Inventory, host: &Host, is_alone: bool) -> OrOpaque<Labels> {
    let mut labels = Labels::default();
    let own = host.structure(LABELS)?;
    for (key, value) in own.iter().filter_map(|own| own.as_object()).flatten() {
        if value::is_opaque(value) || key.contains("{{") {
            labels.unseen = Some(Opaque(LABELS.into()));
        } else {
            labels.known.insert(key.clone(), value::text(value).into());
        }
    }
    if let Ok(Some(arguments)) = host.structure("openshift_node_kubelet_args") {
        let items = arguments["node-labels"].as_array().into_iter().flatten();
        labels.known.extend(items.filter_map(|item| selector::parse(item.as_str()?)).flatten());
    }
    if inventory.release.0 == 9 {
        let infra = host.text("openshift_hosted_infra_selector")?;
        let infra = selector::parse(infra.as_deref().unwrap_or("region=infra")).unwrap_or_default();
        let is_infra = infra.iter().any(|(key, value)| labels.known.get(key) == Some(value));
        let roles =
            [("master", host.is_master()), ("compute", is_alone || !host.is_master() && !is_infra)];
        labels.known.extend(roles.iter().filter(|r| r.1).map(|r| (role(r.0), "true".into())));
    }
    Ok(labels)
}
