//! The resolver that the next boot gives.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct BootResolver {}
