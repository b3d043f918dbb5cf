//! For the tests of checks that only a live node sets off. `tests/cli` pins the others.

use super::{Check, Finding, Outcome};

/// The findings as `tests/cli/snapshot.rs` writes them, for `insta::assert_snapshot!`.
pub fn render(check: &Check, outcomes: impl IntoIterator<Item = Outcome>) -> String {
    let entry = |finding: Finding| {
        let (id, status, when) = (check.id, finding.status.as_str(), finding.when.as_str());
        let origin = finding.origin.map(|origin| format!(" {origin}")).unwrap_or_default();
        format!("{id} {status} {when}{origin}\n  {}\n  fix: {}\n", finding.message, finding.fix)
    };
    Vec::from_iter(outcomes.into_iter().flat_map(Result::unwrap).map(entry)).join("\n")
}
