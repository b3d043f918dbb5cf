//! What a program makes of its input. Nothing here does I/O.

pub mod boot;
pub mod boot_units;
pub mod cloud_init;
pub mod cloud_provider;
pub mod containerd;
pub mod dhclient;
mod fact;
pub mod firewall;
pub mod glibc;
pub mod hostname;
pub mod kmod;
pub mod kubeconfig;
pub mod kubelet;
pub mod kubelet_state;
pub mod mount;
pub mod names;
pub mod net;
pub mod nm;
pub mod path;
pub mod runtime;
pub mod static_pod;
pub mod sysctl;
pub mod systemd;
mod version;

pub use fact::{Fact, Gap};
pub use version::Version;
