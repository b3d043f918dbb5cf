//! What `/proc` and `/sys` show.

use std::time::{Duration, SystemTime};

use nix::time::{ClockId, clock_gettime};

use crate::{
    model::Gap,
    root::{Root, Watch},
    syntax::mountinfo::{self, Mount},
};

/// The unit of times in `/proc`, on every architecture that runs Kubernetes.
const TICK: Duration = Duration::from_millis(10);

/// `None` where it cannot be read: processes come and go.
pub fn text(root: &Root, path: &str) -> Option<String> {
    Some(root.read(path, Watch::No).ok()?.text().into_owned())
}

/// The host's own mounts, since nodevet's are those of its sandbox.
pub fn mounts(root: &Root) -> Result<Vec<Mount>, Gap> {
    Ok(mountinfo::parse(&root.read("/proc/1/mountinfo", Watch::No)?.text()))
}

/// The IDs of the processes whose `comm` fits, which is a name cut to 15 bytes.
pub fn processes(root: &Root, fits: impl Fn(&str) -> bool) -> Result<Vec<String>, Gap> {
    let mut pids = root.list("/proc", "", Watch::No)?;
    pids.retain(|pid| {
        pid.starts_with(|c: char| c.is_ascii_digit())
            && text(root, &format!("/proc/{pid}/comm")).is_some_and(|name| fits(name.trim_end()))
    });
    Ok(pids)
}

pub fn start_time(root: &Root, pid: &str) -> Option<SystemTime> {
    let stat = text(root, &format!("/proc/{pid}/stat"))?;
    let ticks: u64 = stat.rsplit_once(')')?.1.split_whitespace().nth(19)?.parse().ok()?;
    let uptime = Duration::from(clock_gettime(ClockId::CLOCK_BOOTTIME).ok()?);
    Some(SystemTime::now() - uptime.saturating_sub(TICK.mul_f64(ticks as f64)))
}

/// In bytes.
pub fn memory(root: &Root) -> Option<u64> {
    let file = root.read("/proc/meminfo", Watch::No).ok()?;
    let text = file.text();
    let kib = text.strip_prefix("MemTotal:")?.split_whitespace().next()?;
    kib.parse::<u64>().ok()?.checked_mul(1024)
}
