//! Names of hosts, domains and nodes.

/// Whether a name is one that every unnamed host has.
pub fn is_placeholder(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["", "(none)", "localhost", "localhost4", "localhost6"].contains(&first_label(&name))
}

pub fn first_label(name: &str) -> &str {
    name.split_once('.').map_or(name, |(label, _)| label)
}

pub fn domain_of(name: &str) -> Option<&str> {
    name.split_once('.').map(|(_, domain)| domain).filter(|domain| !domain.is_empty())
}

/// Whether two names are the same, or one is the other's short form.
pub fn names_agree(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
        || first_label(a).eq_ignore_ascii_case(b)
        || first_label(b).eq_ignore_ascii_case(a)
}

/// In lower case, and without a final dot.
pub fn normal_domain(domain: &str) -> String {
    domain.trim_end_matches('.').to_ascii_lowercase()
}

pub fn is_domain(text: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    text.split('.').all(|label| (1..64).contains(&label.len()) && label.chars().all(allowed))
}

/// Why a name is no RFC 1123 subdomain, completing "the name …".
pub fn node_name_fault(name: &str) -> Option<String> {
    let allowed = |c: &char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(*c);
    if name.is_empty() {
        Some("is empty".into())
    } else if let Some(bad) = name.chars().find(|c| !allowed(c)) {
        Some(format!("holds {bad:?}, where only a-z, 0-9, `-` and `.` may stand"))
    } else if name.len() > 253 {
        Some("is longer than 253 characters".into())
    } else if name.split('.').any(|p| p.is_empty() || p.starts_with('-') || p.ends_with('-')) {
        Some("has a part that does not start and end with a letter or a digit".into())
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_rfc_1123() {
        for name in ["n", "node-1.example.test", "192.0.2.1"] {
            assert_eq!(node_name_fault(name), None, "{name}");
        }
        for name in ["", "a_b", "Node", "a.", "a..b", "-a", "a-.b", &"a".repeat(254)] {
            assert!(node_name_fault(name).is_some(), "{name}");
        }
    }
}
