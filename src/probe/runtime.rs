//! The container runtime that the kubelet is told to use.

use std::path::Path;

use super::{
    procfs,
    systemd::units::{Units, watch_of},
};
use crate::{
    facts::{Facts, runtime::Runtime},
    model::{
        Gap,
        runtime::{Engine, blankness},
        systemd::Installed,
    },
    root::{Evidence, Root},
    syntax::{Located, Origin, unit::LATEST},
};

struct Endpoint {
    socket: String,
    origin: Option<Origin>,
}

impl Endpoint {
    fn of(root: &Root, known: &Facts) -> Result<Self, Gap> {
        let (kubelet, platform) = (known.kubelet.get()?, known.platform()?);
        let minor = kubelet.version.known().map(|version| version.minor);
        let endpoint = written_endpoint(known)?;
        let embeds = platform.kubelet.own_runtime.is_some();
        if is_embedded(known)? {
            return Err(Gap::skip(format!("{} starts its own runtime", platform.name)));
        }
        // Until 1.24 the kubelet uses Docker unless told `remote`, whatever the endpoint.
        let old = known.kubelet_is_before(24);
        let kind = if old { kubelet.flag("container-runtime")? } else { None };
        let docker = old && !embeds && kind.as_ref().is_none_or(|kind| kind.value == "docker");
        let (address, origin) = match endpoint {
            _ if docker => match kubelet.flag("docker-endpoint")? {
                Some(endpoint) => (endpoint.value, Some(endpoint.origin)),
                None => ("/var/run/docker.sock".into(), kind.map(|kind| kind.origin)),
            },
            Some(endpoint) => (endpoint.value, Some(endpoint.origin)),
            // A join takes the runtime that it finds.
            None if known.image => {
                let units = Units::new(root)?;
                let is_there = |engine: &Engine| matches!(find(&units, *engine), Ok(Some(_)));
                let engine = [Engine::Containerd, Engine::Crio].into_iter().find(is_there);
                (engine.unwrap_or(Engine::Containerd).socket().into(), None)
            }
            None if minor >= Some(27) => ("/run/containerd/containerd.sock".into(), None),
            None => return Err(Gap::skip("the kubelet's settings name no runtime")),
        };
        match address.strip_prefix("unix://").unwrap_or(&address) {
            socket if socket.starts_with('/') => Ok(Self { socket: socket.into(), origin }),
            _ => Err(Gap::skip("the runtime's endpoint is no socket on this host")),
        }
    }
}

/// Whether the kubelet's launcher starts the runtime itself.
pub fn is_embedded(known: &Facts) -> Result<bool, Gap> {
    let Some(own) = known.platform()?.kubelet.own_runtime else { return Ok(false) };
    Ok(written_endpoint(known)?.is_none_or(|endpoint| endpoint.value.contains(own)))
}

pub fn written_endpoint(known: &Facts) -> Result<Option<Located<String>>, Gap> {
    let kubelet = known.kubelet.get()?;
    let endpoint = match kubelet.setting("container-runtime-endpoint", "containerRuntimeEndpoint") {
        // The join has yet to write it.
        Err(Gap::Skip(_)) if known.image => None,
        endpoint => endpoint?,
    };
    Ok(endpoint.filter(|endpoint| !endpoint.value.is_empty()))
}

pub fn read(root: &Root, known: &Facts) -> Result<Runtime, Gap> {
    let Endpoint { socket, origin } = Endpoint::of(root, known)?;
    let path = Path::new(socket.strip_prefix("/var").unwrap_or(&socket));
    let is_own = |home| path.starts_with(home);
    let engine = Engine::ALL.into_iter().find(|engine| {
        is_own("/run")
            && !is_own("/run/k3s")
            && !is_own("/run/k0s")
            && path.file_name() == Path::new(engine.socket()).file_name()
    });
    let usual_socket = engine.is_some_and(|engine| path == Path::new(engine.socket()));
    let units = Units::new(root)?;
    let installed = engine.map(|engine| find(&units, engine)).transpose()?.flatten();
    let mut others = Vec::new();
    if installed.is_none()
        && !root.is_live()
        && (engine.is_none() || root.evidence() == Evidence::Partial)
    {
        return Err(Gap::live_only());
    } else if installed.is_none() {
        for other in Engine::ALL {
            others.extend(find(&units, other)?.map(|_| other.name()));
        }
    }
    // A runtime's directory is often closed to other users, so look only where it decides.
    let socket_exists = match root.is_live() && !(usual_socket && installed.is_some()) {
        true => Some(root.exists(&socket)?),
        false => None,
    };
    let names =
        engine.iter().flat_map(|engine| engine.units()).map(|name| format!("{name}.service"));
    let is_lost = |name: &String| {
        installed.is_none()
            && root.exists(&format!("/run/systemd/units/invocation:{name}")) == Ok(true)
    };
    Ok(Runtime {
        lost_unit: names.into_iter().find(is_lost),
        name: engine.map(Engine::name),
        socket,
        chosen_at: origin,
        masked: installed.as_ref().is_some_and(|unit| unit.installed.masked),
        blank: installed.as_ref().and_then(|unit| blank(root, &units, unit)),
        unit: installed.map(|unit| unit.name),
        socket_exists,
        others,
    })
}

pub struct Unit {
    pub name: String,
    pub installed: Installed,
}

/// The first of a runtime's services that is installed.
pub fn find(units: &Units, engine: Engine) -> Result<Option<Unit>, Gap> {
    for name in engine.units().iter().map(|name| format!("{name}.service")) {
        if let Some(installed) = units.find(&name)? {
            return Ok(Some(Unit { name, installed }));
        }
    }
    Ok(None)
}

/// systemd takes an empty file for a mask. One of zeroes loads, if a drop-in gives the command.
fn blank(root: &Root, units: &Units, unit: &Unit) -> Option<Located<&'static str>> {
    let path = &unit.installed.path;
    let file = root.read(path, watch_of(path)).ok().filter(|file| file.meta.is_file())?;
    let value = blankness(&file.bytes)?;
    let drop_ins = units.drop_ins(std::slice::from_ref(&unit.name), LATEST).ok()?;
    let has_command =
        |path: &String| procfs::text(root, path).is_some_and(|text| text.contains("ExecStart="));
    let is_made_up_for = !file.bytes.is_empty() && drop_ins.iter().any(has_command);
    (!is_made_up_for).then(|| Located { value, origin: Origin::file(path) })
}
