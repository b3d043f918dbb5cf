//! The host's name, now and after the next boot.

mod persistent;
mod valid;

use super::{Check, shell_word};

pub const CHECKS: &[Check] = &[valid::CHECK, persistent::CHECK];

/// The command that gives the host this name, now and for good.
fn set_hostname(name: &str) -> String {
    format!("`hostnamectl set-hostname {}`", shell_word(name))
}
