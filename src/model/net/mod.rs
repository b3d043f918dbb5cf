//! What netplan, systemd-networkd, ifupdown and NetworkManager give each interface at boot.

mod addressing;
pub mod config;
mod forecast;
pub mod ifupdown;
pub mod ip_command;
mod link;
mod loss;
pub mod naming;
pub mod netplan;
pub mod networkd;
mod now;

pub use addressing::{Addressing, Prefix, Route, nameserver};
pub use forecast::{Forecast, Lease, Script, Source};
pub use link::{Dns, Flaw, Link, Plan, Stack, Trouble};
pub use loss::Loss;
pub use now::{Interface, Now};

/// `fnmatch`, as systemd, udev and netplan use it.
fn is_like(pattern: &str, text: &str) -> bool {
    glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(text))
}
