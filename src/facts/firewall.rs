//! The firewall, now and after the next boot.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Firewall {}
