//! Asks the system resolver, and each nameserver.

mod system;

pub use system::system_lookup;

use super::Context;
use crate::facts::{Facts, Gap, dns::Dns};

pub async fn probe(_context: &Context, _known: &Facts) -> Result<Dns, Gap> {
    Err(Gap::skip("not built yet"))
}
