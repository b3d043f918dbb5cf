//! The accepted baseline, and differences from it by meaning.

pub mod command;

use crate::{
    facts::{Facts, Gap, drift::Drift},
    probe::Context,
};

#[derive(Default)]
pub struct Memory {}

/// Compares the files that `context.root` has seen with the baseline. Only a daemon writes it.
pub async fn inspect(
    _context: &Context,
    _memory: &mut Memory,
    _known: &Facts,
) -> Result<Drift, Gap> {
    Err(Gap::skip("not built yet"))
}
