//! The real binary, run on copies of nodes. Needs no root and no network.

#[macro_use]
mod snapshot;

mod boot_kernel;
mod boot_units;
mod cloud;
mod command_line;
mod contract;
mod control_plane;
mod daemon;
mod drift;
mod firewall;
mod fleet;
mod gates;
mod health;
mod host;
mod hostile;
mod inventory;
mod judge;
mod kernel;
mod kubelet;
mod mounts;
mod net;
mod only;
mod registry;
mod runtime;
mod secrets;
mod support;
mod verdicts;
