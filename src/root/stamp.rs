//! Tells whether files have changed, without reading them.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    os::unix::fs::MetadataExt,
};

use super::Root;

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
            meta.map(|m| (m.dev(), m.ino(), m.len(), m.ctime(), m.ctime_nsec())).hash(&mut hasher);
            root.link_target(path.as_ref()).ok().hash(&mut hasher);
        }
        Self { hash: hasher.finish(), newest }
    }
}
