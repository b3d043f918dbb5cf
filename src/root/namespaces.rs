//! Which of the node's namespaces this process is in. `/proc/sys`, the hostname and every socket
//! answer for the namespace of whoever asks, under whichever path.

use std::{fs, os::unix::fs::MetadataExt, path::Path};

/// The kernel gives its first namespaces fixed inodes (`include/linux/proc_ns.h`).
const FIRST_IPC: &str = "ipc:[4026531839]";
const FIRST_UTS: &str = "uts:[4026531838]";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namespace {
    Pid,
    Network,
    Uts,
    Ipc,
}

impl Namespace {
    /// The one that decides what a file holds.
    pub fn of_file(path: &str) -> Option<Self> {
        let under = |starts: &[&str]| starts.iter().any(|start| path.starts_with(start));
        let is_process = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
        if under(&["/proc/sys/net/"]) {
            Some(Self::Network)
        } else if under(&["/proc/sys/kernel/hostname", "/proc/sys/kernel/domainname"]) {
            Some(Self::Uts)
        } else if under(&["/proc/sys/kernel/msg", "/proc/sys/kernel/sem", "/proc/sys/kernel/shm"])
            || under(&["/proc/sys/fs/mqueue/", "/proc/sysvipc/"])
        {
            Some(Self::Ipc)
        } else if path == "/proc"
            || path.strip_prefix("/proc/").is_some_and(is_process)
            || path.ends_with("/cgroup.procs")
        {
            Some(Self::Pid)
        } else {
            None
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::Pid => {
                "this container does not see the host's processes; give it hostPID, and the host's \
                 root with all that is mounted under it"
            }
            Self::Network => "this container is not on the host's network; give it hostNetwork",
            Self::Uts => {
                "this container's hostname may not be the host's; give it the host's UTS namespace, \
                 and on a node that is a container itself, CAP_SYS_PTRACE"
            }
            Self::Ipc => "this container has IPC settings of its own; give it hostIPC",
        }
    }
}

/// Those that this process cannot be shown to share with the init of the root at `base`.
pub fn foreign(base: &Path) -> Vec<Namespace> {
    use Namespace::*;
    if !shares_processes(base) {
        return vec![Pid, Network, Uts, Ipc];
    }
    // Each network namespace has inodes of its own there, which need no capability to be seen.
    let devices =
        |pid| fs::metadata(base.join(format!("proc/{pid}/net/dev"))).ok().map(|m| m.ino());
    let shares = |name: &str, first: &str| {
        let link = |pid| fs::read_link(base.join(format!("proc/{pid}/ns/{name}")));
        // Init's link needs CAP_SYS_PTRACE.
        link("self").is_ok_and(|own| own == link("1").unwrap_or_else(|_| first.into()))
    };
    let shared = [
        (Network, devices("1").is_some() && devices("1") == devices("self")),
        (Uts, shares("uts", FIRST_UTS)),
        (Ipc, shares("ipc", FIRST_IPC)),
    ];
    shared.into_iter().filter(|(_, is_shared)| !is_shared).map(|(it, _)| it).collect()
}

fn shares_processes(base: &Path) -> bool {
    let read = |path| fs::read_to_string(base.join(path)).unwrap_or_default();
    let status = read("proc/self/status");
    let has_one_id =
        !status.lines().any(|it| it.starts_with("NSpid:") && it.matches('\t').count() > 1);
    let id = std::process::id();
    // A container's own `/proc` may have been mounted there.
    let is_init = !base.join("run/systemd/system").exists()
        || ["systemd", "init"].contains(&read("proc/1/comm").trim_end());
    id != 1 && status.contains(&format!("\nPid:\t{id}\n")) && has_one_id && is_init
}

#[cfg(test)]
mod tests {
    use super::{Namespace::*, *};

    #[test]
    fn tells_whose_answer_a_file_is() {
        for (path, namespace) in [
            ("/proc/sys/net/ipv4/ip_forward", Some(Network)),
            ("/proc/sys/kernel/hostname", Some(Uts)),
            ("/proc/sys/kernel/shmmax", Some(Ipc)),
            ("/proc/1/mountinfo", Some(Pid)),
            ("/sys/fs/cgroup/system.slice/kubelet.service/cgroup.procs", Some(Pid)),
            ("/proc/sys/kernel/osrelease", None),
            ("/proc/swaps", None),
        ] {
            assert_eq!(Namespace::of_file(path), namespace, "{path}");
        }
    }

    #[test]
    fn nothing_is_shared_with_a_root_that_has_no_proc() {
        assert_eq!(foreign(Path::new("/nonexistent")), [Pid, Network, Uts, Ipc]);
    }
}
