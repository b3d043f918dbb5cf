//! The containerd that a kubelet's launcher starts, with a config that it writes at each start.
//! Follows k3s's `pkg/agent/containerd/config.go`.

use std::os::unix::fs::MetadataExt;

use super::{Files, Stop, containerd::likeliest, needs};
use crate::{
    facts::{
        Facts,
        runtime_config::{Programs, RuntimeConfig},
    },
    model::{
        Gap,
        containerd::{self, Command, ConfigFile},
        runtime::{
            Effect, Fault, Setup, registries,
            template::{Rendered, render},
        },
    },
    platform::Launcher,
    probe::runtime,
    root::{File, Root, Watch},
    syntax::{Format, yaml},
};

/// The first that is there counts, and has this config version.
const TEMPLATES: [(&str, u32); 2] = [("config-v3.toml.tmpl", 3), ("config.toml.tmpl", 2)];

/// That of cri-dockerd where the launcher was told to use Docker.
pub fn socket(root: &Root, known: &Facts) -> Result<String, Gap> {
    let kubelet = &known.platform()?.kubelet;
    if !matches!(kubelet.launcher, Launcher::Options { .. })
        && let Some(endpoint) = runtime::written_endpoint(known)?
    {
        return Ok(endpoint.value.trim_start_matches("unix://").into());
    }
    let Some(part) = kubelet.own_runtime.filter(|part| part.starts_with('/')) else {
        return Err(Gap::skip("the kubelet's settings name no runtime"));
    };
    let home = format!("/run{part}");
    let (own, docker) = (
        format!("{home}containerd/containerd.sock"),
        format!("{home}cri-dockerd/cri-dockerd.sock"),
    );
    Ok(if root.exists(&docker)? { docker } else { own })
}

pub fn read(root: &Root, known: &Facts) -> Result<RuntimeConfig, Gap> {
    let Launcher::Options { product } = known.platform()?.kubelet.launcher else {
        return Err(Gap::skip("the kubelet's launcher starts its own runtime"));
    };
    let kubeconfig = known.kubelet.get()?.flag("kubeconfig")?;
    let agent = kubeconfig
        .and_then(|flag| Some(flag.value.strip_suffix("/kubelet.kubeconfig")?.to_owned()));
    let agent = agent.unwrap_or(format!("/var/lib/rancher/{product}/agent"));
    let mut files = Files { root, paths: Vec::new() };
    let generated =
        root.read_optional(&format!("{agent}/etc/containerd/config.toml"), Watch::Wake)?;
    let inputs = registries(&mut files, product)
        .and_then(|()| template(&mut files, &agent, generated.as_ref()));
    // It puts its own programs in the search path.
    let programs = Programs { are_shown: root.is_complete(), ..Programs::default() };
    let setup = Stop::settled(inputs).map(|mut setup| {
        needs::settle(root, &programs, &mut setup);
        // The launcher chooses these itself, and what it last wrote shows how.
        let last = generated.as_ref().and_then(|file| judge(&file.path, &file.bytes).ok());
        let cni = last.and_then(|last| last.cni);
        Setup { faults: setup.faults, gaps: setup.gaps, cni, ..Setup::default() }
    });
    Ok(RuntimeConfig {
        setup: setup.into(),
        directories: vec![format!("{agent}/containerd")],
        changed: files.paths.iter().any(|path| is_newer(root, path, generated.as_ref())),
        https_proxy: Gap::skip("the launcher adds the cluster's networks to NO_PROXY").into(),
        programs,
        ..RuntimeConfig::default()
    })
}

fn is_newer(root: &Root, path: &str, generated: Option<&File>) -> bool {
    let written = generated.map_or(i64::MIN, |file| file.meta.mtime());
    root.metadata(path).is_ok_and(|meta| meta.mtime() > written)
}

fn optional(files: &mut Files, path: &str, format: Format) -> Result<Option<File>, Stop> {
    match files.read(path, format, None) {
        Err(Stop::Gap(Gap::Skip(_))) => Ok(None),
        other => other,
    }
}

fn registries(files: &mut Files, product: &str) -> Result<(), Stop> {
    let path = format!("/etc/rancher/{product}/registries.yaml");
    let Some(file) = optional(files, &path, Format::Yaml)? else { return Ok(()) };
    match yaml::parse(&file.bytes) {
        Ok(tree) => registries::fault(&path, &tree).map_or(Ok(()), |fault| Err(fault.into())),
        Err(error) => Err(Fault::unparsed(Effect::Exits, &path, &file.bytes, &error)?.into()),
    }
}

fn template(files: &mut Files, agent: &str, generated: Option<&File>) -> Result<Setup, Stop> {
    for (name, version) in TEMPLATES {
        let path = format!("{agent}/etc/containerd/{name}");
        let Some(file) = optional(files, &path, Format::Ini)? else { continue };
        return Ok(match (render(&path, &file.text(), version)?, generated) {
            (Rendered::Config(text), _) => judge(&path, text.as_bytes())?,
            (Rendered::Unknown, Some(last)) if !is_newer(files.root, &path, generated) => {
                judge(&last.path, &last.bytes)?
            }
            (Rendered::Unknown, _) => Err(Gap::unknown(format!(
                "{path} has not been rendered since it changed, and has actions that nodevet cannot render"
            )))?,
        });
    }
    Ok(Setup::default())
}

fn judge(path: &str, bytes: &[u8]) -> Result<Setup, Gap> {
    likeliest(None, |build| {
        let file = ConfigFile::parse(build, path, bytes)??;
        let mut setup = containerd::start(build, &Command::with_config(path), &[file]);
        // Its build has more snapshotters, and it gives the directories itself.
        let is_own = |fault: &Fault| fault.code != "snapshotter" && fault.origin.line.is_some();
        setup.faults.retain(is_own);
        setup.needs.retain(|need| is_own(&need.fault));
        Ok(setup)
    })
}
