//! The resolver that the next boot gives, where another program than NetworkManager sets it up.

use std::net::IpAddr;

use serde::Serialize;

use crate::{
    model::net::Trouble,
    syntax::{Located, Origin},
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct BootResolver {
    /// The program that makes the lists.
    pub writer: &'static str,
    /// The file in which it lists the real nameservers.
    pub output: &'static str,
    /// Where the admin sets them.
    pub origin: Option<Origin>,
    pub servers: Change<IpAddr>,
    pub search: Change<String>,
    /// Why the host's lookups will not reach those servers.
    pub dead_end: Option<Trouble>,
    /// The API server's name, if only DNS has its address.
    pub server_name: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Change<T> {
    pub now: Vec<T>,
    /// `None` if it rests on something that was not seen, such as a lease.
    pub next: Option<Vec<Located<T>>>,
}

impl<T> Default for Change<T> {
    fn default() -> Self {
        Self { now: Vec::new(), next: None }
    }
}

impl<T: PartialEq> Change<T> {
    pub fn lost(&self) -> Vec<&T> {
        let Some(next) = &self.next else { return Vec::new() };
        self.now.iter().filter(|own| !next.iter().any(|it| it.value == **own)).collect()
    }

    pub fn gained(&self) -> impl Iterator<Item = &Located<T>> {
        self.next.iter().flatten().filter(|it| !self.now.contains(&it.value))
    }
}
