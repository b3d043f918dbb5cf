//! The container runtime that the kubelet is told to use.

use serde::Serialize;

use crate::syntax::{Located, Origin};

#[derive(Clone, Debug, Serialize)]
pub struct Runtime {
    /// `None` for a socket of no runtime that nodevet knows.
    pub name: Option<&'static str>,
    pub socket: String,
    /// `None` where it is the kubelet's default.
    pub chosen_at: Option<Origin>,
    pub unit: Option<String>,
    /// The unit that systemd runs it in, where that has no file any more.
    pub lost_unit: Option<String>,
    pub masked: bool,
    /// The unit's file where nothing is left in it, with words such as "is empty".
    pub blank: Option<Located<&'static str>>,
    /// `None` in a copy, and where a unit serves the socket.
    pub socket_exists: Option<bool>,
    /// The runtimes that are installed, where this one is not.
    pub others: Vec<&'static str>,
}
