//! The interfaces after the next boot.

use std::net::IpAddr;

use serde::Serialize;

use super::{Addressing, Interface};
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
    pub addressing: Addressing,
    /// Today's names of this interface, and of those beneath it: a bond's ports, a VLAN's parent.
    pub continues: Vec<String>,
    /// False for a dummy, and for a bridge or a bond without a port.
    pub is_wired: bool,
    /// It is a VLAN, or stands on one.
    pub is_tagged: bool,
    pub mtu: Option<Located<u32>>,
    pub mac: Option<Located<String>>,
}

impl Link {
    pub fn new(interface: &Interface, stack: Stack, origin: &Origin) -> Self {
        Self {
            name: interface.next_name().to_owned(),
            stack,
            origin: origin.clone(),
            dns: Dns::default(),
            addressing: Addressing::default(),
            continues: vec![interface.name.clone()],
            is_wired: true,
            is_tagged: false,
            mtu: None,
            mac: None,
        }
    }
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Trouble {
    pub problem: String,
    pub fix: String,
    pub origin: Option<Origin>,
}

impl Trouble {
    pub fn new(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { problem: problem.into(), fix: fix.into(), origin: None }
    }

    pub fn at(self, origin: &Origin) -> Self {
        Self { origin: Some(origin.clone()), ..self }
    }

    pub fn so(self, effect: &str) -> Self {
        Self { problem: format!("{}, so {effect}", self.problem), ..self }
    }
}

/// A mistake for which a program passes over a part of its config.
#[derive(Clone, Debug, Serialize)]
pub struct Flaw {
    pub trouble: Trouble,
    /// The `origin` of the one link that it can bear on; `None` if it may bear on any.
    pub within: Option<Origin>,
}

/// What the files make of the interfaces. Each `String` is an interface's name of today.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Plan {
    /// `NetConfig` shows them.
    #[serde(skip)]
    pub links: Vec<Link>,
    pub flaws: Vec<Flaw>,
    /// What keeps an interface down, though a file is meant for it.
    pub held_down: Vec<(String, Trouble)>,
    /// Why no file is meant for an interface, where something hints at that.
    pub unmatched: Vec<(String, Trouble)>,
}
