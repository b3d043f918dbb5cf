//! What netplan, systemd-networkd, ifupdown and NetworkManager give each interface at boot.

mod link;

pub use link::{Dns, Link, Stack};
