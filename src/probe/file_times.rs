//! Whether a file has changed since a process started.

use std::{
    fs::Metadata,
    os::unix::fs::MetadataExt,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

/// The start of a process is known to a tick, and a program takes longer to open a file.
pub const SLACK: Duration = Duration::from_millis(30);

/// The inode's time of change, which no program can set back.
pub fn changed_at(meta: &Metadata) -> SystemTime {
    UNIX_EPOCH + Duration::new(meta.ctime() as u64, meta.ctime_nsec() as u32)
}

/// A time that is yet to come only shows that the clock was set back.
pub fn is_after_start(time: SystemTime, started: SystemTime) -> bool {
    time > started + SLACK && time <= SystemTime::now()
}
