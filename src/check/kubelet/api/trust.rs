//! Whether the kubelet and its API server take each other's certificates.

use super::Subject;
use crate::{
    check::Finding,
    facts::{
        When,
        api::{Credential, Distrust, Handshake, Trust},
    },
    syntax::{
        Located, Origin,
        x509::{self, Certificate},
    },
};

const NOTICE: i64 = 30 * 24 * 3600;
const LISTED: usize = 8;
const NEW_CA: &str = "Give the kubeconfig the cluster's present CA, from a working node or the \
                      control plane's ca.crt, as `certificate-authority-data`.";

impl Subject<'_> {
    pub fn server_is_distrusted(&self, handshake: Option<&Handshake>) -> Option<Finding> {
        let (client, handshake) = (self.client, handshake?);
        let (url, own) = (&client.server.value, handshake.chain.first()?);
        let renew = "Renew the API server's certificate, on the control plane.";
        let fail = |message: String, fix: &str| {
            Finding::fail("untrusted-server", self.when(), message, fix)
        };
        Some(match (handshake.distrust(client, self.now)?, &client.trust) {
            (Distrust::UnknownAuthority, Trust::Named(cas)) => fail(
                format!("the certificate of {url} is not from the kubeconfig's CA"),
                &format!("If `server` is right: {NEW_CA}"),
            )
            .at(&cas.origin),
            (Distrust::UnknownAuthority, _) => fail(
                format!("the kubeconfig names no CA, and none of the host's vouches for {url}"),
                NEW_CA,
            )
            .at(&client.server.origin),
            (Distrust::OtherName, _) => {
                let addresses = own.addresses.iter().map(ToString::to_string);
                let names = own.dns_names.iter().cloned().chain(addresses).take(LISTED);
                let (key, origin) = match &client.server_name {
                    Some(name) => ("tls-server-name", &name.origin),
                    None => ("server", &client.server.origin),
                };
                let message =
                    format!("the certificate of {url} is not for {:.253}", client.expected_name());
                let names = Vec::from_iter(names).join(", ");
                fail(message, &format!("In `{key}`, use one of its names: {names}.")).at(origin)
            }
            (Distrust::Expired(end), _) => {
                self.fails_by_date(format!("the certificate of {url} expired at {end}"), renew)
            }
            (Distrust::NotYetValid(start), _) => self.fails_by_date(
                format!("the certificate of {url} is not valid before {start}"),
                "Set this node's clock right, or the control plane's.",
            ),
        })
    }

    pub fn client_is_distrusted(&self, handshake: Option<&Handshake>) -> Option<Finding> {
        let (url, renew) = (&self.client.server.value, self.renew);
        // What answers plain HTTP is a local proxy, which signs in for the kubelet.
        if self.client.credential == Credential::None && url.is_tls() {
            let message = "the kubeconfig's context leads to no user with a credential";
            let fix = format!(
                "Correct the context's `user`, or restore that user. Failing that: {renew}"
            );
            return Some(
                Finding::fail("no-credential", self.when(), message, fix)
                    .at(&self.client.server.origin),
            );
        }
        let certificate = self.kubelet.certificate.known()?;
        let chain = &certificate.content.as_ref().ok()?.chain;
        if let Credential::Impersonating(line) = self.client.credential
            && certificate.content.as_ref().is_ok_and(|subject| subject.in_nodes_group)
        {
            let message = "the kubeconfig's user acts `as` another, which a node may not";
            let origin = Origin::line(&self.client.server.origin.path, line);
            return Some(
                Finding::fail("impersonation", self.when(), message, "Remove `as`.").at(&origin),
            );
        } else if self.client.credential != Credential::Certificate {
            return None;
        }
        // One that is not for a client is the finding of kubelet.certificate.
        let issuer = &chain.first().filter(|own| own.is_for_clients)?.issuer;
        let is_listed = |names: &[String]| chain.iter().any(|own| names.contains(&own.issuer));
        let why = match handshake.map(|handshake| handshake.client_issuers.as_deref()) {
            Some(None) => {
                let message =
                    format!("{url} asks for no client certificate, so the kubelet cannot sign in");
                let fix = "Name the API server itself in `server`, or a balancer that passes TLS through.";
                return Some(
                    Finding::fail("no-client-auth", self.when(), message, fix)
                        .at(&self.client.server.origin),
                );
            }
            Some(Some(names)) if !names.is_empty() && !is_listed(names) => "which it does not list",
            _ if self.is_from_namesake(chain) => "another CA than the cluster's of that name",
            _ => return None,
        };
        let message =
            format!("{url} does not trust the client certificate: it is from {issuer}, {why}");
        let fix = format!("Restore the node's own certificate. Failing that: {renew}");
        let when = self.kubelet.loaded_bites(certificate.written.max(self.client.written));
        Some(Finding::fail("untrusted-client", when, message, fix).at(&certificate.origin))
    }

    /// Every cluster's CA has the same name, so the server's list does not tell them apart.
    fn is_from_namesake(&self, chain: &[Certificate]) -> bool {
        let Trust::Named(Located { value: cas, .. }) = &self.client.trust else { return false };
        cas.iter().any(|ca| chain.iter().any(|own| own.issuer == ca.subject))
            && x509::is_trusted(chain, cas) == Some(false)
    }

    /// Of the CAs that vouch for the server, or may, the one that lasts longest.
    pub fn ca_ends(&self, handshake: Option<&Handshake>) -> Option<Finding> {
        let Trust::Named(Located { value: cas, origin }) = &self.client.trust else { return None };
        let vouches = |ca: &&Certificate| {
            let cas = std::slice::from_ref(*ca);
            handshake.is_none_or(|seen| x509::is_trusted(&seen.chain, cas) != Some(false))
        };
        let end = cas.iter().filter(vouches).map(|ca| ca.not_after).max()?;
        let finding = match end.as_second() - self.now {
            ..0 => self.fails_by_date(format!("the kubeconfig's CA expired at {end}"), NEW_CA),
            0..NOTICE => Finding::warn(
                "ca-expires",
                When::Now,
                format!("the kubeconfig's CA expires at {end}"),
                "Renew the cluster's CA, and give each node's kubeconfig the new one.",
            ),
            _ => return None,
        };
        Some(finding.at(origin))
    }
}
