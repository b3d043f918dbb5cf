//! What a boot loader makes of its files.

pub mod grub;
pub mod systemd_boot;
mod version;

use serde::Serialize;

use crate::syntax::{Located, Origin};

/// What a loader hands over. Its paths are the node's. Not `Serialize`: a word may be a secret.
#[derive(Clone, Debug)]
pub struct Entry {
    pub kernel: Located<String>,
    pub initrds: Vec<Located<String>>,
    pub words: Vec<Located<String>>,
    /// The file systems that GRUB looks for, as `UUID=…` or `LABEL=…`.
    pub searches: Vec<Located<String>>,
    /// If this kernel panics, the boot after it has an initrd.
    pub retries_with_initrd: bool,
}

impl Entry {
    pub fn of(kernel: Located<String>) -> Self {
        Self {
            kernel,
            initrds: vec![],
            words: vec![],
            searches: vec![],
            retries_with_initrd: false,
        }
    }
}

/// What a loader does when nobody is at the console.
#[derive(Debug, Default)]
pub struct Choice {
    /// Also where it waits for somebody first.
    pub entry: Option<Entry>,
    pub troubles: Vec<Located<Trouble>>,
}

impl Choice {
    pub fn stopped(trouble: Trouble, origin: Origin) -> Self {
        Self { entry: None, troubles: vec![Located { value: trouble, origin }] }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    NoConfig,
    /// GRUB lacks a module of its own.
    NoModule,
    NoEntry,
    /// With the cause.
    Syntax(String),
    /// It is told to wait for a key.
    Waits,
    /// It waits, since nothing tells it not to.
    NoTimeout,
    Password,
    /// The default entry starts no Linux.
    NoLinux,
    /// The default entry starts another loader, or a hypervisor.
    HandsOver,
    /// No entry has the default's name, so the first boots.
    LostDefault,
    /// The default entry's kernel, at this path, is missing, and another entry boots.
    FallsBack(String),
}
