//! Tells whether files have changed, without reading them.

use std::{
    fs::Metadata,
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::fs::MetadataExt,
};

use super::Root;

/// A file's device, inode, size and time of change.
pub fn identity(meta: &Metadata) -> [u64; 5] {
    [meta.dev(), meta.ino(), meta.len(), meta.ctime() as u64, meta.ctime_nsec() as u64]
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    hash: u64,
    /// The latest change of any of the files, in seconds since the epoch.
    pub newest: i64,
}

impl Stamp {
    pub fn of(root: &Root, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let (mut hasher, mut newest) = (DefaultHasher::new(), 0);
        for path in paths {
            let meta = root.metadata(path.as_ref()).ok();
            newest = meta.as_ref().map_or(newest, |meta| meta.ctime().max(newest));
            meta.as_ref().map(identity).hash(&mut hasher);
            root.link_target(path.as_ref()).ok().hash(&mut hasher);
        }
        Self { hash: hasher.finish(), newest }
    }
}
