//! The node group of OpenShift 3.10 and later, as the sync pod reads it.

use crate::{
    facts::{Facts, node_group::NodeGroup},
    model::Gap,
    platform::Launcher,
    root::{Evidence, Root, Watch},
    syntax::{Located, numbered},
};

pub fn read(root: &Root, known: &Facts) -> Result<NodeGroup, Gap> {
    let (kubelet, platform) = (known.kubelet.get()?, known.platform()?);
    let files = platform.cluster.node_group_files;
    let has_groups = match (kubelet.version.known(), platform.kubelet.launcher) {
        (Some(version), _) => !files.is_empty() && version.minor >= 10,
        (None, Launcher::NodeConfig { bootstrap, .. }) => root.exists(bootstrap)?,
        (None, _) => false,
    };
    if !has_groups {
        return Err(Gap::skip("only OpenShift 3.10 and 3.11 have node groups"));
    }
    // The kubelet's probe watches these files.
    let read = |path| root.read_optional(path, Watch::No);
    let Some(file) = files.iter().find_map(|path| read(path).transpose()) else {
        return Err(match root.evidence() {
            Evidence::Partial => {
                Gap::skip("this copy of the node leaves out its file in /etc/sysconfig")
            }
            _ => Gap::blocked("kubelet.args", "the node has no file in /etc/sysconfig"),
        });
    };
    let file = file?;
    // It uses sed, so quotes and a CR become part of the name.
    let names = numbered(&file.text())
        .filter_map(|(line, text)| Some((line, text.strip_prefix("BOOTSTRAP_CONFIG_NAME=")?)))
        .filter(|(_, name)| name.len() > 1 && !name.starts_with('#'))
        .map(|(line, name)| Located { value: first_word(name), origin: file.origin(line) })
        .collect();
    // It empties this file for a moment at each fetch.
    let fetched = read("/etc/origin/node/tmp/node-config.yaml")?.filter(|f| !f.bytes.is_empty());
    let in_sync = match fetched {
        Some(fetched) => {
            read("/etc/origin/node/node-config.yaml")?.map(|f| f.bytes == fetched.bytes)
        }
        None => None,
    };
    Ok(NodeGroup { path: file.path, names, in_sync })
}

/// What follows a blank may be another assignment, with a secret.
fn first_word(text: &str) -> String {
    match text.split_once(' ') {
        Some((word, rest)) if !rest.is_empty() => format!("{word} ..."),
        _ => text.into(),
    }
}
