//! The addresses that the API server and etcd are bound to, and where the host gets them.

use std::net::IpAddr;

use serde::Serialize;

use crate::{
    model::{Fact, Gap, net::Source, static_pod::Program},
    syntax::Origin,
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
