//! Reads what stands beside the kubelet on this host.

mod control_plane;
mod group;
mod restart;
mod runtime;

use super::{Context, Root};
use crate::facts::{Facts, Gap, setup::Setup};

pub async fn probe(context: &Context, known: &Facts) -> Result<Setup, Gap> {
    let (kubelet, platform) = (known.kubelet.get()?, known.platform);
    let minor = kubelet.version.known().map(|version| version.minor);
    let pods = kubelet.next.get().map(control_plane::Wanted::by);
    let socket = runtime::Wanted::by(kubelet, platform, minor);
    let look = move |root: &Root| {
        Ok(Setup {
            control_plane: pods.and_then(|pods| control_plane::read(root, platform, &pods)).into(),
            group: group::read(root, platform, minor).into(),
            runtime: socket.and_then(|socket| runtime::read(root, socket)).into(),
        })
    };
    context.read("the host's setup", context.network_deadline(), look).await
}
