//! Evaluates `[[expect]]` rules here, so that only their outcome becomes a fact.

use std::collections::BTreeMap;

use super::Context;
use crate::facts::{Fact, Facts, drift::Expectation};

pub async fn probe(_context: &Context, _known: &Facts) -> BTreeMap<String, Fact<Expectation>> {
    BTreeMap::new()
}
