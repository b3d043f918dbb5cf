//! The file systems under the kubelet's and the runtime's directories.

use std::{io, path::Path};

use rustix::fs::{AtFlags, CWD, StatxAttributes, StatxFlags, statvfs, statx};

use super::Context;
use crate::{
    facts::{
        Facts,
        disk::{Directory, Disk, Room},
    },
    model::Gap,
    root::{Root, Watch, stall},
};

/// The host's own, since the service's sandbox mounts everything read-only for nodevet.
const MOUNTS: &str = "/proc/1/mountinfo";

pub async fn probe(context: &Context, known: &Facts) -> Result<Disk, Gap> {
    let own = known.kubelet.get()?.directories.root.clone();
    context.root.live()?;
    let runtime = known.runtime_config.known().map(|config| config.directories.clone());
    let read = move |root: &Root| {
        let mounts = root.read(MOUNTS, Watch::No)?;
        let mounts = mounts.text();
        let paths = runtime.iter().flatten().map(|path| (path, true));
        let look = |(path, holds_images): (&String, bool)| {
            directory(root, &mounts, path, holds_images).into()
        };
        Ok(Disk { directories: [(&own, false)].into_iter().chain(paths).map(look).collect() })
    };
    context.read("the kubelet's file systems", context.network_deadline(), read).await
}

fn directory(root: &Root, mounts: &str, path: &str, holds_images: bool) -> Result<Directory, Gap> {
    let real = root.resolve(path)?.path;
    let place = root.locate(&real);
    let usage =
        stall::guard(path, || Ok(statvfs(&place)?)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Gap::skip(format!("{path} does not exist yet")),
            _ => Gap::unknown(format!("cannot see the file system of {path}: {error}")),
        })?;
    let mount = mount_of(mounts, &real);
    let mount = mount.ok_or_else(|| Gap::unknown(format!("{MOUNTS} has no mount for {path}")))?;
    let status = stall::guard(path, || Ok(statx(CWD, &place, AtFlags::empty(), StatxFlags::TYPE)?));
    let bytes = |blocks: u64| blocks.saturating_mul(usage.f_frsize);
    Ok(Directory {
        path: path.to_owned(),
        holds_images,
        mount_point: mount.point,
        is_read_only: mount.is_read_only,
        is_immutable: status.is_ok_and(|it| it.stx_attributes.contains(StatxAttributes::IMMUTABLE)),
        // As cAdvisor counts them.
        bytes: Room { free: bytes(usage.f_bavail), total: bytes(usage.f_blocks) },
        inodes: Room { free: usage.f_ffree, total: usage.f_files },
    })
}

#[derive(Debug, PartialEq, Eq)]
struct Mount {
    point: String,
    is_read_only: bool,
}

/// The deepest mount above a path, and of those in one place the last.
fn mount_of(mounts: &str, path: &str) -> Option<Mount> {
    let mount = |line: &str| {
        let mut fields = line.split(' ');
        let point = fields.nth(4)?.replace("\\040", " ");
        // Those of the mount, then those of its file system, which an I/O error changes.
        let mut options = fields.next()?.split(',').chain(fields.next_back()?.split(','));
        let is_read_only = options.any(|option| ["ro", "emergency_ro"].contains(&option));
        Path::new(path).starts_with(&point).then_some(Mount { point, is_read_only })
    };
    mounts.lines().filter_map(mount).max_by_key(|mount| mount.point.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_mount_in_force() {
        let mounts = "1 0 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw,errors=remount-ro\n\
                      2 1 8:2 / /var/lib/kube rw - ext4 /dev/sda2 ro\n\
                      3 1 8:3 / /my\\040data rw - xfs /dev/sda3 rw\n\
                      4 3 8:3 / /my\\040data ro - xfs /dev/sda3 rw\n";
        for (path, point, is_read_only) in [
            ("/var/lib/kubelet", "/", false),
            ("/var/lib/kube/let", "/var/lib/kube", true),
            ("/my data", "/my data", true),
        ] {
            assert_eq!(mount_of(mounts, path), Some(Mount { point: point.into(), is_read_only }));
        }
    }
}
