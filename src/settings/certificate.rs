//! Certificates mean the names in them, so that a renewal changes nothing.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Parsed, Sink, Value};
use crate::syntax::{
    SyntaxError,
    x509::{self, Damage},
};

pub fn read(path: &str, bytes: &[u8], sink: &mut Sink) -> Parsed {
    let name = path.rsplit('/').next().unwrap_or_default();
    let trusted = name.split(['-', '_', '.']).any(|word| word == "ca");
    let contents = contents(bytes, trusted);
    let contents = contents.map_err(|damage| SyntaxError::new(1, format!("it {damage}")))?;
    sink.put(&["contents"], contents, 1)
}

/// The meaning of a kubeconfig's `…-data` key.
pub fn embedded(key: &str, text: Option<&str>) -> Option<Value> {
    let trusted = match key {
        "certificate-authority-data" => true,
        "client-certificate-data" | "client-key-data" => false,
        _ => return None,
    };
    contents(&BASE64_STANDARD.decode(text?).ok()?, trusted).ok()
}

/// In a bundle of `trusted` authorities each one counts, and so does its public key: every
/// cluster's authority has the same name. Elsewhere the first certificate is the one in use.
fn contents(bytes: &[u8], trusted: bool) -> Result<Value, Damage> {
    let mut items = BTreeSet::from_iter(x509::holds_key(bytes).then(|| "a private key".to_owned()));
    let certificates = match x509::certificates(bytes) {
        Err(Damage::NoCertificate) if !items.is_empty() => Vec::new(),
        other => other?,
    };
    for certificate in certificates.into_iter().take(if trusted { usize::MAX } else { 1 }) {
        let mut name = certificate.subject;
        if trusted {
            name += &format!(" ({})", &certificate.key_id[..16]);
        }
        items.insert(name);
        items.extend(certificate.alternative_names);
    }
    Ok(Value::list(items))
}
