//! The kernel's modules, now and after the next boot.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Modules {}
