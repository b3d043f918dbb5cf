//! Reads the resolver's config.

use crate::{
    facts::{Facts, boot_resolver::BootResolver},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<BootResolver, Gap> {
    Err(Gap::skip("no check reads this yet"))
}
