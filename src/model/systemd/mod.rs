//! What systemd makes of any service's unit, drop-ins and environment files.

mod environment;
mod flaw;
mod manager;
mod service;
mod setting;
pub mod specifiers;

pub use environment::{Environment, Variable};
pub use flaw::{Flaw, Flaws};
pub use manager::Manager;
pub use service::Service;

use crate::syntax::Located;

/// A word of a command line, and where it was written.
pub type Word = Located<String>;

/// Of one setting or variable, in bytes.
pub const MAX_VALUE: usize = 256 << 10;
/// Of the words of a command line, and of a service's assignments.
pub const MAX_WORDS: usize = 20_000;

/// Whether the next boot forgets a file. A generator writes its files again.
pub fn is_volatile(path: &str) -> bool {
    path.starts_with("/run/") && !path.starts_with("/run/systemd/generator")
}

/// A unit as it lies on the disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Installed {
    pub path: String,
    pub masked: bool,
    /// Something that starts at boot wants it.
    pub enabled: bool,
}
