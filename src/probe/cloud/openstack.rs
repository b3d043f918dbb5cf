//! `cloud.conf`, against the fields of the in-tree provider and of the external one.

use super::value::{self, MAX_FAULTS, Type};
use crate::{
    facts::cloud::{Flaw, Keys},
    model::kubelet::go,
    root::Root,
    syntax::{SyntaxError, gcfg},
};

type Fields = &'static [(&'static str, Type)];

/// No key's name stands in two sections.
const IN_TREE: [(&str, Fields); 5] = [
    (
        "global",
        &[
            ("auth-url", Type::Url),
            ("username", Type::Text),
            ("user-id", Type::Text),
            ("password", Type::Secret),
            ("tenant-id", Type::Text),
            ("tenant-name", Type::Text),
            ("domain-id", Type::Text),
            ("domain-name", Type::Text),
            ("trust-id", Type::Text),
            ("region", Type::Shown),
            ("ca-file", Type::Path),
            ("secret-name", Type::Text),
            ("secret-namespace", Type::Text),
            ("kubeconfig-path", Type::Text),
        ],
    ),
    ("metadata", &[("search-order", Type::Shown), ("request-timeout", Type::Duration)]),
    (
        "blockstorage",
        &[
            ("bs-version", Type::Text),
            ("trust-device-path", Type::Bool),
            ("ignore-volume-az", Type::Bool),
            ("node-volume-attach-limit", Type::Int),
        ],
    ),
    (
        "loadbalancer",
        &[
            ("lb-version", Type::Text),
            ("lb-method", Type::Text),
            ("lb-provider", Type::Text),
            ("use-octavia", Type::Bool),
            ("subnet-id", Type::Text),
            ("floating-network-id", Type::Text),
            ("manage-security-groups", Type::Bool),
            ("nodesecuritygroupids", Type::Text),
            ("create-monitor", Type::Bool),
            ("monitor-delay", Type::Duration),
            ("monitor-timeout", Type::Duration),
            ("monitor-max-retries", Type::Int),
        ],
    ),
    ("route", &[("router-id", Type::Text)]),
];

/// The further keys in `[Global]` that the external provider signs in with.
const EXTERNAL: Fields = &[
    ("application-credential-id", Type::Text),
    ("application-credential-name", Type::Text),
    ("application-credential-secret", Type::Secret),
    ("trustee-id", Type::Text),
    ("trustee-password", Type::Secret),
    ("user-domain-id", Type::Text),
    ("user-domain-name", Type::Text),
    ("token", Type::Secret),
    ("use-clouds", Type::Bool),
];

/// Its further keys that are no plain text: cloud-provider-openstack's `pkg/openstack/openstack.go`.
const EXTERNAL_TYPED: [(&str, Fields); 2] = [
    (
        "loadbalancer",
        &[
            ("enabled", Type::Bool),
            ("internal-lb", Type::Bool),
            ("cascade-delete", Type::Bool),
            ("enable-ingress-hostname", Type::Bool),
            ("provider-requires-serial-api-calls", Type::Bool),
            ("max-shared-lb", Type::Int),
            ("monitor-max-retries-down", Type::Int),
        ],
    ),
    ("networking", &[("ipv6-support-disabled", Type::Bool)]),
];

/// The keys of the in-tree provider that the external one passes over, whatever they hold.
const DROPPED: [&str; 3] = ["use-octavia", "trust-device-path", "nodesecuritygroupids"];

pub fn parse(root: &Root, bytes: &[u8], is_external: bool) -> Result<Keys, SyntaxError> {
    let mut keys = Keys::default();
    // Only the entry in force is judged, as that may look at the disk.
    let mut last = std::collections::BTreeMap::new();
    let sections = gcfg::parse(bytes)?;
    for section in &sections {
        let typed = EXTERNAL_TYPED.iter().filter(|(name, _)| is_external && *name == section.name);
        for &(name, kind) in typed.flat_map(|(_, fields)| *fields) {
            let entries = section.entries.iter().filter(|entry| entry.key == name);
            keys.mistyped.extend(entries.filter_map(|entry| misfit(name, kind, entry)));
        }
        let known = IN_TREE.iter().find(|(name, _)| *name == section.name);
        let (Some((_, fields)), None) = (known, &section.subsection) else {
            let sub = if section.subsection.is_some() { " with a subsection" } else { "" };
            let name = format!("section [{}]{sub}", quotable(&section.name));
            keys.foreign.push(SyntaxError::new(section.line, name));
            continue;
        };
        for entry in &section.entries {
            let find = |fields: Fields| fields.iter().find(|(name, _)| *name == entry.key);
            let field = find(fields).or_else(|| {
                // A word alone, or base64 with its padding, may be a secret that lost its key.
                let has_value = entry.value.as_ref().is_some_and(|v| !matches!(&**v, "" | "="));
                let external = if section.name == "global" { find(EXTERNAL) } else { None };
                let key = quotable(if has_value || external.is_some() { &entry.key } else { "" });
                let name = format!("key {key} in [{}]", section.name);
                keys.foreign.push(SyntaxError::new(entry.line, name));
                external
            });
            let Some(&(name, kind)) = field else { continue };
            let is_default = name == "search-order" && entry.value.as_deref() == Some("");
            if !(is_external && (is_default || DROPPED.contains(&name))) {
                keys.mistyped.extend(misfit(name, kind, entry));
            }
            last.insert(name, (kind, entry));
        }
    }
    keys.foreign.truncate(MAX_FAULTS);
    keys.mistyped.truncate(MAX_FAULTS);
    for (name, (kind, entry)) in last {
        let text = match entry.as_bool() {
            Some(on) if kind == Type::Bool => &on.to_string(),
            _ => entry.value.as_deref().unwrap_or_default(),
        };
        let Some(mut setting) = value::setting(root, kind, text, entry.line) else { continue };
        if text.len() > 1 && text.starts_with('\'') && text.ends_with('\'') {
            setting.flaw = Some(Flaw::SingleQuotes);
        } else if entry.cut && kind == Type::Secret {
            setting.flaw = Some(Flaw::CutByComment);
        }
        keys.set.insert(name, setting);
    }
    Ok(keys)
}

fn quotable(name: &str) -> &str {
    let plain = name.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    if plain && (1..=40).contains(&name.len()) { name } else { "of this name" }
}

/// What the value must be, if it is not.
fn misfit(name: &str, kind: Type, entry: &gcfg::Entry) -> Option<SyntaxError> {
    let (fits, wanted) = match (kind, entry.value.as_deref()) {
        (Type::Bool, _) => (entry.as_bool().is_some(), "true or false"),
        (_, None) => (false, "followed by `=` and a value"),
        (Type::Int, Some(text)) => {
            let hex = text.strip_prefix("0x").is_some_and(|n| u64::from_str_radix(n, 16).is_ok());
            (hex || text.parse::<i64>().is_ok(), "a whole number")
        }
        (Type::Duration, Some(text)) => {
            (go::duration(text).is_some(), "a duration with a unit, like 30s")
        }
        (_, Some(text)) if name == "search-order" => {
            let known = |source: &str| matches!(source.trim(), "configDrive" | "metadataService");
            let fits = text.split(',').count() <= 2 && text.split(',').all(known);
            (fits, "configDrive, metadataService, or both with a comma between")
        }
        _ => return None,
    };
    (!fits).then(|| SyntaxError::new(entry.line, format!("{name} must be {wanted}")))
}
