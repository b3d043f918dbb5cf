//! Reads the mounts.

use crate::{
    facts::{Facts, mounts::Mounts},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<Mounts, Gap> {
    Err(Gap::skip("no check reads this yet"))
}
