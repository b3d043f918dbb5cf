//! Gathers what the installed kubelet, and that of the upgrade, take.

use std::collections::BTreeSet;

use super::binary::Binaries;
use crate::{
    config::Target,
    facts::kubelet::{Kubelet, Upgrade},
    model::{
        Gap, Version,
        kubelet::build::{Build, Kind, Name},
    },
    platform::Platform,
    root::{Root, Watch},
};

fn of_platform(platform: &Platform, version: Option<Version>) -> Build {
    let own = platform.kubelet.own_flags.iter().map(|name| (Kind::Flag, (*name).to_owned()));
    Build {
        version,
        is_vendors: platform.kubelet.vendor_build,
        ignores_unknown_gates: platform.kubelet.ignores_unknown_gates,
        accepted: own.collect(),
        ..Build::default()
    }
}

/// `binary` is its path, or why it has none here.
pub fn installed(
    root: &Root,
    platform: &Platform,
    kubelet: &Kubelet,
    binary: Result<&str, Gap>,
    binaries: &mut Binaries,
) -> Build {
    let mut build = of_platform(platform, kubelet.version.known().copied());
    build.accepted.extend(taken_by_process(kubelet));
    let doubts = kubelet.next.known().map(|next| build.doubts(next)).unwrap_or_default();
    if !doubts.is_empty() {
        match binary.and_then(|path| binaries.held(root, path, doubts)) {
            Ok(held) => build.held = held,
            // A copy often leaves programs out.
            Err(_) if !root.is_complete() && root.exists(&kubelet.program) == Ok(false) => {}
            Err(gap) => build.unread = Some(gap.to_string()),
        }
    }
    build
}

fn taken_by_process(kubelet: &Kubelet) -> BTreeSet<Name> {
    let Some(running) = kubelet.process().filter(|running| running.vouches) else {
        return BTreeSet::new();
    };
    let flags = running.command.flags.iter().map(|flag| (Kind::Flag, flag.name.clone()));
    let pairs = running.command.all("feature-gates").filter_map(|flag| flag.pairs()).flatten();
    let mut gates = Vec::from_iter(pairs.map(|(name, _)| name.to_owned()));
    if let Some(next) = kubelet.next.known().filter(|_| kubelet.runs_next_start()) {
        gates.extend(next.gates().into_keys());
    }
    flags.chain(gates.into_iter().map(|name| (Kind::Gate, name))).collect()
}

pub fn upgrade(
    root: &Root,
    platform: &Platform,
    kubelet: &Kubelet,
    target: &Target,
    binaries: &mut Binaries,
) -> Result<Upgrade, Gap> {
    let next = kubelet.next.known();
    let inherited = next.map(|next| kubelet.build.extras(next)).unwrap_or_default();
    let (root, path) = match target {
        Target::Version(version) => {
            let version = version.kubernetes();
            let build = Build { inherited, ..of_platform(platform, Some(version)) };
            return Ok(Upgrade { version, is_by_binary: false, build });
        }
        Target::OnNode(path) => (root, path),
        Target::Here(path) => (&Root::this_machine(), path),
    };
    root.watch(path, Watch::Wake);
    let unjudged = |gap| Gap::unknown(format!("the upgrade was not judged: {gap}"));
    let version = binaries.version(root, path).map_err(unjudged)?;
    let mut build = Build { version: Some(version), ..Build::default() };
    // With one name in doubt at least, a binary that cannot answer shows.
    let mut doubts = next.map(|next| build.doubts(next)).unwrap_or_default();
    doubts.insert((Kind::Flag, "kubeconfig".into()));
    build.held = binaries.held(root, path, doubts).map_err(unjudged)?;
    build.ignores_unknown_gates = platform.kubelet.ignores_unknown_gates;
    Ok(Upgrade { version, is_by_binary: true, build })
}
