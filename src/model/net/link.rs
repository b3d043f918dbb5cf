//! One interface after the next boot.

use std::net::IpAddr;

use serde::Serialize;

use crate::syntax::{Located, Origin};

/// The program that sets an interface up. netplan only writes the files of the first or the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stack {
    Networkd,
    Ifupdown,
    NetworkManager,
}

/// An interface that the next boot brings up.
#[derive(Clone, Debug, Serialize)]
pub struct Link {
    /// After any renaming.
    pub name: String,
    pub stack: Stack,
    /// The file that wins, as the admin edits it: netplan's, and not what it generates.
    pub origin: Origin,
    pub dns: Dns,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Dns {
    pub servers: Vec<Located<IpAddr>>,
    /// As they are written: one that begins with `~` only routes queries.
    pub search: Vec<Located<String>>,
    /// It runs a DHCP client, and takes the lease's nameservers.
    pub servers_from_dhcp: bool,
    /// It runs a DHCP client, and takes the lease's domains as search domains.
    pub search_from_dhcp: bool,
}
