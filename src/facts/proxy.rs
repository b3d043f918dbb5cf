//! The kubelet's proxy, and what has to be reached without one.

use std::net::Ipv4Addr;

use serde::Serialize;

use crate::model::runtime::proxy::HttpsProxy;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Proxy {
    pub kubelet: Option<HttpsProxy>,
    /// `None` where the kubeconfig names no HTTPS server, or a proxy of its own.
    pub api_server: Option<Server>,
    /// The address at which pods reach the API server, where the cluster's DNS shows it.
    pub api_service: Option<Ipv4Addr>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Server {
    pub host: String,
    pub port: u16,
}
