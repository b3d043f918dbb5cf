//! The real binary, run on copies of nodes. Needs no root and no network.

mod cloud;
mod command_line;
mod drift;
mod host;
mod inventory;
mod judge;
mod kubelet;
mod support;
