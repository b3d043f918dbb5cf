//! Reads Docker's config, and the network flags of the shim in front of it.

use super::{Files, Stop, service::Start};
use crate::{
    facts::Facts,
    model::{
        Gap,
        runtime::{
            BOM, Effect, Engine, Setup, absolute, cni::Places, docker, flags::Flags, parse_json,
        },
    },
    syntax::{
        Format,
        yaml::{Node, Value},
    },
};

/// `starts` are cri-dockerd's, where there is one, and Docker's.
pub fn setup(
    files: &mut Files,
    known: &Facts,
    starts: &[Start],
    has_cgroup_v2: Option<bool>,
) -> Result<Setup, Gap> {
    let Some(daemon) = starts.iter().find(|start| start.engine == Engine::Docker) else {
        return Err(Gap::blocked("runtime.service", "Docker is not installed"));
    };
    let mut setup = Stop::settled(load(files, daemon, has_cgroup_v2))?;
    setup.cni = network(known, &starts[0])?;
    Ok(setup)
}

fn load(files: &mut Files, start: &Start, has_cgroup_v2: Option<bool>) -> Result<Setup, Stop> {
    let flags = &Flags::parse_any(start.arguments.as_ref().map_err(Gap::clone)?);
    let named = flags.text(&["config-file"]);
    let path = &named.as_ref().map_or(docker::CONFIG.to_owned(), |named| absolute(&named.value));
    let tree = match files.read(path, Format::Yaml, named.as_ref().map(|named| &named.origin))? {
        // dockerd takes an empty file, and from 23 a byte order mark.
        Some(file) if !file.bytes.trim_ascii().is_empty() => {
            let bytes = file.bytes.strip_prefix(BOM).unwrap_or(&file.bytes);
            parse_json(Effect::Exits, path, bytes)??
        }
        _ => Node { line: 1, value: Value::Null },
    };
    let release = start.release.as_ref().map(|release| release.version);
    Ok(docker::Daemon { release, flags, path, has_cgroup_v2 }.start(&tree))
}

/// `None` where pods get their network without CNI.
fn network(known: &Facts, shim: &Start) -> Result<Option<Places>, Gap> {
    if shim.engine == Engine::CriDockerd {
        let flags = Flags::parse_any(shim.arguments.as_ref().map_err(Gap::clone)?);
        let plugin = flags.values(&["network-plugin"]).pop();
        let places =
            || docker::network(&shim.inputs[shim.inputs.len() - 1], |name| flags.text(&[name]));
        return Ok(plugin.is_none_or(|plugin| plugin.value == "cni").then(places));
    }
    let kubelet = known.kubelet.get()?;
    let plugin = kubelet.flag("network-plugin")?.filter(|plugin| plugin.value == "cni");
    Ok(plugin.map(|it| docker::network(&it.origin.path, |name| kubelet.flag(name).ok().flatten())))
}
