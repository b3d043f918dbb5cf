//! Variables' values, as the installer takes them.

use std::borrow::Cow;

use serde_json::Value;

use crate::syntax::secret;

/// The variable of this name is a template or is vaulted, so only a playbook run knows its value.
#[derive(Clone)]
pub struct Opaque(pub String);

pub type OrOpaque<T> = Result<T, Opaque>;

pub fn is_opaque(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains("{{") || text.contains("{%"),
        _ => value.get("__ansible_vault").is_some(),
    }
}

/// A value, or a part of one, of the variable `key`.
pub fn readable<'a>(key: &str, value: &'a Value) -> OrOpaque<&'a Value> {
    if is_opaque(value) { Err(Opaque(key.into())) } else { Ok(value) }
}

/// As Python prints it.
pub fn text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        _ => value.to_string().into(),
    }
}

/// Ansible's `bool` filter.
pub fn is_true(value: &Value) -> bool {
    matches!(&*text(value).to_ascii_lowercase(), "true" | "yes" | "on" | "1")
}

/// A list or a map. In an INI file, JSON that is not also Python (it says `true`) stays a string
/// until a playbook uses it.
pub fn structure(value: &Value) -> Cow<'_, Value> {
    let parsed = value.as_str().and_then(|text| serde_json::from_str(text).ok());
    parsed.map_or(Cow::Borrowed(value), Cow::Owned)
}

/// A harmless variable's value, for a message. In a `:vars` section a value runs to the end of
/// the line, so it may have swallowed a neighbour that is not harmless: only one word is shown.
pub fn shown(text: &str) -> String {
    let word = text.split_whitespace().next().unwrap_or_default();
    let shown: String = secret::scrub(word).chars().take(253).collect();
    if word.len() < text.trim().len() { shown + " …" } else { shown }
}

/// A host's name, for a message. A variable's line in a section of hosts becomes a host.
pub fn shown_host(name: &str) -> String {
    name.split_once('=').map_or_else(|| shown(name), |(key, _)| shown(key) + "=" + secret::HIDDEN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_swallowed_neighbour_is_not_shown() {
        assert_eq!(shown("node1 ansible_become_pass=x"), "node1 …");
        assert_eq!(shown_host("rhsub_code=x"), "rhsub_code=[hidden]");
    }
}
