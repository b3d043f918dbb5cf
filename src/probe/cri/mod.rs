use super::Context;
use crate::{
    facts::{Facts, cri::Cri},
    model::Gap,
};

pub async fn probe(_: &Context, _: &Facts) -> Result<Cri, Gap> {
    Err(Gap::skip("SCAFFOLD"))
}
