//! What damage to a certificate or key says about the node.

use crate::{
    root::{Evidence, Root},
    syntax::x509::{self, Certificate, Damage},
};

/// Whoever made a copy may have masked or removed its secrets.
pub fn counts(root: &Root, damage: Damage) -> bool {
    match root.evidence() {
        Evidence::Complete => true,
        Evidence::DiskOnly | Evidence::Unjoined => {
            matches!(damage, Damage::Empty | Damage::Zeroed | Damage::CutOff)
        }
        Evidence::Partial => false,
    }
}

/// Why this text gives a certificate no key, as the rest of a sentence about it.
pub fn key_problem(root: &Root, text: &[u8], certificate: &Certificate) -> Option<String> {
    match x509::key(text) {
        Ok(key) => (key.belongs_to(certificate) == Some(false))
            .then(|| "holds the private key of another certificate".into()),
        Err(damage) => counts(root, damage).then(|| damage.to_string()),
    }
}
