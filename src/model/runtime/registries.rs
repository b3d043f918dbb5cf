//! `registries.yaml` of k3s and RKE2, as wharfie's `GetPrivateRegistries` decodes it.

use super::{Effect, Fault};
use crate::syntax::{
    Origin,
    yaml::{Node, Value},
};

/// The first value of a kind that the decoder refuses.
pub fn fault(path: &str, tree: &Node) -> Option<Fault> {
    let wrong = |node: &Node, what: &str, wanted: &str| {
        let fault = Fault::new("syntax", Effect::Exits, &Origin::line(path, node.line));
        fault.says(format!("{what} is {}, and must be {wanted}", node.kind()), "Correct this line.")
    };
    let no_map = |node: &Node| !matches!(node.value, Value::Null | Value::Map(_));
    if no_map(tree) {
        return Some(wrong(tree, "the file's content", "a map"));
    }
    for key in ["mirrors", "configs"] {
        let Some(table) = tree.get(key) else { continue };
        if no_map(table) {
            return Some(wrong(table, &format!("`{key}`"), "a map"));
        }
        if let Some(entry) = table.entries().iter().find(|entry| no_map(&entry.node)) {
            return Some(wrong(&entry.node, &format!("a registry under `{key}`"), "a map"));
        }
    }
    let mirrors = tree.get("mirrors")?.entries().iter();
    let mut endpoints = mirrors.filter_map(|mirror| mirror.node.get("endpoint"));
    let found = endpoints.find(|node| !matches!(node.value, Value::Null | Value::List(_)))?;
    Some(wrong(found, "`endpoint`", "a list"))
}
