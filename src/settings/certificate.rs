//! Certificates mean the names in them, so that a renewal changes nothing.

use base64::{Engine, prelude::BASE64_STANDARD};
use ring::digest::{SHA256, digest};
use x509_parser::pem::Pem;

use super::{Parsed, Sink, Value};
use crate::syntax::SyntaxError;

pub fn read(path: &str, bytes: &[u8], sink: &mut Sink) -> Parsed {
    let name = path.rsplit('/').next().unwrap_or_default();
    let trusted = name.split(['-', '_', '.']).any(|word| word == "ca");
    let contents = contents(bytes, trusted);
    let contents = contents.ok_or_else(|| SyntaxError::new(1, "it is not valid PEM"))?;
    sink.put(&["contents"], contents, 1)
}

/// The meaning of a kubeconfig's `…-data` key.
pub fn embedded(key: &str, text: Option<&str>) -> Option<Value> {
    let trusted = match key {
        "certificate-authority-data" => true,
        "client-certificate-data" | "client-key-data" => false,
        _ => return None,
    };
    contents(&BASE64_STANDARD.decode(text?).ok()?, trusted)
}

/// In a bundle of `trusted` authorities each one counts, and so does its public key: every
/// cluster's authority has the same name. Elsewhere the first certificate is the one in use.
fn contents(bytes: &[u8], trusted: bool) -> Option<Value> {
    let (mut items, mut certified) = (std::collections::BTreeSet::new(), false);
    for block in Pem::iter_from_buffer(bytes) {
        let block = block.ok()?;
        if block.label.ends_with("PRIVATE KEY") {
            items.insert("a private key".to_owned());
        } else if block.label == "CERTIFICATE" && (trusted || !certified) {
            certified = true;
            let certificate = block.parse_x509().ok()?;
            let mut name = certificate.subject().to_string();
            if trusted {
                let hash = digest(&SHA256, certificate.public_key().raw);
                name += &format!(" ({})", hex::encode(&hash.as_ref()[..8]));
            }
            items.insert(name);
            let others = certificate.subject_alternative_name().ok()?;
            let others = others.iter().flat_map(|names| &names.value.general_names);
            items.extend(others.map(ToString::to_string));
        }
    }
    (!items.is_empty()).then(|| Value::list(items))
}
