//! The `server` and `proxy-url` of a kubeconfig.

use std::{fmt, net::Ipv6Addr};

use serde::Serialize;

/// Without its user, password and query, which may be secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Url {
    /// In lower case.
    pub scheme: String,
    /// Without the brackets of an IPv6 address.
    pub host: String,
    pub port: u16,
    /// With no slash at its end.
    pub path: String,
}

impl Url {
    /// client-go's `DefaultServerURL`: a bare host and port is plain HTTP.
    pub fn server(text: &str) -> Option<Self> {
        let url = if text.contains("://") {
            Self::parse(text)?
        } else {
            Self::parse(&format!("http://{text}")).filter(|url| url.path.is_empty())?
        };
        ["http", "https"].contains(&&*url.scheme).then_some(url)
    }

    /// clientcmd's `parseProxyURL`.
    pub fn proxy(text: &str) -> Option<Self> {
        Self::parse(text).filter(|url| ["http", "https", "socks5"].contains(&&*url.scheme))
    }

    /// Go's `url.Parse`, less what cannot be dialled.
    fn parse(text: &str) -> Option<Self> {
        // A password with one of these in it ends the host early, and would be shown as the rest.
        let (_, after_scheme) = text.split_once("://")?;
        if after_scheme.split_once(['/', '?', '#']).is_some_and(|(_, tail)| tail.contains('@')) {
            return None;
        }
        let (scheme, rest) = text.split(['?', '#']).next()?.split_once("://")?;
        let scheme = scheme.to_ascii_lowercase();
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let authority = authority.rsplit('@').next()?;
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !authority.ends_with(']') => (host, port),
            _ => (authority, ""),
        };
        let port = match (port, &*scheme) {
            ("", "https") => 443,
            ("", "socks5") => 1080,
            ("", _) => 80,
            _ if port.starts_with('+') => return None,
            _ => port.parse().ok()?,
        };
        let is_plain = |c: char| c.is_alphanumeric() || "-._".contains(c);
        let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(address) => address.parse::<Ipv6Addr>().ok()?.to_string(),
            None if !host.is_empty() && host.chars().all(is_plain) => host.to_owned(),
            None => return None,
        };
        let path = path.trim_end_matches('/').replace(' ', "%20");
        (!text.contains(char::is_control)).then_some(Self { scheme, host, port, path })
    }

    pub fn is_tls(&self) -> bool {
        self.scheme == "https"
    }

    /// The host and port.
    pub fn authority(&self) -> String {
        let Self { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme, self.authority(), self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_server_as_client_go_does() {
        for (text, read) in [
            ("HTTPS://u:canary@api:6443//?t=canary", Some("https://api:6443")),
            ("https://[::1]/k8s/c-1/", Some("https://[::1]:443/k8s/c-1")),
            ("192.0.2.1:6443", Some("http://192.0.2.1:6443")),
            ("https://api:6443 ", None),
            ("https://api:99999", None),
            ("https:/api:6443", None),
            ("htps://api", None),
            ("https://${API}:6443", None),
            ("https://:6443", None),
        ] {
            assert_eq!(Url::server(text).map(|url| url.to_string()).as_deref(), read, "{text}");
        }
    }
}
