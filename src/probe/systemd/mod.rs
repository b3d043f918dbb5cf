//! Reads any service's next start from the disk, for `model::systemd`.

mod command;
pub mod drop_ins;
mod environment;
mod service;
mod start;
pub mod units;

pub use command::{PATH, command, program};
pub use environment::{environment, matches};
pub use service::service;
pub use start::StartContext;
