//! The hostname, the resolver and NetworkManager, on copies of a node.

mod cloud_init;
mod name;
mod nm;
mod resolver;

use crate::support::Node;

fn node() -> Node {
    Node::kubeadm("1.34.3")
}

/// Puts a file there that is too large to read, which stops root too.
fn unreadable(node: &Node, path: &str) {
    node.put(path, "");
    std::fs::File::create(node.path(path)).unwrap().set_len(1 << 30).unwrap();
}
