//! Which of the kubelet's files have changed since it read them.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    time::{Duration, SystemTime},
};

use super::{process::Process, survey::Survey};
use crate::{
    probe::Format,
    syntax::yaml::{self, Node, Value},
};

/// The start of a process is known to a tick, and the kubelet takes longer than this to open a file.
const SLACK: Duration = Duration::from_millis(30);

/// What the files meant while they were still as the process had read them. Only a daemon can know.
#[derive(Clone, Default)]
pub struct Meanings {
    pid: u32,
    digests: BTreeMap<String, (SystemTime, u64)>,
}

pub fn since(
    survey: &Survey,
    process: &Process,
    mut meanings: Option<&mut Meanings>,
) -> Vec<String> {
    if let Some(meanings) = meanings.as_mut().filter(|meanings| meanings.pid != process.pid) {
        **meanings = Meanings { pid: process.pid, ..Meanings::default() };
    }
    let mut has_changed = |path: &String| {
        let modified = survey.root.metadata(path).ok()?.modified().ok()?;
        // A time that is yet to come only shows that the clock was set back.
        let newer = modified > process.started + SLACK && modified <= SystemTime::now();
        let Some(Meanings { digests, .. }) = &mut meanings else { return Some(newer) };
        match digests.get(path) {
            Some(&(time, before)) => Some(time != modified && digest(survey, path)? != before),
            None if newer => Some(true),
            None => digests.insert(path.clone(), (modified, digest(survey, path)?)).and(None),
        }
    };
    survey.inputs.iter().filter(|path| has_changed(path) == Some(true)).cloned().collect()
}

fn digest(survey: &Survey, path: &str) -> Option<u64> {
    let bytes = survey.root.read(path, Format::Unwatched).ok()?.bytes;
    let mut hasher = DefaultHasher::new();
    match yaml::parse(&bytes) {
        Ok(node) if !node.entries().is_empty() => feed(&node, &mut hasher),
        _ => bytes.hash(&mut hasher),
    }
    Some(hasher.finish())
}

fn feed(node: &Node, hasher: &mut DefaultHasher) {
    (std::mem::discriminant(&node.value), node.scalar(), node.items().len(), node.entries().len())
        .hash(hasher);
    node.items().iter().for_each(|item| feed(item, hasher));
    if let Value::Map(entries) = &node.value {
        for (key, node) in entries.iter().map(|e| (&e.key, &e.node)).collect::<BTreeMap<_, _>>() {
            key.hash(hasher);
            feed(node, hasher);
        }
    }
}
