use super::Context;
use crate::{
    facts::{Facts, health::Health},
    model::Gap,
};

#[derive(Default)]
pub struct Cache;

pub async fn probe(_: &Context, _: &Facts, _: &mut Cache) -> Result<Health, Gap> {
    Err(Gap::skip("SCAFFOLD"))
}
