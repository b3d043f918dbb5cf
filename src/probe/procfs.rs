//! What `/proc` and `/sys` show.

use std::time::{Duration, SystemTime};

use nix::time::{ClockId, clock_gettime};

use crate::{
    model::{Gap, path::file_name},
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
    let by_todays_clock = SystemTime::now() - uptime.saturating_sub(TICK.mul_f64(ticks as f64));
    // Up to the next tick, so that each look gives the same time.
    let since_epoch = by_todays_clock.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    let by_todays_clock = by_todays_clock + TICK
        - Duration::from_nanos((since_epoch.as_nanos() % TICK.as_nanos()) as u64);
    // Files keep the time of the clock that wrote them, and so does this link. It is the later of
    // the two only if the clock has been set back since.
    let link = unit_of(root, pid).map(|unit| format!("/run/systemd/units/invocation:{unit}"));
    let by_its_own = link.and_then(|link| root.link_metadata(&link).ok()?.modified().ok());
    by_its_own.max(Some(by_todays_clock))
}

/// The service that a process belongs to.
pub fn unit_of(root: &Root, pid: &str) -> Option<String> {
    let cgroups = text(root, &format!("/proc/{pid}/cgroup"))?;
    cgroups.lines().map(file_name).find(|name| name.ends_with(".service")).map(str::to_owned)
}

/// How long the node has been up. A container shares its host's uptime, and boots with its init.
pub fn uptime(root: &Root) -> Option<Duration> {
    if root.exists("/run/systemd/container") == Ok(true) {
        return start_time(root, "1")?.elapsed().ok();
    }
    Duration::try_from_secs_f64(text(root, "/proc/uptime")?.split(' ').next()?.parse().ok()?).ok()
}

/// In bytes.
pub fn memory(root: &Root) -> Option<u64> {
    let file = root.read("/proc/meminfo", Watch::No).ok()?;
    let text = file.text();
    let kib = text.strip_prefix("MemTotal:")?.split_whitespace().next()?;
    kib.parse::<u64>().ok()?.checked_mul(1024)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_start_is_no_earlier_than_its_units_by_the_clock_of_that_time() {
        let directory = tempfile::tempdir().unwrap();
        let put = |path: &str, text: &str| {
            let path = directory.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, text).unwrap();
            fs::File::open(path).unwrap()
        };
        put("proc/7/stat", &format!("7 (a){}", " 0".repeat(20)));
        put("proc/7/cgroup", "0::/system.slice/a.service\n");
        let root = Root::running_at(directory.path());
        let by_ticks = start_time(&root, "7").unwrap();
        let before_the_step = SystemTime::UNIX_EPOCH + Duration::from_secs(4_000_000_000);
        put("run/systemd/units/invocation:a.service", "").set_modified(before_the_step).unwrap();
        assert!(by_ticks < SystemTime::now());
        assert_eq!(start_time(&root, "7"), Some(before_the_step));
    }
}
