//! The hostname, the resolver and NetworkManager, on copies of a node.

mod cloud_init;
mod name;
mod nm;
mod resolver;

use crate::support::Node;

fn node() -> Node {
    Node::kubeadm("1.34.3")
}
