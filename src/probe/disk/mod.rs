//! The file systems under the kubelet's and the runtime's directories.

use std::io;

use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statvfs, statx};

use super::{Context, procfs};
use crate::{
    facts::{
        Facts,
        disk::{Directory, Disk, Room},
    },
    model::Gap,
    root::{Root, stall},
    syntax::mountinfo::{self, Mount},
};

pub async fn probe(context: &Context, known: &Facts) -> Result<Disk, Gap> {
    let own = known.kubelet.get()?.directories.root.clone();
    context.root.live()?;
    let runtime = known.runtime_config.known().map(|config| config.directories.clone());
    let read = move |root: &Root| {
        let mounts = procfs::mounts(root)?;
        let paths = runtime.iter().flatten().map(|path| (path, true));
        let look = |(path, holds_images): (&String, bool)| {
            directory(root, &mounts, path, holds_images).into()
        };
        Ok(Disk { directories: [(&own, false)].into_iter().chain(paths).map(look).collect() })
    };
    context.read("the kubelet's file systems", context.network_deadline(), read).await
}

fn directory(
    root: &Root,
    mounts: &[Mount],
    path: &str,
    holds_images: bool,
) -> Result<Directory, Gap> {
    let real = root.resolve(path)?.path;
    let place = root.locate(&real);
    let usage =
        stall::guard(path, || Ok(statvfs(&place)?)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Gap::skip(format!("{path} does not exist yet")),
            _ => Gap::unknown(format!("cannot see the file system of {path}: {error}")),
        })?;
    let mount = mountinfo::holding(mounts, &real);
    let mount = mount.ok_or_else(|| Gap::unknown(format!("the host has no mount for {path}")))?;
    let status = stall::guard(path, || Ok(statx(CWD, &place, AtFlags::empty(), StatxFlags::TYPE)?));
    let bytes = |blocks: u64| blocks.saturating_mul(usage.f_frsize);
    Ok(Directory {
        path: path.to_owned(),
        holds_images,
        mount_point: mount.point.clone(),
        is_read_only: mount.is_read_only(),
        is_immutable: status.is_ok_and(|it| it.stx_attributes.contains(StatxAttributes::IMMUTABLE)),
        // As cAdvisor counts them.
        bytes: Room { free: bytes(usage.f_bavail), total: bytes(usage.f_blocks) },
        inodes: Room { free: usage.f_ffree, total: usage.f_files },
    })
}
