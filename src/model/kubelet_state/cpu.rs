//! `cpu_manager_state`: `pkg/kubelet/cm/cpumanager/state`, and `validateState` of the static policy.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::{
    Corrupt, Reader,
    checksum::{Nilable, dump_map, of_dump},
    verify,
};
use crate::model::kubelet::go;

/// The kernel's own limit.
const MAX_CPUS: u32 = 8192;

/// Lists such as `0-3`.
pub struct StaticPolicy {
    pub online: Option<String>,
    pub reserved: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    policyname: String,
    defaultcpuset: String,
    entries: Nilable<String, Entry>,
    checksum: u64,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Entry {
    /// To 1.17.
    OfContainer(String),
    OfPod(BTreeMap<String, String>),
}

pub fn restore(fields: Value, reader: &Reader) -> Result<(), Corrupt> {
    let Some(state) = reader.decode::<State>(fields)? else { return Ok(()) };
    let entries = state.entries.dump(|entry| match entry {
        Entry::OfContainer(cpus) => cpus.clone(),
        Entry::OfPod(containers) => dump_map(containers, String::clone),
    });
    let sum = |kind| {
        of_dump(&format!(
            "(*state.CPUManagerCheckpoint){{PolicyName:(string){} DefaultCPUSet:(string){} \
             Entries:({kind}){entries} Checksum:(checksum.Checksum)0}}",
            state.policyname, state.defaultcpuset
        ))
    };
    verify(
        [0, sum("map[string]string"), sum("map[string]map[string]string")]
            .contains(&state.checksum),
    )?;
    // Which of the two it has to be is a matter of the kubelet's settings.
    if !["none", "static"].contains(&&*state.policyname) {
        return Err(Corrupt("names no policy".into()));
    }
    let lists = state.entries.0.iter().flat_map(BTreeMap::values).flat_map(|entry| match entry {
        Entry::OfContainer(cpus) => vec![cpus],
        Entry::OfPod(containers) => containers.values().collect(),
    });
    let bad_list = || Corrupt("holds a list of CPUs that is none".into());
    let shared = cpus(&state.defaultcpuset).ok_or_else(bad_list)?;
    let mut pinned = BTreeSet::new();
    for list in lists {
        pinned.extend(cpus(list).ok_or_else(bad_list)?);
    }
    match &reader.static_cpus {
        Some(policy) if state.policyname == "static" => policy.validate(&shared, &pinned),
        _ => Ok(()),
    }
}

fn cpus(list: &str) -> Option<BTreeSet<u32>> {
    let ranges = if list.is_empty() { Vec::new() } else { go::cpu_set(list)? };
    let is_real = ranges.len() < MAX_CPUS as usize && ranges.iter().all(|it| *it.end() < MAX_CPUS);
    is_real.then(|| ranges.into_iter().flatten().collect())
}

impl StaticPolicy {
    fn validate(&self, shared: &BTreeSet<u32>, pinned: &BTreeSet<u32>) -> Result<(), Corrupt> {
        let differs = |list: &Option<String>, fits: &dyn Fn(BTreeSet<u32>) -> bool| {
            list.as_deref().and_then(cpus).is_some_and(|cpus| !fits(cpus))
        };
        let problem = if shared.is_empty() && pinned.is_empty() {
            return Ok(());
        } else if shared.is_empty() || !shared.is_disjoint(pinned) {
            "does not keep the shared CPUs apart from the pinned ones"
        } else if differs(&self.reserved, &|reserved| reserved.is_subset(shared)) {
            "does not leave the CPUs of reservedSystemCPUs unpinned"
        } else if differs(&self.online, &|online| online == shared | pinned) {
            "was saved for other CPUs than those that are online"
        } else {
            return Ok(());
        };
        Err(Corrupt(problem.into()))
    }
}
