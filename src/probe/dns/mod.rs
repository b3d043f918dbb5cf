//! Asks the system resolver, and each nameserver.

use std::net::IpAddr;

use super::Context;
use crate::facts::{Facts, Gap, dns::Dns};

pub async fn probe(_context: &Context, _known: &Facts) -> Result<Dns, Gap> {
    Err(Gap::skip("not built yet"))
}

/// A name's addresses by the system resolver; none if there is no such name.
pub async fn system_lookup(
    _name: &str,
    _deadline: tokio::time::Instant,
) -> Result<Vec<IpAddr>, Gap> {
    Err(Gap::skip("not built yet"))
}
