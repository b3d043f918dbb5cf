//! Publishes the verdicts as Node conditions and Events.

use crate::{
    facts::Facts,
    probe::{Context, cluster},
    report::Report,
};

#[derive(Default)]
pub struct Publisher {}

impl Publisher {
    /// After each run, with a context whose deadlines start afresh.
    pub async fn publish(
        &mut self,
        _context: &Context,
        _api: &mut cluster::Memory,
        _facts: &Facts,
        _report: &Report,
    ) {
    }
}

/// Takes our conditions off the Node. Returns a line for the operator.
pub async fn remove(_context: &Context) -> Result<String, String> {
    Err("not built yet".into())
}
