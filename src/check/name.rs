//! What Kubernetes takes as a node's name.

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
