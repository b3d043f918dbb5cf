//! NetworkManager, on disk and over D-Bus.

use super::Context;
use crate::facts::{Gap, nm::NetworkManager};

#[derive(Default)]
pub struct Memory {}

impl Memory {
    /// Returns when NetworkManager has changed something that we judge. Safe to cancel.
    pub async fn changed(&mut self) {
        std::future::pending().await
    }
}

pub async fn probe(_context: &Context, _memory: &mut Memory) -> Result<NetworkManager, Gap> {
    Err(Gap::skip("not built yet"))
}
