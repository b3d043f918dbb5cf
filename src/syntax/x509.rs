//! Certificates and private keys in PEM, as Go's programs load them. No result holds a private key.

mod pem;
#[cfg(test)]
mod tests;

use std::net::IpAddr;

use jiff::Timestamp;
pub use pem::Damage;
use ring::digest::{SHA256, digest};
use rustls::{crypto::ring::sign::any_supported_type, pki_types::PrivateKeyDer};
use serde::Serialize;
use x509_parser::{error::X509Error, extensions::GeneralName, parse_x509_certificate};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Certificate {
    /// As in `O=system:nodes, CN=system:node:one`.
    pub subject: String,
    pub issuer: String,
    pub common_name: Option<String>,
    pub organizations: Vec<String>,
    /// Alternative names of every kind, as in `DNSName(one)`.
    pub alternative_names: Vec<String>,
    /// The IP addresses among them.
    pub addresses: Vec<IpAddr>,
    /// The DNS names among them.
    pub dns_names: Vec<String>,
    /// Its extended key usage, if it has one, allows a TLS client.
    pub is_for_clients: bool,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
    pub is_ca: bool,
    /// The SHA-256 of its public key, in hex.
    pub key_id: String,
    #[serde(skip)]
    der: Vec<u8>,
}

/// Every certificate of a bundle, and at least one: client-go's `cert.ParseCertsPEM`.
pub fn certificates(pem: &[u8]) -> Result<Vec<Certificate>, Damage> {
    let blocks = pem::blocks(pem, |label| label == "CERTIFICATE", Damage::NoCertificate)?;
    blocks.iter().map(|der| Certificate::from_der(der)).collect()
}

/// Those of a bundle that parse, and at least one: `CertPool.AppendCertsFromPEM`.
pub fn pool(pem: &[u8]) -> Result<Vec<Certificate>, Damage> {
    let blocks = pem::blocks(pem, |label| label == "CERTIFICATE", Damage::NoCertificate)?;
    let parsed = Vec::from_iter(blocks.iter().filter_map(|der| Certificate::from_der(der).ok()));
    if parsed.is_empty() { Err(Damage::Malformed) } else { Ok(parsed) }
}

/// The first certificate, which is the one that its owner presents.
pub fn certificate(pem: &[u8]) -> Result<Certificate, Damage> {
    let blocks = pem::blocks(pem, |label| label == "CERTIFICATE", Damage::NoCertificate)?;
    Certificate::from_der(&blocks[0])
}

/// Whether there is a private key's block, of whatever worth.
pub fn holds_key(pem: &[u8]) -> bool {
    pem::blocks(pem, is_key, Damage::NoKey).is_ok()
}

/// The first private key: `tls.X509KeyPair`.
pub fn key(pem: &[u8]) -> Result<Key, Damage> {
    let der = pem::blocks(pem, is_key, Damage::NoKey)?.swap_remove(0);
    if pem::is_encrypted(pem) {
        return Err(Damage::Encrypted);
    }
    x509_parser::der_parser::parse_der(&der).map_err(|_| Damage::Malformed)?;
    let der = PrivateKeyDer::try_from(der).map_err(|_| Damage::Malformed)?;
    let key = any_supported_type(&der).ok();
    Ok(Key { id: key.and_then(|key| key.public_key().map(|public| key_id(&public))) })
}

fn is_key(label: &str) -> bool {
    label == "PRIVATE KEY" || label.ends_with(" PRIVATE KEY")
}

fn key_id(public_key: &[u8]) -> String {
    hex::encode(digest(&SHA256, public_key))
}

/// What is public of a private key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    id: Option<String>,
}

impl Key {
    /// `None` for a key that `ring` does not take, such as one on P-521.
    pub fn belongs_to(&self, certificate: &Certificate) -> Option<bool> {
        Some(*self.id.as_ref()? == certificate.key_id)
    }
}

impl Certificate {
    pub fn from_der(der: &[u8]) -> Result<Self, Damage> {
        let (_, parsed) = parse_x509_certificate(der).map_err(|_| Damage::Malformed)?;
        let names = parsed.subject_alternative_name().map_err(|_| Damage::Malformed)?;
        let names = names.map_or(&[][..], |names| &names.value.general_names);
        let address = |name: &GeneralName| match *name {
            GeneralName::IPAddress(bytes) => (<[u8; 4]>::try_from(bytes).map(IpAddr::from))
                .or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
                .ok(),
            _ => None,
        };
        let dns_name = |name: &GeneralName| match *name {
            GeneralName::DNSName(name) => Some(name.to_ascii_lowercase()),
            _ => None,
        };
        let usage = parsed.extended_key_usage().map_err(|_| Damage::Malformed)?;
        let text =
            |name: &x509_parser::x509::AttributeTypeAndValue| name.as_str().ok().map(Into::into);
        // The customary "never", the last second of 9999, is just past what a `Timestamp` holds.
        let time = |seconds| Timestamp::from_second(seconds).unwrap_or(Timestamp::MAX);
        Ok(Self {
            subject: parsed.subject().to_string(),
            issuer: parsed.issuer().to_string(),
            common_name: parsed.subject().iter_common_name().last().and_then(text),
            organizations: parsed.subject().iter_organization().filter_map(text).collect(),
            alternative_names: names.iter().map(ToString::to_string).collect(),
            addresses: names.iter().filter_map(address).collect(),
            dns_names: names.iter().filter_map(dns_name).collect(),
            is_for_clients: usage.is_none_or(|usage| usage.value.any || usage.value.client_auth),
            not_before: time(parsed.validity().not_before.timestamp()),
            not_after: time(parsed.validity().not_after.timestamp()),
            is_ca: parsed.is_ca(),
            key_id: key_id(parsed.public_key().raw),
            der: der.to_vec(),
        })
    }

    /// Whether a server may present it under this name or address: `VerifyHostname`.
    pub fn is_valid_for(&self, host: &str) -> bool {
        if let Ok(address) = host.parse::<IpAddr>() {
            return self.addresses.iter().any(|own| own.to_canonical() == address.to_canonical());
        }
        let host = host.strip_suffix('.').unwrap_or(host).to_ascii_lowercase();
        let domain = host.split_once('.').map(|(_, domain)| domain);
        let fits = |name: &String| match name.strip_prefix("*.") {
            Some(rest) => domain == Some(rest),
            None => *name == host,
        };
        self.dns_names.iter().any(fits)
    }

    /// By name and by signature, since every cluster's CA has the same name. Dates play no part.
    /// `None` where the names agree and `ring` does not know the algorithm.
    pub fn is_signed_by(&self, ca: &Self) -> Option<bool> {
        let (_, own) = parse_x509_certificate(&self.der).ok()?;
        let (_, ca) = parse_x509_certificate(&ca.der).ok()?;
        if own.issuer().as_raw() != ca.subject().as_raw() {
            return Some(false);
        }
        let is_short = matches!(
            ca.public_key().parsed(),
            Ok(x509_parser::public_key::PublicKey::RSA(key)) if key.modulus.len() < 256
        );
        match own.verify_signature(Some(ca.public_key())) {
            Ok(()) => Some(true),
            Err(X509Error::SignatureVerificationError) if !is_short => Some(false),
            Err(_) => None,
        }
    }
}

/// Whether the first of `chain` leads, through those that follow it, to one of `trusted`.
/// `None` where that hangs on a signature that could not be checked.
pub fn is_trusted(chain: &[Certificate], trusted: &[Certificate]) -> Option<bool> {
    const LONGEST_CHAIN: usize = 8;
    let (mut current, mut is_sure) = (chain.first()?, true);
    let mut signs = |ca: &Certificate, certificate: &Certificate| {
        let signed = certificate.is_signed_by(ca);
        is_sure &= signed.is_some();
        signed == Some(true)
    };
    for _ in 0..LONGEST_CHAIN {
        if trusted.iter().any(|ca| ca == current || signs(ca, current)) {
            return Some(true);
        }
        match chain.iter().find(|ca| *ca != current && signs(ca, current)) {
            Some(issuer) => current = issuer,
            None => break,
        }
    }
    is_sure.then_some(false)
}
