//! How the watched files differ from the baseline, and how the operator's own rules came out.

use std::collections::BTreeMap;

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Drift {
    pub drifted_files: usize,
    /// Changes that this process has seen.
    pub changes_total: u64,
    /// By kind: a digest of the settings that sibling nodes share.
    pub digests: BTreeMap<&'static str, String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Expectation {}
