//! Reads the firewall's config.

use crate::{
    facts::{Facts, firewall::Firewall},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<Firewall, Gap> {
    Err(Gap::skip("no check reads this yet"))
}
