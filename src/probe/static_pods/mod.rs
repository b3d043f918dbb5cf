use crate::{
    facts::{Facts, static_pods::StaticPods},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<StaticPods, Gap> {
    Err(Gap::skip("SCAFFOLD"))
}
