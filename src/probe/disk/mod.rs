use super::Context;
use crate::{
    facts::{Facts, disk::Disk},
    model::Gap,
};

pub async fn probe(_: &Context, _: &Facts) -> Result<Disk, Gap> {
    Err(Gap::skip("SCAFFOLD"))
}
