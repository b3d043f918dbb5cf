//! Reads the boot loader's files.

use crate::{
    facts::{Facts, boot_entry::BootEntry},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<BootEntry, Gap> {
    Err(Gap::skip("no check reads this yet"))
}
