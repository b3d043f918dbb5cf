//! systemd makes a directory writable for the service only if it is there at the start.

use std::{os::unix::fs::MetadataExt, path::PathBuf};

use anyhow::{Result, bail};
use nix::sys::statvfs::{FsFlags, statvfs};

use crate::{config::Config, probe::Context, root::Root};

/// Each directory that the daemon writes to, with its inode at the start.
#[derive(Default)]
pub struct Sandbox(Vec<(PathBuf, Option<u64>)>);

fn directories(config: &Config) -> Vec<PathBuf> {
    let textfile = config.metrics.textfile.as_ref().and_then(|path| path.parent());
    textfile.into_iter().chain([&*config.state_dir]).map(Into::into).collect()
}

fn inode(root: &Root, directory: &std::path::Path) -> Option<u64> {
    root.metadata(&directory.to_string_lossy()).ok().map(|meta| meta.ino())
}

impl Sandbox {
    pub async fn at_start(context: &Context) -> Self {
        if !context.root.is_live() || std::env::var_os("NOTIFY_SOCKET").is_none() {
            return Self::default();
        }
        let all = directories(&context.config);
        let look =
            move |root: &Root| Ok(all.iter().map(|it| (it.clone(), inode(root, it))).collect());
        Self(
            context
                .read("the daemon's directories", context.files_deadline(), look)
                .await
                .unwrap_or_default(),
        )
    }

    /// Fails if one has come since, and is read-only. systemd then starts the service again.
    pub async fn require_current(&self, context: &Context) -> Result<()> {
        let before = self.0.clone();
        let look = move |root: &Root| {
            let is_new = |(path, then): &&(PathBuf, Option<u64>)| {
                let is_read_only =
                    || statvfs(path).is_ok_and(|it| it.flags().contains(FsFlags::ST_RDONLY));
                inode(root, path).is_some_and(|now| Some(now) != *then) && is_read_only()
            };
            Ok(before.iter().find(is_new).map(|(path, _)| path.clone()))
        };
        match context.read("the daemon's directories", context.files_deadline(), look).await {
            Ok(Some(path)) => bail!(
                "{}, for the state or the textfile, is newer than the sandbox; ending for a restart",
                path.display()
            ),
            _ => Ok(()),
        }
    }
}
