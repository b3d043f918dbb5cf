//! The addresses and routes that the next boot gives.

use serde::Serialize;

pub use crate::model::net::Link;

#[derive(Clone, Debug, Default, Serialize)]
pub struct NetConfig {
    /// The one with the default route first.
    pub links: Vec<Link>,
    /// The boot leaves the node without its network, so that what else `links` lack is a symptom.
    pub is_cut_off: bool,
}
