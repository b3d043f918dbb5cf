use super::Context;
use crate::{
    facts::{Facts, api::Api},
    model::Gap,
};

#[derive(Default)]
pub struct Cache;

pub async fn probe(_: &Context, _: &Facts, _: &mut Cache) -> Result<Api, Gap> {
    Err(Gap::skip("SCAFFOLD"))
}
