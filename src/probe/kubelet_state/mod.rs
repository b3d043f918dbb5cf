use crate::{
    facts::{Facts, kubelet_state::KubeletState},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<KubeletState, Gap> {
    Err(Gap::skip("SCAFFOLD"))
}
