//! Which of the kubelet's files have changed since it read them.

use std::{
    collections::BTreeMap,
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::fs::MetadataExt,
    time::{SystemTime, UNIX_EPOCH},
};

use super::process::Process;
use crate::{
    facts::kubelet::Kubelet,
    model::{Gap, Version, path::beside},
    probe::{
        file_times::{SLACK, changed_at, is_after_start},
        systemd::StartContext,
    },
    root::Watch,
    syntax::yaml::{self, Node, Value},
};

/// What the files meant while they were still as the process had read them. Only a daemon can know.
#[derive(Clone, Default)]
pub struct AtStart {
    pid: u32,
    digests: BTreeMap<String, (SystemTime, u64)>,
    version: Option<Version>,
}

impl AtStart {
    /// By meaning, if the file was seen while it was still older than the process.
    fn has_changed(
        &mut self,
        start: &StartContext,
        path: &str,
        modified: SystemTime,
        is_newer: bool,
    ) -> bool {
        if let Some(&(time, before)) = self.digests.get(path) {
            return time != modified && digest(start, path).is_some_and(|now| now != before);
        }
        if !is_newer && let Some(digest) = digest(start, path) {
            self.digests.insert(path.to_owned(), (modified, digest));
        }
        is_newer
    }

    /// The running version, as that of the binary on disk from when it was still the same file.
    /// `None` if it was replaced before we saw it.
    pub fn version(
        &mut self,
        start: &StartContext,
        process: &Process,
        kubelet: &Kubelet,
    ) -> Option<Result<Version, Gap>> {
        if is_replaced(start, process, &kubelet.program)? {
            return self.version.map(Ok);
        }
        self.version = self.version.or(kubelet.version.known().copied());
        Some(
            self.version
                .ok_or_else(|| Gap::skip("the binary has not changed, and shows no version")),
        )
    }
}

/// Whether the process runs the very file that the next start will.
pub fn runs_binary(start: &StartContext, process: &Process, program: &str) -> bool {
    let identity = |path: &str| start.root.metadata(path).map(|meta| (meta.dev(), meta.ino()));
    match (identity(&format!("/proc/{}/exe", process.pid)), identity(program)) {
        (Ok(running), Ok(next)) => running == next,
        (_, next) => next.is_ok() && is_replaced(start, process, program) == Some(false),
    }
}

/// A package keeps a file's time of modification, but cannot keep that of its inode. A running
/// binary cannot be written to, so a new one changes its directory as well, which `touch`, a new
/// label and ostree's hard links do not.
fn is_replaced(start: &StartContext, process: &Process, program: &str) -> Option<bool> {
    let resolved = start.root.resolve(program).ok()?;
    let is_newer = |path: &String| {
        let Ok(meta) = start.root.link_metadata(path) else { return false };
        let changed = changed_at(&meta);
        let directory =
            start.root.metadata(&beside(path, ".")).ok().and_then(|meta| meta.modified().ok());
        is_after_start(changed, process.started)
            && (meta.created().is_ok_and(|born| is_after_start(born, process.started))
                || directory.is_none_or(|time| time + SLACK >= changed))
    };
    Some(resolved.links.iter().chain([&resolved.path]).any(is_newer))
}

pub fn since(
    start: &StartContext,
    process: &Process,
    mut at_start: Option<&mut AtStart>,
) -> Vec<String> {
    if let Some(at_start) = at_start.as_mut().filter(|at_start| at_start.pid != process.pid) {
        **at_start = AtStart { pid: process.pid, ..AtStart::default() };
    }
    let mut changed = start.inputs.clone();
    changed.retain(|path| {
        let Some(modified) = modified(start, path) else { return false };
        let is_newer = is_after_start(modified, process.started);
        match &mut at_start {
            Some(at_start) => at_start.has_changed(start, path, modified, is_newer),
            None => is_newer,
        }
    });
    let known = at_start.iter().flat_map(|at_start| at_start.digests.keys());
    changed.extend(known.filter(|path| start.root.exists(path) == Ok(false)).cloned());
    changed
}

fn modified(start: &StartContext, path: &str) -> Option<SystemTime> {
    let meta = start.root.metadata(path).ok()?;
    // rsync and packages give a new file an old time.
    Some(meta.modified().ok()?.max(meta.created().unwrap_or(UNIX_EPOCH)))
}

fn digest(start: &StartContext, path: &str) -> Option<u64> {
    let bytes = start.root.read(path, Watch::No).ok()?.bytes;
    let mut hasher = DefaultHasher::new();
    match yaml::parse(&bytes) {
        Ok(node) if !node.entries().is_empty() => feed(&node, &mut hasher),
        // A unit, an environment file or an INI file.
        _ => {
            let lines = bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
            lines
                .filter(|line| !matches!(line.first(), None | Some(b'#' | b';')))
                .for_each(|line| line.hash(&mut hasher));
        }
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
