//! A kubeconfig, as client-go's `clientcmd.Load` decodes it.

mod schema;
mod url;

pub use schema::{data, verify};
pub use url::Url;

use super::yaml::Node;

/// The `context`, `cluster` or `user` that is in use.
pub fn current<'a>(kubeconfig: &'a Node, kind: &str) -> Option<&'a Node> {
    let name = match kind {
        "context" => kubeconfig.get("current-context")?,
        _ => current(kubeconfig, "context")?.get(kind)?,
    };
    let mut items = kubeconfig.get(&format!("{kind}s"))?.items().iter();
    items.find(|item| item.get("name").is_some_and(|own| own.value == name.value))?.get(kind)
}

/// A string that is set: to Go, an empty one is the same as none.
pub fn text<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.as_str().filter(|text| !text.is_empty())
}
