//! The addresses and routes that the next boot gives.

use serde::Serialize;

pub use crate::model::net::Link;
use crate::{
    model::net::{Forecast, Loss},
    syntax::{Located, Origin},
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct NetConfig {
    /// The one with the default route first.
    pub links: Vec<Link>,
    /// The boot leaves the node without its network, so that what else `links` lack is a symptom.
    pub is_cut_off: bool,
    /// Why, unless NetworkManager leaves the interface down.
    pub loss: Option<Loss>,
    pub forecast: Forecast,
    /// The machine is in a cloud, which always leases it the same address.
    pub in_cloud: bool,
    /// A file of cloud-init's with a fixed address, which the next boot writes anew.
    pub rewritten: Option<Origin>,
    pub pods: PodNetwork,
}

/// Where the host's network config meets the CNI's.
#[derive(Clone, Debug, Default, Serialize)]
pub struct PodNetwork {
    /// The host's interfaces that the CNI config names.
    pub interfaces: Vec<Located<String>>,
    /// It is a plain bridge, for which no pod is known to add routes to other nodes.
    pub has_no_agent: bool,
    /// A `.network` file that also matches the interfaces of pods.
    pub taken: Option<Taken>,
    /// A plugin that needs routing rules of its own, which systemd-networkd deletes.
    pub rules_at_risk: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Taken {
    pub origin: Origin,
    /// Such as `veth*`.
    pub pattern: String,
    /// They are ports of a bridge, and are taken out of it.
    pub is_detached: bool,
}
