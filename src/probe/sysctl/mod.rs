//! Reads the kernel's settings.

use crate::{
    facts::{Facts, sysctl::Sysctl},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<Sysctl, Gap> {
    Err(Gap::skip("no check reads this yet"))
}
