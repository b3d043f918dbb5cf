//! Works out the kubelet's next start, and finds the running one.

use super::Context;
use crate::facts::{Gap, Platform, kubelet::Kubelet};

#[derive(Default)]
pub struct Memory {}

pub async fn probe(
    _context: &Context,
    _memory: &mut Memory,
    _platform: &mut Platform,
) -> Result<Kubelet, Gap> {
    Err(Gap::skip("not built yet"))
}
