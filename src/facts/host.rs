//! The host's names and addresses.

use std::net::IpAddr;

use serde::Serialize;

use super::{Fact, Located};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Host {
    pub kernel_name: Fact<String>,
    /// `/etc/hostname`, cleaned as systemd cleans it.
    pub static_name: Fact<Option<Located<String>>>,
    /// Of every interface.
    pub addresses: Fact<Vec<IpAddr>>,
    /// When a sosreport was taken, in seconds since the epoch.
    pub copied_at: Option<i64>,
}

impl Host {
    /// The kernel's name, or in a copy the static one.
    pub fn name(&self) -> Option<&str> {
        let written = || Some(&self.static_name.known()?.as_ref()?.value);
        self.kernel_name.known().or_else(written).map(String::as_str)
    }
}
