//! Reads the network config.

use crate::{
    facts::{Facts, net_config::NetConfig},
    model::Gap,
    root::Root,
};

pub fn read(_: &Root, _: &Facts) -> Result<NetConfig, Gap> {
    Err(Gap::skip("no check reads this yet"))
}
