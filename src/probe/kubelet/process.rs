//! Finds the running kubelet: in its service's cgroup, and only failing that in all of `/proc`.

use std::time::{Duration, SystemTime};

use nix::time::{ClockId, clock_gettime};

use super::{Word, launch::locate, survey::file_name};
use crate::{
    facts::{Gap, Origin},
    probe::{Format, Root},
};

/// cgroup v2, then the two places of systemd's tree beside v1.
const HIERARCHIES: [&str; 3] =
    ["/sys/fs/cgroup", "/sys/fs/cgroup/systemd", "/sys/fs/cgroup/unified"];
/// Programs that hold a kubelet, and show none of its flags.
const HOSTS: [&str; 4] = ["openshift", "k3s", "k3s-agent", "k3s-server"];
/// The unit of times in `/proc`, on every architecture that runs Kubernetes.
const TICK: Duration = Duration::from_millis(10);

pub struct Process {
    pub pid: u32,
    pub started: SystemTime,
    /// `None` where the kubelet is a part of another program.
    pub arguments: Option<Vec<Word>>,
}

fn text(root: &Root, path: &str) -> Option<String> {
    Some(root.read(path, Format::Unwatched).ok()?.text().into_owned())
}

pub fn find(root: &Root, unit: &str, slice: Option<&str>) -> Result<Option<Process>, Gap> {
    if !root.is_live() {
        return Err(Gap::live_only());
    }
    // `a-b.slice` lies inside `a.slice`.
    let slice = slice.unwrap_or("system.slice");
    let parents: String =
        slice.match_indices('-').map(|(at, _)| format!("{}.slice/", &slice[..at])).collect();
    let members = HIERARCHIES
        .iter()
        .find_map(|top| text(root, &format!("{top}/{parents}{slice}/{unit}/cgroup.procs")));
    let own = members.iter().flat_map(|pids| pids.lines()).find_map(|pid| inspect(root, pid));
    if own.is_some() {
        return Ok(own);
    }
    let found = scan(root)?;
    if found.is_none() && text(root, "/proc/1/comm").is_none() {
        return Err(Gap::unknown("/proc hides other users' processes; run nodevet as root"));
    }
    Ok(found)
}

/// The kubelet may have moved itself to another cgroup, or run under a unit of another name.
pub fn scan(root: &Root) -> Result<Option<Process>, Gap> {
    let is_daemon = |pid: &&String| {
        let named = |name: String| {
            matches!(name.trim_end(), "kubelet" | "hyperkube") || HOSTS.contains(&name.trim_end())
        };
        // Not one that somebody runs by hand, nor one in a container.
        let of_init = |status: String| {
            let nested = |line: &str| line.starts_with("NSpid:") && line.matches('\t').count() > 1;
            status.lines().any(|line| line == "PPid:\t1") && !status.lines().any(nested)
        };
        pid.starts_with(|c: char| c.is_ascii_digit())
            && text(root, &format!("/proc/{pid}/comm")).is_some_and(named)
            && text(root, &format!("/proc/{pid}/status")).is_some_and(of_init)
    };
    Ok(root
        .list("/proc", "", Format::Unwatched)?
        .iter()
        .filter(is_daemon)
        .find_map(|pid| inspect(root, pid)))
}

/// The service that a process belongs to.
pub fn unit_of(root: &Root, pid: u32) -> Option<String> {
    let cgroups = text(root, &format!("/proc/{pid}/cgroup"))?;
    cgroups.lines().map(file_name).find(|name| name.ends_with(".service")).map(str::to_owned)
}

fn inspect(root: &Root, pid: &str) -> Option<Process> {
    let path = format!("/proc/{pid}/cmdline");
    let word = |value: &str| Word { value: value.to_owned(), origin: Origin::file(&path) };
    let words: Vec<_> = text(root, &path)?.split_terminator('\0').map(word).collect();
    // k3s rewrites its command line as one word.
    let program = file_name(words.first()?.value.split(' ').next()?);
    let arguments = match locate(&words) {
        Some((binary, arguments)) if std::ptr::eq(binary, &words[0]) => Some(arguments.to_vec()),
        _ if HOSTS.contains(&program) => None,
        _ => return None,
    };
    Some(Process { pid: pid.parse().ok()?, started: start_time(root, pid)?, arguments })
}

pub fn start_time(root: &Root, pid: &str) -> Option<SystemTime> {
    let stat = text(root, &format!("/proc/{pid}/stat"))?;
    let ticks: u64 = stat.rsplit_once(')')?.1.split_whitespace().nth(19)?.parse().ok()?;
    let uptime = Duration::from(clock_gettime(ClockId::CLOCK_BOOTTIME).ok()?);
    Some(SystemTime::now() - uptime.saturating_sub(TICK.mul_f64(ticks as f64)))
}
