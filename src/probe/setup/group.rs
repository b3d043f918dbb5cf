//! The node group of OpenShift 3.10 and later, as the sync pod reads it.

use crate::{
    facts::{Gap, Located, Platform, setup::NodeGroup},
    probe::{Format, Kind, Root},
    syntax::numbered,
};

/// The sync pod takes the first that is there.
const SYSCONFIGS: [&str; 2] =
    ["/etc/sysconfig/atomic-openshift-node", "/etc/sysconfig/origin-node"];

pub fn read(root: &Root, platform: Platform, minor: Option<u32>) -> Result<NodeGroup, Gap> {
    let has_groups = platform == Platform::OpenShift3
        && match minor {
            Some(minor) => minor >= 10,
            None => root.exists("/etc/origin/node/bootstrap-node-config.yaml")?,
        };
    if !has_groups {
        return Err(Gap::skip("only OpenShift 3.10 and 3.11 have node groups"));
    }
    // The kubelet's probe watches these files.
    let read = |path| root.read_optional(path, Format::Unwatched);
    let Some(file) = SYSCONFIGS.into_iter().find_map(|path| read(path).transpose()) else {
        return Err(Gap::skip(match root.kind() {
            Kind::Report => "this copy of the node leaves out its file in /etc/sysconfig",
            _ => "the node has no file in /etc/sysconfig; see kubelet.args",
        }));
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
