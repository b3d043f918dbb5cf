use crate::{
    facts::{Facts, proxy::Proxy},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<Proxy, Gap> {
    Err(Gap::skip("SCAFFOLD"))
}
