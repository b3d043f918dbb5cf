//! One run: probes, then drift, then checks.

use std::collections::BTreeSet;

use crate::{
    drift,
    facts::{Facts, Topic},
    probe::{self, Context},
};

/// What lasts from one run to the next.
#[derive(Default)]
pub struct Agent {
    pub probes: probe::Memory,
    drift: drift::Memory,
}

impl Agent {
    pub async fn look(&mut self, context: &Context, topics: &BTreeSet<Topic>) -> Facts {
        let mut facts = probe::gather(context, topics, &mut self.probes).await;
        // Before drift, which covers the files that the rules read.
        facts.expectations = probe::expect::probe(context, &facts).await;
        if topics.contains(&Topic::Drift) {
            facts.drift = drift::inspect(context, &mut self.drift, &facts).await.into();
        }
        facts
    }
}
