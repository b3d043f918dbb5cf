//! The control plane's certificates, keys and kubeconfigs on this host.

use std::net::IpAddr;

use jiff::Timestamp;
use serde::{Serialize, Serializer};

use crate::{
    model::{Gap, static_pod::Program},
    platform::{PkiEntry, Role},
    syntax::Located,
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Certificates {
    pub credentials: Vec<Credential>,
    /// What kept one from being judged.
    pub unseen: Vec<Gap>,
}

/// A certificate with its key, a CA, a kubeconfig, or a key on its own.
#[derive(Clone, Debug, Serialize)]
pub struct Credential {
    /// `None` for one that a flag or a config names, and the platform knows nothing of.
    #[serde(rename = "name", serialize_with = "by_name")]
    pub entry: Option<&'static PkiEntry>,
    pub path: String,
    /// The file of its key, where that is another.
    pub key: Option<String>,
    /// The static pod that names it.
    pub user: Option<Program>,
    pub validity: Option<Validity>,
    pub fault: Option<Located<Fault>>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Validity {
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    /// Completes "the file …".
    Unusable(String),
    WrongKey,
    /// The CA in this file did not sign it.
    WrongIssuer(String),
    /// A CA that signed none of the certificates that should be from it.
    SignedNone,
    /// The API server advertises an address that is not among its names.
    LacksAddress(IpAddr),
}

fn by_name<S: Serializer>(entry: &Option<&PkiEntry>, serializer: S) -> Result<S::Ok, S::Error> {
    entry.map(|entry| entry.name).serialize(serializer)
}

impl Credential {
    pub fn role(&self) -> Role {
        self.entry.map_or(Role::Component, |entry| entry.role)
    }
}

impl Certificates {
    /// When each ends, in seconds since the epoch. The names are the platform's, each once.
    pub fn expiries(&self) -> impl Iterator<Item = (&'static str, i64)> {
        let end = |one: &Credential| Some((one.entry?.name, one.validity?.not_after.as_second()));
        self.credentials.iter().filter_map(end)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::platform;

    #[test]
    fn the_expiries_have_few_names_and_none_twice() {
        let mut names = BTreeSet::new();
        for pki in platform::ALL.iter().flat_map(|platform| &platform.cluster.hosting.pki) {
            let end = Timestamp::from_second(7).unwrap();
            let credential = |entry| Credential {
                entry,
                path: String::new(),
                key: None,
                user: None,
                validity: Some(Validity { not_before: Timestamp::MIN, not_after: end }),
                fault: None,
            };
            let credentials = pki.entries.iter().map(Some).chain([None]).map(credential).collect();
            let all = Certificates { credentials, unseen: Vec::new() };
            let own = BTreeSet::from_iter(all.expiries());
            assert_eq!(own.len(), pki.entries.len());
            for issuer in pki.entries.iter().flat_map(|entry| entry.issuers) {
                assert!(own.contains(&(issuer, 7)), "{issuer}");
            }
            names.extend(own);
        }
        assert!(names.contains(&("apiserver", 7)) && names.len() <= 25, "{names:?}");
    }
}
