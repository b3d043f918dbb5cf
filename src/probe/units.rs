//! Finds systemd units on disk, as systemd does.

use super::Root;
use crate::facts::Gap;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Installed {
    pub path: String,
    pub masked: bool,
    /// Something that starts at boot wants it.
    pub enabled: bool,
}

/// `None` if the node has no unit of this name, such as `crio.service`.
pub fn find(_root: &Root, _name: &str) -> Result<Option<Installed>, Gap> {
    Err(Gap::skip("not built yet"))
}
