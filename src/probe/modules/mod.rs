//! Reads the kernel's modules.

use crate::{
    facts::{Facts, modules::Modules},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<Modules, Gap> {
    Err(Gap::skip("no check reads this yet"))
}
