//! A kubelet's command line and config files, as that version of the kubelet reads them.

pub mod build;
pub mod catalog;
mod command;
mod config;
pub mod go;
mod machine;
mod settings;
pub mod validate;

pub use command::{CommandLine, Flag, Form, Stray};
pub use config::{ConfigFile, member_path};
pub use machine::Machine;
pub use settings::{Pairs, Settings};
