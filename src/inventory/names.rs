//! What each node will be called.

use std::net::IpAddr;

use super::{Inventory, model::Host, value::OrOpaque};

pub const OVERRIDE: &str = "openshift_kubelet_name_override";

/// The variable that names a node.
pub fn key(inventory: &Inventory) -> &'static str {
    if inventory.release.has_node_groups() { OVERRIDE } else { "openshift_hostname" }
}

/// The name that the node will have, as far as the inventory tells.
pub fn node_name(inventory: &Inventory, host: &Host) -> OrOpaque<Option<String>> {
    let is_alias = || host.has("ansible_host") || host.has("ansible_ssh_host");
    let is_address = || host.name == "localhost" || host.name.parse::<IpAddr>().is_ok();
    let stands_in = inventory.is_provisioned_on_openstack() || !is_alias() && !is_address();
    let name = host.text(key(inventory))?.or(stands_in.then(|| (&host.name).into()));
    Ok(name.map(|name| name.to_lowercase()))
}
