//! The kubelet's static pod path, read as `extractFromDir` in `pkg/kubelet/config/file.go` does.

mod named;

use std::collections::BTreeSet;

use super::procfs;
use crate::{
    facts::{
        Facts,
        kubelet::Kubelet,
        static_pods::{StaticPod, StaticPods},
    },
    model::{
        Gap,
        path::{beside, file_name},
        static_pod::{Manifest, Program, REFUSED_FROM},
    },
    platform::Launcher,
    root::{Cause, Root, Special, Watch},
    syntax::Format,
};

const MAX_FILES: usize = 256;

pub fn read(root: &Root, known: &Facts) -> Result<StaticPods, Gap> {
    let (kubelet, platform) = (known.kubelet.get()?, known.platform()?);
    let hosting = &platform.cluster.hosting;
    let usual = hosting.manifests.map(|path| placed(known, path));
    let configured = match configured(kubelet) {
        Ok(None) | Err(Gap::Skip(_)) if data_directory(known).is_some() => Ok(usual.clone()),
        other => other,
    };
    let is_read = configured.clone().map(|path| path.is_some());
    let Some(directory) = configured.ok().flatten().or(usual) else {
        return Err(is_read.err().unwrap_or(Gap::skip("the kubelet has no static pod path")));
    };
    let mut pods = StaticPods { is_read: is_read.into(), directory, ..StaticPods::default() };
    for path in paths(root, &pods.directory)? {
        let is_rewritten = hosting.rewritten.contains(&file_name(&path));
        let watch = if is_rewritten { Watch::Wake } else { Format::Yaml.into() };
        match manifest(root, &path, watch, refuses_api_references(kubelet)) {
            Ok(Some(manifest)) => {
                pods.files.push(StaticPod { manifest, is_rewritten, ..StaticPod::default() });
            }
            Ok(None) | Err(Gap::Skip(_)) => {}
            Err(gap) => pods.unread.push(gap),
        }
    }
    // The kubelet's store is keyed by the pod's name, so the last file wins.
    let mut names = BTreeSet::new();
    for file in pods.files.iter_mut().rev() {
        file.is_overridden =
            file.manifest.accepted().is_some_and(|p| !names.insert(p.name.clone()));
    }
    named::inspect(root, &mut pods);
    pods.stopped = stopped(root, &pods)?;
    Ok(pods)
}

/// One of the platform's paths, which may start at its launcher's data directory.
pub(super) fn placed(known: &Facts, path: &str) -> String {
    match data_directory(known) {
        Some(data) if !path.starts_with('/') => format!("{data}/{path}"),
        _ => path.into(),
    }
}

fn data_directory(known: &Facts) -> Option<String> {
    let Launcher::Options { product } = known.platform().ok()?.kubelet.launcher else {
        return None;
    };
    let kubeconfig = known.kubelet.known().and_then(|kubelet| kubelet.kubeconfig.as_deref());
    let chosen = kubeconfig.and_then(|path| path.strip_suffix("/agent/kubelet.kubeconfig"));
    Some(chosen.map_or_else(|| format!("/var/lib/rancher/{product}"), Into::into))
}

fn configured(kubelet: &Kubelet) -> Result<Option<String>, Gap> {
    let setting =
        kubelet.setting("pod-manifest-path", "staticPodPath").map_err(|gap| match gap {
            Gap::Unknown(_) => {
                Gap::blocked("kubelet.args", "the kubelet's settings could not be read")
            }
            other => other,
        })?;
    let by_flag = kubelet.flag("pod-manifest-path").is_ok_and(|flag| flag.is_some());
    Ok(setting.filter(|path| !path.value.is_empty()).map(|path| {
        beside(if by_flag { "/" } else { &path.origin.path }, path.value.trim_end_matches('/'))
    }))
}

fn refuses_api_references(kubelet: &Kubelet) -> bool {
    let gate = kubelet.next.known().and_then(|next| next.gate("PreventStaticPodAPIReferences"));
    kubelet.version.known().is_some_and(|version| version.minor >= REFUSED_FROM)
        && gate.is_none_or(|gate| gate.value)
}

/// Every file but the hidden ones, backups too. The path may also be one manifest.
fn paths(root: &Root, directory: &str) -> Result<Vec<String>, Gap> {
    if root.metadata(directory).is_ok_and(|meta| meta.is_file()) {
        return Ok(vec![directory.into()]);
    }
    let mut names = root.list(directory, "", Format::Yaml)?;
    names.retain(|name| !name.starts_with('.'));
    if names.len() > MAX_FILES {
        return Err(Gap::past_limit(directory, format!("it has more than {MAX_FILES} files")));
    }
    Ok(names.iter().map(|name| format!("{directory}/{name}")).collect())
}

/// `None` for a directory, which the kubelet passes over.
fn manifest(root: &Root, path: &str, watch: Watch, strict: bool) -> Result<Option<Manifest>, Gap> {
    match root.read(path, watch) {
        Ok(file) => Manifest::parse(path, &file.bytes, strict).map(Some),
        Err(error) => match error.cause {
            Cause::Absent if root.link_target(path)?.is_some() => {
                Ok(Some(Manifest::unreadable(path, "is a link that leads nowhere".into())))
            }
            Cause::Absent | Cause::NotAFile(Special::Directory) => Ok(None),
            Cause::NotAFile(what) => {
                Ok(Some(Manifest::unreadable(path, format!("is {what}, not a file"))))
            }
            Cause::NotCopied | Cause::Unseen(_) => Err(error.into()),
        },
    }
}

fn stopped(root: &Root, pods: &StaticPods) -> Result<Vec<Program>, Gap> {
    let direct = pods.commands().filter(|command| command.is_direct);
    let mut programs = Vec::from_iter(direct.map(|command| command.program));
    if !root.is_live() || programs.is_empty() {
        return Ok(Vec::new());
    }
    let runs = |comm: &str, program: &Program| {
        comm == "hyperkube" || comm == program.as_str().get(..15).unwrap_or(program.as_str())
    };
    for pid in procfs::processes(root, |comm| programs.iter().any(|own| runs(comm, own)))? {
        let comm = procfs::text(root, &format!("/proc/{pid}/comm")).unwrap_or_default();
        programs.retain(|program| !runs(comm.trim_end(), program));
    }
    Ok(programs)
}
