//! The systemd that loads a unit.

use std::collections::BTreeMap;

use crate::model::Gap;

pub struct Manager<'a> {
    /// Such as 252.
    pub release: u32,
    pub os_release: BTreeMap<String, String>,
    /// The name that the kernel gives, or would give, a service that starts now.
    pub hostname: Result<String, Gap>,
    /// Gives the text of a file that a specifier stands for. Few units have one.
    pub read: Box<ReadLine<'a>>,
}

type ReadLine<'a> = dyn Fn(&str) -> Result<String, Gap> + 'a;
