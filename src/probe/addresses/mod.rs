use crate::{
    facts::{Facts, addresses::Addresses},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<Addresses, Gap> {
    Err(Gap::skip("SCAFFOLD"))
}
