use crate::{
    facts::{Facts, certificates::Certificates},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<Certificates, Gap> {
    Err(Gap::skip("SCAFFOLD"))
}
