//! Asks the API server.

use super::Context;
use crate::facts::{Facts, Gap, cluster::Cluster};

#[derive(Default)]
pub struct Memory {}

pub async fn probe(
    _context: &Context,
    _memory: &mut Memory,
    _known: &Facts,
) -> Result<Cluster, Gap> {
    Err(Gap::skip("not built yet"))
}
