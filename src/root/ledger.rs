//! All that some work has asked of the node's files, to tell later whether the answers still hold.

use std::{
    collections::BTreeMap,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, SystemTime},
};

use super::{identity, open_regular};

/// A file that changed a moment ago may change again within the same tick of its clock.
const AT_REST: Duration = Duration::from_secs(2);
const MAX_CONTENT: u64 = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    Content,
    Names,
    Metadata,
    /// Of a link itself.
    LinkMetadata,
    /// Where the path leads.
    Way,
    /// These two are for the kernel, and have no path.
    Hostname,
    Addresses,
}

/// A digest of each answer, from before the work got it.
#[derive(Debug, Default)]
pub struct Ledger {
    pub(super) answers: BTreeMap<(String, Question), u64>,
    /// The work has learnt something that cannot be asked again in this way.
    pub(super) is_void: bool,
}

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// By the file's times, but the kernel's own files have none that tell. `path` is as the node sees
/// it, and `real` its place.
pub(super) fn answer(path: &str, real: &Path, question: Question) -> io::Result<u64> {
    let meta = match question {
        Question::LinkMetadata => fs::symlink_metadata(real)?,
        _ => fs::metadata(real)?,
    };
    let is_kernels = path.starts_with("/proc") || path.starts_with("/sys/");
    Ok(match question {
        // A link may lead into `/proc`, whose files seem empty.
        Question::Content if is_kernels || meta.len() == 0 => {
            let mut bytes = Vec::with_capacity(4096);
            open_regular(real)?.0.take(MAX_CONTENT).read_to_end(&mut bytes)?;
            digest((bytes, (!is_kernels).then(|| (meta.ino(), meta.ctime(), meta.ctime_nsec()))))
        }
        Question::Names if is_kernels => {
            let names = fs::read_dir(real)?.map(|entry| Ok(entry?.file_name()));
            digest(names.collect::<io::Result<Vec<_>>>()?)
        }
        _ if is_kernels => digest((meta.mode(), fs::read_link(real).ok())),
        _ => {
            let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(meta.ctime().max(0) as u64);
            if changed.elapsed().is_ok_and(|age| age < AT_REST) {
                return Err(io::Error::other("not at rest"));
            }
            digest(identity(&meta))
        }
    })
}
