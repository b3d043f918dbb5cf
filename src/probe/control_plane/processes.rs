//! Which of its files a control plane's process is too old to have read.

use std::time::SystemTime;

use crate::{
    model::Gap,
    probe::procfs::{processes, start_time, text},
    root::Root,
};

/// As `/proc/PID/comm` has them, cut to 15 bytes.
const NAMES: [&str; 4] = ["openshift", "hyperkube", "kube-apiserver", "kube-controller"];

/// The processes that may be a control plane's: the words before any flag, and the start.
pub struct Processes(Vec<(Vec<String>, SystemTime)>);

impl Processes {
    pub fn scan(root: &Root) -> Result<Self, Gap> {
        let inspect = |pid: &String| {
            let command = text(root, &format!("/proc/{pid}/cmdline"))?;
            let words = command.split_terminator('\0').take_while(|word| !word.starts_with('-'));
            let words = words.filter_map(|word| word.rsplit('/').next()).map(String::from);
            Some((words.collect(), start_time(root, pid)?))
        };
        let pids = processes(root, |name| NAMES.contains(&name))?;
        Ok(Self(pids.iter().filter_map(inspect).collect()))
    }

    /// Whether the component runs, and started before the file was last written.
    pub fn predate(&self, root: &Root, component: &str, path: &str) -> bool {
        let own = self.0.iter().filter(|(words, _)| runs(words, component));
        let started = own.map(|(_, started)| *started).max();
        let written = root.metadata(path).ok().and_then(|meta| meta.modified().ok());
        // A time that is yet to come only shows that the clock was set back.
        let written = written.filter(|written| *written <= SystemTime::now());
        started.zip(written).is_some_and(|(started, written)| started < written)
    }
}

fn runs(words: &[String], component: &str) -> bool {
    match Vec::from_iter(words.iter().map(String::as_str))[..] {
        ["openshift", "start", "master", "api"] => component == "apiServerArguments",
        ["openshift", "start", "master", "controllers"] => component == "controllerArguments",
        ["openshift", "start", "master"] => component.ends_with("Arguments"),
        ["hyperkube", name] | [name] => {
            [component, component.trim_start_matches("kube-")].contains(&name)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AT_BOOT: u64 = 0;
    const JUST_NOW: u64 = 1 << 40;

    /// The components that predate a file which is written now.
    fn stale(processes: &[(&str, &str, u64)]) -> Vec<&'static str> {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("config"), "").unwrap();
        for (pid, (name, command, ticks)) in processes.iter().enumerate() {
            let folder = dir.path().join(format!("proc/{pid}"));
            std::fs::create_dir_all(&folder).unwrap();
            let stat = format!("{pid} ({name}) {}{ticks}", "0 ".repeat(19));
            let command = command.replace(' ', "\0");
            for (file, text) in [("comm", *name), ("cmdline", &command), ("stat", &stat)] {
                std::fs::write(folder.join(file), text).unwrap();
            }
        }
        let root = Root::copy(dir.path());
        let found = Processes::scan(&root).unwrap();
        ["apiServerArguments", "controllerArguments", "kube-apiserver", "kube-controller-manager"]
            .into_iter()
            .filter(|component| found.predate(&root, component, "/config"))
            .collect()
    }

    #[test]
    fn finds_what_was_not_restarted() {
        let api = ("openshift", "/usr/bin/openshift start master api --config=/config", JUST_NOW);
        let controllers = ("openshift", "openshift start master controllers --v=2", AT_BOOT);
        let node = ("openshift", "openshift start node", AT_BOOT);
        assert_eq!(stale(&[api, controllers, node]), ["controllerArguments"]);
        assert_eq!(stale(&[api, node]), [""; 0]);
        assert_eq!(stale(&[("openshift", "openshift start master", AT_BOOT)]).len(), 2);
        let manager = ("kube-controller", "kube-controller-manager --v=2", AT_BOOT);
        let server = ("hyperkube", "/hyperkube apiserver", AT_BOOT);
        assert_eq!(stale(&[manager, server]), ["kube-apiserver", "kube-controller-manager"]);
    }
}
