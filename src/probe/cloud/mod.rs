//! The cloud provider's config file, and what the cloud says of this instance.

mod dmi;

pub use dmi::from_dmi;

use super::Context;
use crate::facts::{
    Fact, Facts, Gap,
    cloud::{Cloud, Instance},
};

#[derive(Default)]
pub struct Memory {}

pub async fn probe(_context: &Context, _known: &Facts) -> Result<Cloud, Gap> {
    Err(Gap::skip("not built yet"))
}

pub async fn instance(
    _context: &Context,
    _memory: &mut Memory,
    _known: &Facts,
    _cloud: &Fact<Cloud>,
) -> Result<Instance, Gap> {
    Err(Gap::skip("not built yet"))
}
