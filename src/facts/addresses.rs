//! The addresses that the API server and etcd are bound to, and where the host gets them.

use std::net::IpAddr;

use serde::Serialize;

use crate::{
    model::{Fact, Gap, static_pod::Program},
    syntax::{Located, Origin},
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Addresses {
    /// Each once, and none that every host has.
    pub used: Vec<Address>,
    /// The machine is in a cloud, which always leases it the same address.
    pub in_cloud: bool,
    /// What kept a setting from being read.
    pub unseen: Vec<Gap>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Address {
    pub address: IpAddr,
    /// The first program that listens on it, or failing that advertises it.
    pub program: Program,
    pub origin: Origin,
    /// False if it is only advertised, as a virtual or a translated address may be.
    pub is_bound: bool,
    pub on_host: Fact<bool>,
    pub source: Fact<Source>,
}

/// What gives the host an address at boot.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// A file of the network config, or a lease without end.
    Fixed(Origin),
    /// The path of a DHCP lease.
    Leased(String),
    /// Nothing, and the network config has this other address in its subnet.
    Replaced(Located<IpAddr>),
    /// None of the files that nodevet knows.
    Other,
}
