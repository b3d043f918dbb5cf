//! A `KubeletConfiguration` file.

use serde::{Serialize, Serializer};

use super::catalog::CONFIG;
use crate::syntax::{
    Origin, SyntaxError,
    secret::{HIDDEN, scrub_url},
    yaml::{self, Entry, Node, Value},
};

pub const HEADER: [(&str, &str); 2] =
    [("apiVersion", "kubelet.config.k8s.io/v1beta1"), ("kind", "KubeletConfiguration")];

#[derive(Clone, Debug, Serialize)]
pub struct ConfigFile {
    pub path: String,
    /// The values of unknown and secret-bearing keys are hidden.
    #[serde(serialize_with = "serialize")]
    pub content: Result<Node, SyntaxError>,
}

impl ConfigFile {
    /// Keeps what is wrong with the file for `kubelet.args` to report, and no secret.
    pub fn parse(path: &str, bytes: &[u8]) -> Self {
        let mut content = yaml::parse(bytes);
        if let Ok(root) = &mut content {
            hide(root, "");
        }
        Self { path: path.into(), content }
    }

    /// A part of a launcher's own config, to which the launcher adds the header.
    pub fn of_section(path: &str, section: &Node) -> Self {
        let line = section.line;
        let header = HEADER.map(|(key, value)| Entry {
            key: key.into(),
            line,
            node: Node { line, value: Value::String(value.into()) },
        });
        let mut root = Node { line, value: Value::Map([&header, section.entries()].concat()) };
        hide(&mut root, "");
        Self { path: path.into(), content: Ok(root) }
    }

    pub fn origin(&self, line: u32) -> Origin {
        Origin::line(&self.path, line)
    }
}

/// The path in `data/config.txt` of a member of the struct, map or list at `parent`.
pub fn member_path(parent: &str, key: &str) -> String {
    let any = format!("{parent}.*");
    match parent {
        "" => key.into(),
        _ if CONFIG.knows(&any) => any,
        _ => format!("{parent}.{key}"),
    }
}

/// Whether it is what Go prints for a field that nobody set.
pub fn is_zero(node: &Node) -> bool {
    match &node.value {
        Value::Null | Value::Bool(false) | Value::Int(0) => true,
        Value::String(text) => ["", "0", "0s"].contains(&text.as_str()),
        Value::List(items) => items.is_empty(),
        Value::Map(entries) => entries.iter().all(|entry| is_zero(&entry.node)),
        _ => false,
    }
}

fn hide(node: &mut Node, path: &str) {
    let is_unset = is_zero(node);
    let secret = path.starts_with("staticPodURLHeader");
    match &mut node.value {
        Value::Null | Value::Bool(_) => {}
        Value::Map(entries) if entries.is_empty() => {}
        _ if !path.is_empty() && !CONFIG.knows(path) && is_unset => node.value = Value::Null,
        _ if !path.is_empty() && !CONFIG.knows(path) => node.value = Value::String(HIDDEN.into()),
        Value::Map(entries) => {
            for entry in entries {
                // A line that lacks the space after its colon puts its value into a key.
                if let Some(at) = entry.key.find([':', '=', ' ']) {
                    entry.key.replace_range(at + 1.., HIDDEN);
                }
                let path = member_path(path, &entry.key);
                hide(&mut entry.node, CONFIG.respelled(&path).unwrap_or(&path));
            }
        }
        Value::List(items) => {
            let path = format!("{path}.*");
            items.iter_mut().for_each(|item| hide(item, &path));
        }
        Value::String(text) if secret || path.is_empty() => *text = HIDDEN.into(),
        Value::String(text) => *text = scrub_url(text),
        Value::Int(_) | Value::Float(_) if secret => node.value = Value::Int(0),
        Value::Int(_) | Value::Float(_) => {}
    }
}

fn serialize<S: Serializer>(content: &Result<Node, SyntaxError>, to: S) -> Result<S::Ok, S::Error> {
    match content {
        Ok(root) => Json(root).serialize(to),
        Err(error) => error.serialize(to),
    }
}

struct Json<'a>(&'a Node);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match &self.0.value {
            Value::Null => to.serialize_none(),
            Value::Bool(value) => to.serialize_bool(*value),
            Value::Int(value) => match i64::try_from(*value) {
                Ok(value) => to.serialize_i64(value),
                Err(_) => to.serialize_f64(*value as f64),
            },
            Value::Float(value) => to.serialize_f64(*value),
            Value::String(text) => to.serialize_str(text),
            Value::List(items) => to.collect_seq(items.iter().map(Json)),
            Value::Map(entries) => to.collect_map(entries.iter().map(|e| (&e.key, Json(&e.node)))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_no_secret() {
        for text in [
            "staticPodURLHeader: {Authorization: [Bearer canary]}",
            "staticPodURLHeader: canary",
            "staticPodURL: https://user:canary@host/",
            "tracing: {endpoint: 'user:canary@host:4317'}",
            "users: [{user: {token: canary}}]",
            "authentication: {token: canary}",
            "{token:canary}",
            "canary",
            "[canary]",
            "a: canary: b",
        ] {
            let file = ConfigFile::parse("f", text.as_bytes());
            assert!(!format!("{file:?}").contains("canary"), "{text}");
        }
    }
}
