//! When to look again.

pub mod conditions;
mod watch;
