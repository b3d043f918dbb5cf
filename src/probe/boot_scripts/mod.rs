//! Reads the scripts that run at boot.

use crate::{
    facts::{Facts, boot_scripts::BootScripts},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<BootScripts, Gap> {
    Err(Gap::skip("no check reads this yet"))
}
