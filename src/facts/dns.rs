//! What the resolvers say.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Dns {}
