//! `expect.NAME`: the operator's own assertions.

use super::Outcome;
use crate::{
    config::expect::Rule,
    facts::{Facts, Gap, Topic},
};

pub fn needs(_rule: &Rule) -> &'static [Topic] {
    &[]
}

pub fn run(_rule: &Rule, _facts: &Facts) -> Outcome {
    Err(Gap::skip("not built yet"))
}
