use super::Context;
use crate::{
    facts::{Facts, runtime_config::RuntimeConfig},
    model::Gap,
};

#[derive(Default)]
pub struct Cache;

pub async fn probe(_: &Context, _: &Facts, _: &mut Cache) -> Result<RuntimeConfig, Gap> {
    Err(Gap::skip("SCAFFOLD"))
}
