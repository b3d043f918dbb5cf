//! The file systems under the kubelet's and the runtime's directories.

use serde::Serialize;

use crate::model::Fact;

#[derive(Clone, Debug, Serialize)]
pub struct Disk {
    pub directories: Vec<Fact<Directory>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Directory {
    pub path: String,
    /// The runtime's, which the kubelet calls `imagefs`; else its own, `nodefs`.
    pub holds_images: bool,
    pub mount_point: String,
    /// For the host, whatever nodevet's own sandbox makes of it.
    pub is_read_only: bool,
    /// By `chattr +i`.
    pub is_immutable: bool,
    pub bytes: Room,
    pub inodes: Room,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Room {
    pub free: u64,
    /// 0 where the file system sets no limit.
    pub total: u64,
}
