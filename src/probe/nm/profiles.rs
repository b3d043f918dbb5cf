//! Finds the profiles on disk, and which of them NetworkManager loads. A profile holds secrets:
//! only the keys that `Profile` has a field for are copied.

use std::{
    collections::{HashMap, HashSet},
    os::unix::fs::MetadataExt,
};

use super::{config::Stores, ifcfg, keyfile};
use crate::{
    model::{
        Gap,
        nm::{IpSettings, Profile, Refusal, is_ovn_profile},
    },
    root::{Cause, File, Root, Watch},
    syntax::{self, Format},
};

const RUN: &str = "/run/NetworkManager/system-connections";
const LIB: &str = "/usr/lib/NetworkManager/system-connections";
const IFCFG: &str = "/etc/sysconfig/network-scripts";
/// In bytes: four times what the kubelet takes.
const MAX_SEARCH: usize = 8 << 10;

pub fn read(root: &Root, stores: &Stores) -> Result<Vec<Profile>, Gap> {
    // A copy belongs to whoever unpacked it.
    let owner = if root.is_complete() { 0 } else { root.metadata("/etc")?.uid() };
    // With what decides between files of one UUID: the directory, then the newest.
    let mut found = Vec::new();
    let mut hidden = Vec::new();
    for (rank, directory, suffix, watch) in [
        (1, LIB, ".nmconnection", Format::Keyfile.into()),
        (2, &stores.keyfiles, "", Format::Keyfile.into()),
        // NetworkManager writes here for each interface that a pod brings.
        (3, RUN, ".nmconnection", Watch::No),
    ] {
        for name in root.list(directory, suffix, watch)? {
            let path = format!("{directory}/{name}");
            if let Some(uuid) = name.strip_suffix(".nmmeta") {
                hidden.push(uuid.to_ascii_lowercase());
                continue;
            }
            let ignored = is_ignored(&name);
            let watch = if ignored { Watch::No } else { watch };
            let file = match regular(root, &path, watch) {
                Ok(Some(file)) => file,
                Err(gap) if !ignored => return Err(gap),
                _ => continue,
            };
            let text = file.text();
            let mut profile = keyfile::parse(&path, &text);
            profile.volatile = directory == RUN && !is_regenerated(&name, &text);
            profile.refused = match () {
                () if ignored => Some(Refusal::Name),
                () if file.meta.uid() != owner && file.meta.uid() != 0 => Some(Refusal::Owner),
                () if file.mode() & 0o077 != 0 => Some(Refusal::Mode),
                () => profile.refused,
            };
            found.push(((rank, file.meta.mtime(), file.meta.mtime_nsec()), profile));
        }
    }
    for name in root.list(IFCFG, "", Watch::Wake)?.iter().filter(|name| ifcfg::is_profile(name)) {
        let path = format!("{IFCFG}/{name}");
        let Some(file) = regular(root, &path, Format::Shell.into())? else { continue };
        let mut profile = ifcfg::parse(&path, &file.text());
        if !stores.reads_ifcfg {
            profile.refused = Some(Refusal::NoPlugin);
        }
        found.push(((0, file.meta.mtime(), file.meta.mtime_nsec()), profile));
    }
    let is_long = |ip: &IpSettings| ip.search.iter().map(String::len).sum::<usize>() > MAX_SEARCH;
    if let Some((_, long)) = found.iter().find(|(_, p)| p.settings.ip.iter().any(is_long)) {
        return Err(Gap::unknown(format!("the search list of {} is over 8 KiB", long.path)));
    }
    found.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));

    let mut taken: HashSet<_> = hidden.into_iter().collect();
    let used = if found.len() > 1 { timestamps(root) } else { HashMap::new() };
    let settle = |(_, mut profile): (_, Profile)| {
        if profile.loads_at_boot()
            && let Some(uuid) = profile.uuid.clone()
        {
            profile.last_used = used.get(&uuid).copied().unwrap_or(profile.last_used);
            profile.shadowed = !taken.insert(uuid);
        }
        profile
    };
    let mut profiles: Vec<_> = found.into_iter().map(settle).collect();
    profiles.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(profiles)
}

/// NetworkManager passes over anything else.
fn regular(root: &Root, path: &str, watch: Watch) -> Result<Option<File>, Gap> {
    match root.read_optional(path, watch) {
        Err(error) if matches!(error.cause, Cause::NotAFile(_)) => Ok(None),
        other => Ok(other?),
    }
}

fn is_ignored(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    name.starts_with('.')
        || name.ends_with('~')
        || ["pem", "der"].iter().any(|own| extension.eq_ignore_ascii_case(own))
        || extension.len() == 6 && extension.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// Whether netplan, the initrd or OpenShift writes this file in `/run` at each boot.
fn is_regenerated(name: &str, text: &str) -> bool {
    name.starts_with("netplan-")
        || name.starts_with("default_connection")
        || text.contains("nm-initrd-generator")
        || is_ovn_profile(name)
}

fn timestamps(root: &Root) -> HashMap<String, u64> {
    let Ok(file) = root.read("/var/lib/NetworkManager/timestamps", Watch::No) else {
        return HashMap::new();
    };
    let text = file.text();
    let entries = syntax::keyfile::parse(&text).unwrap_or_default().entries;
    entries.iter().filter_map(|entry| Some((entry.key.into(), entry.raw.parse().ok()?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_backup_loads_unless_its_extension_has_six_letters() {
        for name in [".eth0", "eth0~", "ca.PEM", "eth0.nmconnection.backup", "eth0.202401"] {
            assert!(is_ignored(name), "{name}");
        }
        for name in ["eth0", "eth0.nmconnection", "eth0.nmconnection.bak", "eth0.rpmsave"] {
            assert!(!is_ignored(name), "{name}");
        }
    }
}
