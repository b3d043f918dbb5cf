//! No check is without a pinned alarm.

use std::{collections::BTreeSet, fs};

use crate::support::nodevet;

/// The IDs that begin a line `ID warn …` or `ID fail …` in a snapshot. A check that only a live
/// node can set off has its snapshot under `src`, from a unit test.
fn pinned_ids() -> BTreeSet<String> {
    let project = glob::Pattern::escape(env!("CARGO_MANIFEST_DIR"));
    let mut ids = BTreeSet::new();
    for directory in ["tests/cli", "src"] {
        for path in glob::glob(&format!("{project}/{directory}/**/snapshots/*.snap")).unwrap() {
            for line in fs::read_to_string(path.unwrap()).unwrap().lines() {
                if let [id, "warn" | "fail", ..] = Vec::from_iter(line.split(' '))[..] {
                    ids.insert(id.to_owned());
                }
            }
        }
    }
    ids
}

#[test]
fn every_check_has_an_alarm_in_a_snapshot() {
    let (list, pinned) = (nodevet(&["explain"]).stdout, pinned_ids());
    let ids = Vec::from_iter(list.lines().filter_map(|line| line.split(' ').next()));
    assert!(ids.contains(&"kubelet.args") && ids.contains(&"inventory.hostname"), "{list}");
    let is_pinned = |id: &str| match id.strip_suffix("NAME") {
        Some(family) => pinned.iter().any(|pinned| pinned.starts_with(family)),
        None => pinned.contains(id),
    };
    let missing = Vec::from_iter(ids.into_iter().filter(|id| !is_pinned(id)));
    assert!(missing.is_empty(), "no snapshot has a line `ID warn` or `ID fail` for {missing:?}");
}
