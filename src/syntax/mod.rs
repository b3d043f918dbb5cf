//! Other programs' file formats: text to values that know their line.
//!
//! Each parser follows the program that owns the format. Nothing here does I/O or imports from
//! the rest of the crate, and no error quotes the text, which may hold a secret.

pub mod bls;
pub mod cmdline;
pub mod crypttab;
pub mod dhclient;
pub mod envfile;
mod format;
pub mod fstab;
pub mod gcfg;
pub mod grub;
pub mod gvariant;
pub mod hostname;
pub mod hosts;
pub mod interfaces;
pub mod iptables;
pub mod jinja;
pub mod keyfile;
pub mod kmod;
pub mod kubeconfig;
pub mod mountinfo;
pub mod nft;
pub mod nsswitch;
mod origin;
pub mod resolv_conf;
pub mod script;
pub mod secret;
pub mod selector;
pub mod shell;
pub mod superblock;
pub mod sysctl;
pub mod tmpfiles;
pub mod toml;
pub mod udev;
pub mod unit;
pub mod x509;
pub mod xml;
pub mod yaml;

pub use format::Format;
pub use origin::{Located, Origin};
use serde::Serialize;

/// Why a file's owner rejects it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SyntaxError {
    /// Counted from 1.
    pub line: u32,
    /// Never holds text from the file.
    pub cause: String,
    /// The file is past one of our limits, so its owner may well accept it.
    pub over_limit: bool,
}

impl SyntaxError {
    pub fn new(line: u32, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into(), over_limit: false }
    }

    pub fn limit(line: u32, cause: impl Into<String>) -> Self {
        Self { over_limit: true, ..Self::new(line, cause) }
    }
}

impl std::fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

/// The lines of a text, numbered from 1. Only LF ends a line: a CR before it is kept, because
/// owners differ on what it means.
pub fn numbered(text: &str) -> impl Iterator<Item = (u32, &str)> + Clone {
    (1..).zip(text.split_terminator('\n'))
}
