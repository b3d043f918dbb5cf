//! What systemd makes of all the units of a boot.

pub mod implied;
pub mod patience;
pub mod step;
mod transaction;
mod unit;

pub use transaction::{Requirement, Transaction};
pub use unit::{Line, Load, Relation, Unit, Units};
