//! Reads the boot's units.

use crate::{
    facts::{Facts, boot_units::BootUnits},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<BootUnits, Gap> {
    Err(Gap::skip("no check reads this yet"))
}
