//! A kubeconfig's current context.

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
