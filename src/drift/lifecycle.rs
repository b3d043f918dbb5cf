//! Where the node is in its life, which decides what changes are to be expected.

use ring::digest::{SHA256, digest};

use crate::{
    facts::{Facts, Topic, drift::Kind},
    platform::{self, Join},
    root::{ReadError, Root, Watch},
    syntax::Format,
};

/// What the probes know of the node's membership of a cluster, and which of them failed.
#[derive(Clone, Default)]
pub struct Membership {
    certified: bool,
    kubeconfig: Option<String>,
    pub failed_probes: Vec<&'static str>,
}

impl Membership {
    pub fn of(facts: &Facts) -> Self {
        let kubelet = facts.kubelet.known();
        Self {
            certified: kubelet.and_then(|k| k.certified_name.known()).is_some_and(Option::is_some),
            kubeconfig: kubelet.and_then(|kubelet| kubelet.kubeconfig.clone()),
            failed_probes: Topic::of_files()
                .filter(|topic| facts.probes.get(topic).is_some_and(|run| !run.success))
                .map(Topic::name)
                .collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lifecycle {
    /// Derived from the machine ID, which is not to be shown.
    pub machine: String,
    /// False while the ID is empty, as it is for a moment when a tool writes it anew.
    pub has_id: bool,
    pub boot: Option<String>,
    pub joined: bool,
    kubeconfig: Option<String>,
}

impl Lifecycle {
    pub fn read(root: &Root, membership: Membership) -> Result<Self, ReadError> {
        let Membership { certified, kubeconfig, .. } = membership;
        let read = |path| {
            let file = root.read_optional(path, Watch::No)?;
            Ok::<_, ReadError>(file.map(|file| file.text().trim().to_owned()))
        };
        let written = read("/etc/machine-id")?.unwrap_or_default();
        let (id, has_id) =
            (format!("nodevet {written}"), !matches!(&*written, "" | "uninitialized"));
        // In a container, a sandboxed service and a shell can see different boot IDs.
        let start_time =
            |stat: String| Some(stat.rsplit_once(") ")?.1.split(' ').nth(19)?.to_owned());
        let boot = match root.exists("/run/systemd/container") {
            Ok(true) => read("/proc/1/stat").map(|stat| stat.and_then(start_time)),
            _ => read("/proc/sys/kernel/random/boot_id"),
        };
        let has_credentials = |path: &String| root.metadata(path).is_ok_and(|meta| meta.len() > 0);
        Ok(Self {
            machine: hex::encode(&digest(&SHA256, id.as_bytes()).as_ref()[..16]),
            has_id,
            boot: boot.ok().flatten(),
            joined: certified || kubeconfig.as_ref().is_some_and(has_credentials),
            kubeconfig,
        })
    }

    /// Whether installers go on to make this change after the node has its credentials.
    pub fn ends_a_join(&self, path: &str, format: Format, kind: Kind) -> bool {
        (kind == Kind::Added
            && joins().flat_map(|join| join.adds_to).any(|home| path.starts_with(home)))
            || (kind == Kind::Removed && path.contains("bootstrap"))
            || self.kubeconfig.as_deref() == Some(path)
            || (format == Format::Certificate && is_set_by_joining(path))
            || joins().any(|join| join.replaces.contains(&path))
    }
}

/// Whether a file belongs to the kubelet, its runtime, its cloud provider or its installer.
pub fn is_set_by_joining(path: &str) -> bool {
    joins().flat_map(|join| join.path_parts).any(|part| path.contains(part))
}

/// Those of every platform, since a node that has yet to join may not show its own.
fn joins() -> impl Iterator<Item = &'static Join> {
    platform::ALL.iter().map(|platform| &platform.join)
}
