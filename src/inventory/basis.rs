//! Which releases of openshift-ansible an inventory is judged by.

use std::fmt;

use anyhow::{Result, anyhow};

use super::{
    Inventory,
    release::{Release, lost_its_zero, numbers},
    value,
};

/// The releases that an inventory may be for, the oldest first: one, if it or the operator says.
pub struct Basis {
    pub releases: Vec<Release>,
}

impl Basis {
    pub fn of(inventory: &Inventory, given: Option<Release>) -> Result<Self> {
        let release = if given.is_some() { given } else { named(inventory)? };
        let uses = |keys: [&str; 2]| inventory.hosts.iter().any(|h| keys.iter().any(|k| h.has(k)));
        let minors = match release {
            Some(Release(minor)) => vec![minor],
            None if uses(["openshift_node_group_name", "openshift_node_groups"]) => vec![10, 11],
            None if uses(["openshift_node_labels", "openshift_hostname"]) => vec![6, 7, 9],
            None => vec![6, 7, 9, 10, 11],
        };
        Ok(Self { releases: minors.into_iter().map(Release).collect() })
    }

    pub fn newest(&self) -> Release {
        self.releases[self.releases.len() - 1]
    }
}

fn named(inventory: &Inventory) -> Result<Option<Release>> {
    for key in ["openshift_release", "openshift_image_tag", "openshift_pkg_version"] {
        let on_hosts = inventory.hosts.iter().find_map(|host| host.raw(key));
        let on_groups = || ["OSEv3", "all"].iter().find_map(|g| inventory.group(g)?.vars.get(key));
        let Some(value) = on_hosts.or_else(on_groups) else { continue };
        let text = value::text(value);
        if lost_its_zero(value) {
            return Ok(Some(Release(10)));
        } else if let Some((major, minor)) = numbers(&text) {
            let refuse = |why| anyhow!("{key} names {major}.{minor}: {why}, here or in --release");
            return text.parse().map(Some).map_err(refuse);
        }
    }
    Ok(None)
}

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.releases[..] {
            [first, .., last] => write!(f, "no release named; its variables fit {first} to {last}"),
            _ => write!(f, "release {}", self.newest()),
        }
    }
}
