//! Turns a config file's value into a fact that holds no secret.

use crate::{
    facts::cloud::{Flaw, Setting},
    root::{Cause, Root},
    syntax::secret::HIDDEN,
};

/// More faults than this in one file are not listed.
pub const MAX_FAULTS: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    /// Text that a check reads, and that may be shown.
    Shown,
    Text,
    Secret,
    Path,
    Url,
    Bool,
    Int,
    Float,
    Duration,
    List,
    Map,
}

/// `None` for an empty value, which both providers take as not set.
pub fn setting(root: &Root, kind: Type, text: &str, line: u32) -> Option<Setting> {
    let absent = || root.metadata(text).is_err_and(|error| error.cause == Cause::Absent);
    let flaw = match kind {
        _ if text.is_empty() => return None,
        _ if is_placeholder(text) => Some(Flaw::Placeholder),
        Type::Path if absent() => Some(Flaw::NoSuchFile),
        Type::Url if !is_url(text) => Some(Flaw::NotAUrl),
        _ => None,
    };
    // A slip in indentation or quoting can join the next line, and its secret, to this value.
    let tame = |c: char| c.is_alphanumeric() || " -_.,()".contains(c);
    let value = match kind {
        Type::Bool if text.len() > "false".len() => None,
        Type::Shown | Type::Bool if text.len() <= 90 && text.chars().all(tame) => Some(text.into()),
        Type::Shown => Some(HIDDEN.into()),
        // Of an address, only the version of the API counts.
        Type::Url => Some(text.trim_end_matches('/').rsplit('/').next().unwrap_or_default())
            .filter(|version| matches!(*version, "v2.0" | "v3"))
            .map(Into::into),
        _ => None,
    };
    Some(Setting { line, value, sensitive: kind == Type::Secret && flaw.is_none(), flaw })
}

fn is_url(text: &str) -> bool {
    let url = text.parse::<hyper::Uri>();
    url.is_ok_and(|url| matches!(url.scheme_str(), Some("http" | "https")))
}

/// What examples and unfilled templates hold, and AKS's `msi`.
fn is_placeholder(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let bare = text.replace(['-', '_', ' '], "");
    let wrapped = |open, close| text.starts_with(open) && text.ends_with(close);
    let repeats = |c| bare.len() >= 3 && bare.chars().all(|other| other == c);
    ["msi", "changeme", "replaceme", "todo", "fixme", "placeholder"].contains(&&*bare)
        || ["your-", "your_"].iter().any(|start| text.starts_with(start))
        || repeats('x')
        || (repeats('0') && text.contains('-'))
        || wrapped("<", ">")
        || wrapped("${", "}")
        || (text.contains("{{") && text.contains("}}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_placeholders_from_odd_values() {
        for text in ["xxxx-XXXX", "<tenant id>", "{{ id }}", "${ID}", "CHANGE_ME", "000-000", "msi"]
        {
            assert!(is_placeholder(text), "{text}");
        }
        for text in ["xx", "a<b>", "$ecret", "yourkshire-rg", "0000", "msi-rg", "xxx1"] {
            assert!(!is_placeholder(text), "{text}");
        }
    }
}
