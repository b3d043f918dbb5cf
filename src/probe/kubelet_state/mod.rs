//! What the kubelet reads back at its start. It rewrites its checkpoints all the time, so they are
//! not watched.

pub(super) mod pem;
mod serving;

use crate::{
    facts::{
        Facts,
        kubelet::Kubelet,
        kubelet_state::{Damaged, KubeletState, Role},
    },
    model::{
        Gap,
        kubelet_state::{CHECKPOINTS, Corrupt, Reader, StaticPolicy},
    },
    root::{Cause, File, Root, Watch},
};

/// Those that `setupDataDirs` makes in `--root-dir`.
const DIRECTORIES: [&str; 5] =
    ["pods", "plugins", "plugins_registry", "pod-resources", "checkpoints"];
/// No flag moves it.
const DEVICE_PLUGINS: &str = "/var/lib/kubelet/device-plugins";

pub fn read(root: &Root, known: &Facts) -> Result<KubeletState, Gap> {
    let kubelet = known.kubelet.get()?;
    // Without its flags, it is not known where it keeps its state.
    kubelet.flag("root-dir")?;
    let mut survey = Survey { root, kubelet, state: KubeletState::default() };
    survey.directories();
    survey.checkpoints()?;
    serving::survey(&mut survey);
    Ok(survey.state)
}

struct Survey<'a> {
    root: &'a Root,
    kubelet: &'a Kubelet,
    state: KubeletState,
}

impl Survey<'_> {
    fn damaged(&mut self, path: &str, role: &Role, problem: impl ToString) {
        let (path, role, problem) = (path.to_owned(), role.clone(), problem.to_string());
        self.state.damaged.push(Damaged { path, role, problem });
    }

    /// `None` for a file that is missing, or has been noted.
    fn file(&mut self, path: &str, role: &Role, watch: Watch) -> Option<File> {
        let error = match self.root.read_optional(path, watch) {
            Ok(file) => return file,
            Err(error) => error,
        };
        match error.cause {
            Cause::NotAFile(what) => self.damaged(path, role, format!("is {what}, not a file")),
            _ => self.state.gaps.push(error.into()),
        }
        None
    }

    fn directories(&mut self) {
        let own = &self.kubelet.directories;
        let inside = DIRECTORIES.map(|name| format!("{}/{name}", own.root));
        for path in inside.iter().map(String::as_str).chain([&own.certificates, DEVICE_PLUGINS]) {
            match self.root.metadata(path) {
                Ok(meta) if !meta.is_dir() => {
                    self.damaged(path, &Role::Directory, "is no directory")
                }
                Err(error)
                    if error.is_fault()
                        && self.root.is_complete()
                        && self.root.exists(path) == Ok(true) =>
                {
                    self.damaged(path, &Role::Directory, "is a link that leads nowhere");
                }
                _ => {}
            }
        }
    }

    fn checkpoints(&mut self) -> Result<(), Gap> {
        let (kubelet, settings) = (self.kubelet, self.kubelet.next.get()?);
        let value = |flag, key| settings.value(flag, key).map(|setting| setting.value);
        // An option may take the reserved CPUs out of the state.
        let is_static = value("cpu-manager-policy", "cpuManagerPolicy").as_deref()
            == Some("static")
            && settings.map("cpu-manager-policy-options", "cpuManagerPolicyOptions").is_empty();
        let reader = Reader {
            minor: kubelet.version.known().map(|version| version.minor),
            static_cpus: is_static.then(|| StaticPolicy {
                online: kubelet.machine.cpus.clone(),
                reserved: value("reserved-cpus", "reservedSystemCPUs"),
            }),
        };
        for checkpoint in &CHECKPOINTS {
            let path = format!("{}/{}", kubelet.directories.root, checkpoint.name);
            let clears = |word: &String| {
                let pattern = glob::Pattern::new(word.trim_matches(['"', '\'', ';']));
                pattern.is_ok_and(|pattern| pattern.matches(&path))
            };
            let gate = settings.gate(checkpoint.gate).map(|gate| gate.value);
            if checkpoint.is_read(reader.minor, gate)
                && !kubelet.directories.cleared.iter().any(clears)
                && let Some(file) = self.file(&path, &Role::Checkpoint, Watch::No)
                && let Err(Corrupt(problem)) = checkpoint.restore(&file.bytes, &reader)
            {
                self.damaged(&path, &Role::Checkpoint, problem);
            }
        }
        Ok(())
    }
}
