//! The versions of kubelet binaries, remembered between runs.

use std::{io, os::unix::fs::MetadataExt};

use super::elf;
use crate::{
    model::{Gap, Version},
    root::{Cause, Root},
};

/// The last few binaries, by device, inode, size and time of change.
#[derive(Clone, Default)]
pub struct Versions(Vec<([u64; 5], Option<Version>)>);

impl Versions {
    /// Skips where there is no such file, or no version in it.
    pub fn version(&mut self, root: &Root, path: &str) -> Result<Version, Gap> {
        let found = root.with_file(path, |file, meta| {
            let key =
                [meta.dev(), meta.ino(), meta.len(), meta.ctime() as u64, meta.ctime_nsec() as u64];
            if let Some((_, version)) = self.0.iter().find(|known| known.0 == key) {
                return Ok(*version);
            }
            let version = match elf::version(&file) {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => None,
                other => other?,
            };
            self.0.truncate(3);
            self.0.insert(0, (key, version));
            Ok(version)
        });
        match found {
            Ok(version) => {
                version.ok_or_else(|| Gap::skip(format!("{path} does not show its version")))
            }
            Err(error) if matches!(error.cause, Cause::Unseen(_)) => Err(error.into()),
            Err(error) => Err(Gap::skip(error.to_string())),
        }
    }
}
