//! The kernel's settings, now and after the next boot.

use std::collections::BTreeMap;

use serde::Serialize;

use super::modules::Unseen;
use crate::{
    model::sysctl::{Write, Writes},
    syntax::Origin,
};

/// What `setupKernelTunables` in the kubelet's `container_manager_linux.go` asks for: the key, that
/// value, and the kernel's default.
pub const KUBELET_TUNABLES: [(&str, i64, i64); 6] = [
    ("vm/overcommit_memory", 1, 0),
    ("vm/panic_on_oom", 0, 0),
    ("kernel/panic", 10, 0),
    ("kernel/panic_on_oops", 1, 0),
    ("kernel/keys/root_maxkeys", 1_000_000, 1_000_000),
    ("kernel/keys/root_maxbytes", 25_000_000, 25_000_000),
];
pub const BRIDGE_CALLS_IPTABLES: &str = "net/bridge/bridge-nf-call-iptables";

/// Keys are paths under `/proc/sys`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Sysctl {
    #[serde(skip)]
    pub writes: Writes,
    /// The lines that no boot applies, with the reason.
    #[serde(skip)]
    pub idle: Vec<(Write, &'static str)>,
    /// The first number in each of the files that matter.
    pub now: BTreeMap<&'static str, i64>,
    /// The defaults that the next kernel was built with, where its config is there and matters.
    pub built: Option<BTreeMap<&'static str, i64>>,
    pub unseen_writer: Option<Unseen>,
    /// That of the default route.
    pub uplink: Option<String>,
    /// In bytes.
    pub memory: Option<u64>,
    pub swap: u64,
    pub huge_page: Option<u64>,
    /// Processes and their threads.
    #[serde(skip)]
    pub tasks: Option<i64>,
    /// The hard limit on open files that systemd gives a service by default.
    pub default_open_files: Option<i64>,
    /// Where the next command line has `ipv6.disable=1`.
    pub ipv6_off_at: Option<Origin>,
}
