//! The cloud.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Cloud {}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Instance {}
