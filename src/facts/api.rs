//! The kubelet's API server: how its kubeconfig leads there, and what a stranger sees of it.

use std::time::SystemTime;

use serde::Serialize;

use crate::{
    model::Fact,
    syntax::{
        Located, Origin,
        kubeconfig::Url,
        x509::{self, Certificate},
    },
};

/// What the kubelet's next start makes of its kubeconfig.
#[derive(Clone, Debug, Serialize)]
pub struct Client {
    pub server: Located<Url>,
    /// `tls-server-name`
    pub server_name: Option<Located<String>>,
    pub trust: Trust,
    /// `proxy-url`, where the kubelet heeds it.
    pub proxy: Option<Located<Url>>,
    pub credential: Credential,
    /// When the kubeconfig or its CA was written, unless by the kubelet itself.
    #[serde(skip)]
    pub written: Option<SystemTime>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    Named(Located<Vec<Certificate>>),
    /// No CA is named, which leaves those of the host.
    Host,
    /// Plain HTTP, or `insecure-skip-tls-verify`.
    Anyone,
    /// A copy leaves the CA out.
    Unseen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Credential {
    Certificate,
    /// A token, a password or a plugin: only the server can tell what it is worth.
    Other,
    /// A certificate, to act `as` another user: with the line that says so.
    Impersonating(u32),
    None,
}

#[derive(Clone, Debug, Serialize)]
pub struct Api {
    /// Skipped in a copy, and with `cluster.probe = false`.
    pub contact: Fact<Contact>,
    /// The entry that alone resolves the server's name, in a file that the next boot rewrites.
    pub lost_at_boot: Fact<Option<Origin>>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Contact {
    pub handshake: Option<Handshake>,
    pub failure: Option<Failure>,
    /// Such as `v1.34.3`. A server may keep it from strangers.
    pub version: Option<String>,
    /// By how many seconds this host's clock is ahead of the server's.
    pub clock_ahead: Option<i64>,
    /// An earlier run reached this very server.
    pub was_reached: bool,
    /// Only the proxy was reached, since nodevet cannot go through it.
    pub ends_at_proxy: bool,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Handshake {
    /// The server's certificate, and those that follow it.
    pub chain: Vec<Certificate>,
    /// The host's CAs that have the name of an issuer in the chain, where the host's count.
    #[serde(skip)]
    pub host_cas: Vec<Certificate>,
    /// The issuers whose client certificates it asks for; `None` if it asks for no certificate.
    pub client_issuers: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    NoSuchName,
    /// No connection, or no answer on it.
    Silent(String),
    Proxy(String),
    /// What answers is no API server, or no working one.
    Answer(String),
    /// The API is at the server's root, and not under the path of the URL.
    Path,
}

/// Why the kubelet will not talk to the server: Go's `Certificate.Verify`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distrust {
    UnknownAuthority,
    OtherName,
    Expired(jiff::Timestamp),
    NotYetValid(jiff::Timestamp),
}

impl Client {
    /// What the kubelet connects to: its proxy, or else the server.
    pub fn first_hop(&self) -> &Located<Url> {
        self.proxy.as_ref().unwrap_or(&self.server)
    }

    /// The name that the server's certificate has to bear.
    pub fn expected_name(&self) -> &str {
        self.server_name.as_ref().map_or(&self.server.value.host, |name| &name.value)
    }
}

impl Handshake {
    pub fn distrust(&self, client: &Client, now: i64) -> Option<Distrust> {
        let cas = match &client.trust {
            Trust::Named(cas) => &cas.value,
            Trust::Host => &self.host_cas,
            Trust::Anyone | Trust::Unseen => return None,
        };
        let own = self.chain.first()?;
        if x509::is_trusted(&self.chain, cas) == Some(false) {
            Some(Distrust::UnknownAuthority)
        } else if !own.is_valid_for(client.expected_name()) {
            Some(Distrust::OtherName)
        } else if now > own.not_after.as_second() {
            Some(Distrust::Expired(own.not_after))
        } else {
            (now < own.not_before.as_second()).then_some(Distrust::NotYetValid(own.not_before))
        }
    }
}
