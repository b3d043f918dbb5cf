//! nodevet tells an operator whether a Kubernetes or OpenShift node will survive its next
//! restart, reboot or upgrade. `docs/extending.md` has the map of this crate.
//!
//! This library exists for the program and its fuzzer. It has no interface for others.

mod agent;
mod check;
mod cli;
mod config;
mod daemon;
mod drift;
mod facts;
mod fleet;
#[cfg(feature = "fuzz")]
#[doc(hidden)]
pub mod fuzz;
mod inventory;
mod kubectl;
mod model;
mod platform;
mod probe;
mod report;
mod root;
mod settings;
mod syntax;

#[doc(hidden)]
pub use cli::main;
