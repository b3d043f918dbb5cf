//! Which release of openshift-ansible an inventory is judged by.

use std::{fmt, str::FromStr};

use serde_json::Value;

use super::{Inventory, value};

/// The minor version of OpenShift 3.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub u32);

impl Release {
    pub const LAST: Self = Self(11);

    pub fn has_node_groups(self) -> bool {
        self.0 >= 10
    }
}

/// The first two numbers of `v3.11.0`, `-3.9*` and the like.
fn numbers(text: &str) -> Option<(u32, u32)> {
    let (major, rest) = text.trim().trim_start_matches(['v', '-']).split_once('.')?;
    Some((major.parse().ok()?, rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?))
}

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match numbers(text) {
            // Origin called 3.0 to 3.5 by the names 1.0 to 1.5.
            Some((3, minor @ 0..=11) | (1, minor @ 0..=5)) => Ok(Self(minor)),
            _ => Err("expected a release from 3.0 to 3.11".into()),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "3.{}", self.0)
    }
}

/// Whether this is 3.10 without quotes, which Ansible reads as the number 3.1. The installer of
/// 3.1 had no `openshift_release`.
pub fn lost_its_zero(value: &Value) -> bool {
    value.as_f64() == Some(3.1)
}

/// The releases that an inventory may be for, the oldest first: one, if it or the operator says.
pub struct Basis {
    pub releases: Vec<Release>,
}

impl Basis {
    pub fn of(inventory: &Inventory, given: Option<Release>) -> Result<Self, String> {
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

fn named(inventory: &Inventory) -> Result<Option<Release>, String> {
    for key in ["openshift_release", "openshift_image_tag", "openshift_pkg_version"] {
        let on_hosts = inventory.hosts.iter().find_map(|host| host.raw(key));
        let on_groups = || ["OSEv3", "all"].iter().find_map(|g| inventory.group(g)?.vars.get(key));
        let Some(value) = on_hosts.or_else(on_groups) else { continue };
        let text = value::text(value);
        if lost_its_zero(value) {
            return Ok(Some(Release(10)));
        } else if let Some((major, minor)) = numbers(&text) {
            let refuse = |why| format!("{key} names {major}.{minor}: {why}, here or in --release");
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
