//! Which requests of a Go program go through a proxy. Follows `golang.org/x/net/http/httpproxy`.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::Serialize;

use crate::{model::systemd::Environment, syntax::Origin};

/// The proxy itself is never shown: its URL often holds a password.
#[derive(Clone, Serialize)]
pub struct HttpsProxy {
    pub set_at: Origin,
    /// Where `NO_PROXY` is set.
    pub exceptions_at: Option<Origin>,
    #[serde(skip)]
    exceptions: String,
    #[serde(skip)]
    url: String,
}

impl std::fmt::Debug for HttpsProxy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the proxy at {}", self.set_at)
    }
}

impl HttpsProxy {
    pub fn of(environment: &Environment) -> Option<Self> {
        let variable = |name: &str| {
            let spellings = [name.to_owned(), name.to_lowercase()];
            let mut set = spellings.iter().filter_map(|name| environment.variables.get(name));
            set.find(|variable| !variable.value.is_empty())
        };
        let exceptions = variable("NO_PROXY");
        let proxy = variable("HTTPS_PROXY")?;
        Some(Self {
            set_at: proxy.origin.clone(),
            url: proxy.value.clone(),
            exceptions_at: exceptions.map(|variable| variable.origin.clone()),
            exceptions: exceptions
                .map(|variable| variable.value.to_lowercase())
                .unwrap_or_default(),
        })
    }

    /// For connecting alone. Go takes one without a scheme for `http://`.
    pub fn url(&self) -> String {
        if self.url.contains("://") { self.url.clone() } else { format!("http://{}", self.url) }
    }

    /// `host` is in lower case, and without brackets.
    pub fn spares(&self, host: &str, port: u16) -> bool {
        let address = host.parse::<IpAddr>().ok();
        if host == "localhost" || address.is_some_and(|address| address.is_loopback()) {
            return true;
        }
        self.exceptions.split(',').map(str::trim).any(|entry| {
            if let Ok(network) = entry.parse::<IpNet>() {
                return address.is_some_and(|address| network.contains(&address));
            }
            let name = match entry.rsplit_once(':') {
                _ if entry.parse::<IpAddr>().is_ok() => entry,
                Some((name, own)) if own.parse() == Ok(port) => name.trim_matches(['[', ']']),
                Some(_) => return false,
                None => entry,
            };
            let domain = name.strip_prefix('*').unwrap_or(name);
            match address {
                _ if entry == "*" => true,
                Some(address) => name.parse() == Ok(address),
                None if domain.starts_with('.') => host.ends_with(domain),
                None => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_as_go_does() {
        let spares = |exceptions: &str, host| {
            let set_at = Origin::file("/a");
            HttpsProxy {
                set_at,
                exceptions_at: None,
                exceptions: exceptions.into(),
                url: String::new(),
            }
            .spares(host, 6443)
        };
        for list in ["*", "a.test", ".a.test", "*.a.test", "x, api.a.test:6443"] {
            assert!(spares(list, "api.a.test"), "{list}");
        }
        for list in ["", "pi.a.test", ".api.a.test", "api.a.test:443", "x api.a.test", "api.*"] {
            assert!(!spares(list, "api.a.test"), "{list}");
        }
        assert!(
            spares("10.0.0.0/8", "10.1.2.3") && spares("fd00::1", "fd00::1") && spares("", "::1")
        );
        assert!(!spares("10.*,.3,10.1.2.4", "10.1.2.3"));
    }
}
