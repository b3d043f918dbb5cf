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

/// Parts of the cgroup of a service's process, and of one of Docker's or podman's containers.
const SUPERVISED: [&str; 3] = [".service", "/docker", "/libpod"];

pub struct Process {
    pub pid: u32,
    pub started: SystemTime,
    /// As its command line names it.
    pub program: String,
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
    // Not one that somebody runs by hand, nor one of a cluster in a container.
    let is_the_nodes = |pid: &String| {
        let status = text(root, &format!("/proc/{pid}/status")).unwrap_or_default();
        let nested = |line: &str| line.starts_with("NSpid:") && line.matches('\t').count() > 1;
        let cgroups = text(root, &format!("/proc/{pid}/cgroup")).unwrap_or_default();
        let is_supervised = SUPERVISED.iter().any(|part| cgroups.contains(part))
            && !cgroups.contains("/user.slice/");
        (is_supervised || status.lines().any(|line| line == "PPid:\t1"))
            && !status.lines().any(nested)
    };
    let mut pids =
        processes(root, |name| matches!(name, "kubelet" | "hyperkube") || holds_kubelet(name))?;
    pids.retain(is_the_nodes);
    Ok(pids.iter().find_map(|pid| inspect(root, pid)))
}

fn holds_kubelet(program: &str) -> bool {
    platform::ALL.iter().any(|platform| platform.kubelet.held_by.contains(&program))
}

fn inspect(root: &Root, pid: &str) -> Option<Process> {
    let path = format!("/proc/{pid}/cmdline");
    let word = |value: &str| Word { value: value.to_owned(), origin: Origin::file(&path) };
    let words: Vec<_> = text(root, &path)?.split_terminator('\0').map(word).collect();
    // k3s rewrites its command line as one word.
    let program = file_name(words.first()?.value.split(' ').next()?);
    let is_tool = |word: &Word| ["kubectl", "crictl", "ctr"].contains(&word.value.as_str());
    let arguments = match locate(&words) {
        Some((binary, arguments)) if std::ptr::eq(binary, &words[0]) => Some(arguments.to_vec()),
        // `k3s kubectl` and its like hold no kubelet.
        _ if holds_kubelet(program) && !words.iter().take(2).any(is_tool) => None,
        _ => return None,
    };
    let (program, started) = (words[0].value.clone(), start_time(root, pid)?);
    Some(Process { pid: pid.parse().ok()?, started, program, arguments })
}
