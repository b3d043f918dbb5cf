//! What the resolvers say.

use std::{collections::BTreeMap, net::IpAddr};

use serde::Serialize;

use crate::{
    model::{Fact, glibc::Nameserver},
    syntax::{Located, Origin},
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Dns {
    /// The node's name, which is what was looked up.
    pub name: Fact<String>,
    /// By the system resolver.
    pub system: Fact<Answer<IpAddr>>,
    /// The entries of `/etc/hosts` for the name.
    pub hosts: Fact<Vec<Located<IpAddr>>>,
    /// The `hosts` line of `nsswitch.conf`, if it names no source that asks a nameserver.
    pub without_dns: Option<Origin>,
    /// In the order in which they are asked, a local stub's upstreams last.
    pub servers: Fact<Vec<Server>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Server {
    #[serde(flatten)]
    pub listed: Nameserver,
    pub role: Role,
    /// For the node's name, through the search list; `None` where there is no name to ask for.
    pub name: Option<Answer<IpAddr>>,
    /// For addresses of this node.
    pub pointers: BTreeMap<IpAddr, Answer<String>>,
    /// For a name that nobody has, under each search domain.
    pub decoys: BTreeMap<String, Answer<IpAddr>>,
    /// The best that it did on any question.
    pub health: Health,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Direct,
    /// It runs on this host, and may answer from `/etc/hosts` or the hostname.
    Stub,
    /// A stub forwards to it.
    Upstream,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Silent,
    /// It replies, and only with errors.
    Failing,
    Answers,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer<T> {
    Found(Vec<T>),
    NoSuchName,
    /// The name exists, without a record of this type.
    NoRecord,
    /// Such as `SERVFAIL`.
    Failure(String),
    /// Nothing that is DNS came back in time.
    Silent,
}

impl<T> Answer<T> {
    /// The records, or that there are none; `None` if the question stays open.
    pub fn settled(&self) -> Option<&[T]> {
        match self {
            Self::Found(records) => Some(records),
            Self::NoSuchName | Self::NoRecord => Some(&[]),
            Self::Failure(_) | Self::Silent => None,
        }
    }

    pub fn records(&self) -> &[T] {
        self.settled().unwrap_or_default()
    }

    pub fn health(&self) -> Health {
        match self {
            Self::Silent => Health::Silent,
            Self::Failure(_) => Health::Failing,
            _ => Health::Answers,
        }
    }
}

impl Dns {
    /// The servers that speak for DNS itself: a stub only where no other is known.
    pub fn real_servers(&self) -> impl Iterator<Item = &Server> {
        let servers = self.servers.known().map_or(&[][..], Vec::as_slice);
        let only_stubs = servers.iter().all(|server| server.role == Role::Stub);
        servers.iter().filter(move |server| only_stubs || server.role != Role::Stub)
    }

    /// What DNS itself says of the node's name.
    pub fn answer(&self) -> Option<&Answer<IpAddr>> {
        in_force(self.real_servers().filter_map(|server| server.name.as_ref()))
    }

    pub fn pointer(&self, address: IpAddr) -> Option<&Answer<String>> {
        in_force(self.real_servers().filter_map(|server| server.pointers.get(&address)))
    }

    /// Whether a search domain gives one of these addresses for any name.
    pub fn is_wildcard(&self, addresses: &[IpAddr]) -> bool {
        let decoys = self.servers.known().into_iter().flatten().flat_map(|s| s.decoys.values());
        decoys.flat_map(Answer::records).any(|address| addresses.contains(address))
    }

    pub fn decoy(&self, domain: &str) -> Option<&Answer<IpAddr>> {
        let servers = self.servers.known()?.iter();
        let answers = || servers.clone().filter_map(|server| server.decoys.get(domain));
        answers().find(|answer| !answer.records().is_empty()).or_else(|| in_force(answers()))
    }
}

/// A resolver goes on to the next server until one settles the question.
fn in_force<'a, T>(answers: impl Iterator<Item = &'a Answer<T>>) -> Option<&'a Answer<T>> {
    answers.min_by_key(|answer| std::cmp::Reverse(answer.health()))
}
