//! Variables' values, as the installer takes them.

use std::{borrow::Cow, sync::LazyLock};

use regex_lite::{Captures, Regex};
use serde_json::Value;

use crate::syntax::{envfile::is_variable_name, secret};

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

/// A list or a map. One that is written as a string, in JSON or in Python, stays a string until a
/// playbook uses it.
pub fn structure(value: &Value) -> Cow<'_, Value> {
    let parsed = value.as_str().and_then(|text| {
        serde_json::from_str(text).or_else(|_| serde_json::from_str(&python_as_json(text))).ok()
    });
    parsed.map_or(Cow::Borrowed(value), Cow::Owned)
}

fn python_as_json(text: &str) -> Cow<'_, str> {
    static TOKENS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|u?'((?:[^'\\]|\\.)*)'|True|False|None|,\s*([\]}])"#)
            .expect("valid")
    });
    TOKENS.replace_all(text, |token: &Captures| match (token.get(1), token.get(2), &token[0]) {
        (Some(string), ..) => Value::from(string.as_str().replace("\\'", "'")).to_string(),
        (_, Some(bracket), _) => bracket.as_str().into(),
        (.., "None") => "null".into(),
        (.., word @ ("True" | "False")) => word.to_lowercase(),
        (.., string) => string.into(),
    })
}

/// The variable that a value only names, as `{{ other }}` does.
pub fn alias(value: &Value) -> Option<&str> {
    let name = value.as_str()?.trim().strip_prefix("{{")?.strip_suffix("}}")?.trim();
    (is_variable_name(name) && !secret::is_secret_name(name)).then_some(name)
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
