use crate::{
    facts::{Facts, cni::Cni},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<Cni, Gap> {
    Err(Gap::skip("SCAFFOLD"))
}
