//! The container runtime that the kubelet is told to use.

use std::path::Path;

use super::systemd::units::Units;
use crate::{
    facts::{Facts, runtime::Runtime},
    model::Gap,
    root::{Evidence, Root},
    syntax::Origin,
};

/// A name, the socket under `/run`, and the units that may serve it.
const RUNTIMES: [(&str, &str, &[&str]); 4] = [
    ("docker", "docker.sock", &["docker", "container-engine", "snap.docker.dockerd"]),
    ("crio", "crio/crio.sock", &["crio", "cri-o"]),
    ("containerd", "containerd/containerd.sock", &["containerd"]),
    ("cri-dockerd", "cri-dockerd.sock", &["cri-docker", "cri-dockerd"]),
];

struct Endpoint {
    socket: String,
    origin: Option<Origin>,
}

impl Endpoint {
    fn of(known: &Facts) -> Result<Self, Gap> {
        let (kubelet, platform) = (known.kubelet.get()?, known.platform()?);
        let minor = kubelet.version.known().map(|version| version.minor);
        let endpoint = kubelet.setting("container-runtime-endpoint", "containerRuntimeEndpoint")?;
        let endpoint = endpoint.filter(|endpoint| !endpoint.value.is_empty());
        let embeds = platform.kubelet.own_runtime.is_some();
        if let Some(own) = platform.kubelet.own_runtime
            && endpoint.as_ref().is_none_or(|endpoint| endpoint.value.contains(own))
        {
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
            None if minor >= Some(27) => ("/run/containerd/containerd.sock".into(), None),
            None => return Err(Gap::skip("the kubelet's settings name no runtime")),
        };
        match address.strip_prefix("unix://").unwrap_or(&address) {
            socket if socket.starts_with('/') => Ok(Self { socket: socket.into(), origin }),
            _ => Err(Gap::skip("the runtime's endpoint is no socket on this host")),
        }
    }
}

pub fn read(root: &Root, known: &Facts) -> Result<Runtime, Gap> {
    let Endpoint { socket, origin } = Endpoint::of(known)?;
    let in_run = socket.strip_prefix("/var").unwrap_or(&socket).strip_prefix("/run/");
    let in_run =
        in_run.map(Path::new).filter(|path| !path.starts_with("k3s") && !path.starts_with("k0s"));
    let known = RUNTIMES.iter().find(|(_, usual, _)| {
        in_run.is_some_and(|path| path.file_name() == Path::new(usual).file_name())
    });
    let usual_socket = known.is_some_and(|(_, usual, _)| in_run == Some(Path::new(usual)));
    let units = Units::new(root)?;
    let installed = known.map(|(_, _, names)| find(&units, names)).transpose()?.flatten();
    let mut others = Vec::new();
    if installed.is_none()
        && !root.is_live()
        && (known.is_none() || root.evidence() == Evidence::Partial)
    {
        return Err(Gap::live_only());
    } else if installed.is_none() {
        for (name, _, names) in RUNTIMES {
            others.extend(find(&units, names)?.map(|_| name));
        }
    }
    // A runtime's directory is often closed to other users, so look only where it decides.
    let socket_exists = match root.is_live() && !(usual_socket && installed.is_some()) {
        true => Some(root.exists(&socket)?),
        false => None,
    };
    let masked = installed.as_ref().is_some_and(|(_, masked)| *masked);
    let (name, unit) = (known.map(|(name, ..)| *name), installed.map(|(name, _)| name));
    Ok(Runtime { name, socket, chosen_at: origin, unit, masked, socket_exists, others })
}

/// The first of these services that is installed, with whether it is masked.
fn find(units: &Units, names: &[&str]) -> Result<Option<(String, bool)>, Gap> {
    for name in names.iter().map(|name| format!("{name}.service")) {
        if let Some(path) = units.path(&name)? {
            return Ok(Some((name, units.masks(&path)?)));
        }
    }
    Ok(None)
}
