//! Finds the running kubelet: in its service's cgroup, and only failing that in all of `/proc`.

use std::time::SystemTime;

use super::launch::locate;
use crate::{
    model::{Gap, path::file_name, systemd::Word},
    platform,
    probe::procfs::{processes, start_time, text},
    root::Root,
    syntax::Origin,
};

/// cgroup v2, then the two places of systemd's tree beside v1.
const HIERARCHIES: [&str; 3] =
    ["/sys/fs/cgroup", "/sys/fs/cgroup/systemd", "/sys/fs/cgroup/unified"];

pub struct Process {
    pub pid: u32,
    pub started: SystemTime,
    /// `None` where the kubelet is a part of another program.
    pub arguments: Option<Vec<Word>>,
}

pub fn find(root: &Root, unit: &str, slice: Option<&str>) -> Result<Option<Process>, Gap> {
    root.live()?;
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
    // Not one that somebody runs by hand, nor one in a container.
    let is_child_of_init = |status: String| {
        let nested = |line: &str| line.starts_with("NSpid:") && line.matches('\t').count() > 1;
        status.lines().any(|line| line == "PPid:\t1") && !status.lines().any(nested)
    };
    let mut pids =
        processes(root, |name| matches!(name, "kubelet" | "hyperkube") || holds_kubelet(name))?;
    pids.retain(|pid| text(root, &format!("/proc/{pid}/status")).is_some_and(is_child_of_init));
    Ok(pids.iter().find_map(|pid| inspect(root, pid)))
}

fn holds_kubelet(program: &str) -> bool {
    platform::ALL.iter().any(|platform| platform.kubelet.held_by.contains(&program))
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
        _ if holds_kubelet(program) => None,
        _ => return None,
    };
    Some(Process { pid: pid.parse().ok()?, started: start_time(root, pid)?, arguments })
}
