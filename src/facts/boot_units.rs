//! What the next boot starts.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct BootUnits {}
