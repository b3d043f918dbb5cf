//! A release of openshift-ansible.

use std::{fmt, str::FromStr};

use anyhow::{Result, bail};
use serde_json::Value;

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
pub fn numbers(text: &str) -> Option<(u32, u32)> {
    let (major, rest) = text.trim().trim_start_matches(['v', '-']).split_once('.')?;
    Some((major.parse().ok()?, rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?))
}

impl FromStr for Release {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        match numbers(text) {
            // Origin called 3.0 to 3.5 by the names 1.0 to 1.5.
            Some((3, minor @ 0..=11) | (1, minor @ 0..=5)) => Ok(Self(minor)),
            _ => bail!("expected a release from 3.0 to 3.11"),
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
