//! Tells the platform from the node's files, and finds the service of its kubelet.

use std::collections::BTreeMap;

use super::{kubelet::process, os, procfs, systemd::units::Units};
use crate::{
    facts::{
        Facts,
        installation::{Installation, KubeletUnit},
    },
    model::{Gap, path::file_name, systemd::Installed},
    platform::{self, KUBELET_UNIT, Launcher, Mark, Platform},
    root::{Root, Watch},
    syntax::{
        Origin,
        unit::{self, LATEST},
    },
};

pub fn read(root: &Root, _: &Facts) -> Result<Installation, Gap> {
    let node = Signs { root, units: Units::new(root)?, os_release: os::release(root)? };
    let shares_unit = |platform: &&Platform| platform.kubelet.units == [KUBELET_UNIT];
    let (sharing, own): (Vec<_>, Vec<_>) = platform::ALL.iter().copied().partition(shares_unit);
    let marked = node.first_marked(&sharing)?;
    let plain = marked.unwrap_or(platform::UNMARKED);
    let mut found = match node.best_unit(own.iter().copied().chain([plain]))? {
        Some(found) => found,
        None => {
            node.units.watch(KUBELET_UNIT);
            // Only a unit or a process shows how these start their kubelet.
            let reads_files = |platform: &&Platform| {
                matches!(
                    platform.kubelet.launcher,
                    Launcher::NodeConfig { .. } | Launcher::Options { .. }
                )
            };
            let own = Vec::from_iter(own.into_iter().filter(reads_files));
            node.without_unit(node.first_marked(&own)?.or(marked))?
        }
    };
    for rewrite in found.platform.upgrade.rewrites {
        if rewrite.given.map_or(Ok(true), |unit| node.units.path(unit).map(|it| it.is_some()))? {
            found.rewrites.push(rewrite);
        }
    }
    Ok(found)
}

struct Signs<'a> {
    root: &'a Root,
    units: Units<'a>,
    os_release: BTreeMap<String, String>,
}

impl Signs<'_> {
    /// A mark that cannot be seen matters only where no other shows.
    fn is_marked(&self, platform: &Platform) -> Result<bool, Gap> {
        let has = |mark: &Mark| match *mark {
            Mark::Path(path) => Ok(self.root.exists(path)?),
            Mark::OsField(field) => Ok(self.os_release.contains_key(field)),
            Mark::OsId(id) => Ok(self.os_release.get("ID").is_some_and(|own| own == id)),
        };
        let mut marked = Ok(false);
        for found in platform.marks.iter().map(has) {
            match found {
                Ok(true) => return found,
                Ok(false) => {}
                Err(_) => marked = found,
            }
        }
        marked
    }

    fn first_marked(
        &self,
        platforms: &[&'static Platform],
    ) -> Result<Option<&'static Platform>, Gap> {
        for platform in platforms {
            if self.is_marked(platform)? {
                return Ok(Some(platform));
            }
        }
        Ok(None)
    }

    /// Of several units, as a migration leaves behind, the one that is enabled counts.
    fn best_unit(
        &self,
        platforms: impl Iterator<Item = &'static Platform>,
    ) -> Result<Option<Installation>, Gap> {
        let mut found = Vec::new();
        for platform in platforms {
            for name in self.unit_names(platform)? {
                found.extend(self.units.find(&name)?.map(|unit| (platform, name, unit)));
            }
        }
        let doubt = |(platform, name, unit): &(&Platform, String, Installed)| {
            let is_marked = platform.marks.is_empty() || self.is_marked(platform) == Ok(true);
            // A platform may install both of its units.
            let runs =
                self.root.exists(&format!("/run/systemd/units/invocation:{name}")) == Ok(true);
            (!unit.enabled, unit.masked, !is_marked, !runs)
        };
        Ok(found.into_iter().min_by_key(doubt).map(|(platform, name, unit)| Installation {
            kubelet: Some(KubeletUnit { name, installed: Some(unit), lost: None }),
            ..Installation::of(platform)
        }))
    }

    /// The services that would run this platform's kubelet. Only its marks make one of another
    /// program's, or of any name, worth a look.
    fn unit_names(&self, platform: &Platform) -> Result<Vec<String>, Gap> {
        let (mut names, kubelet) = (Vec::new(), &platform.kubelet);
        let starts_it = |name: &String| {
            let path = self.units.path(name).ok().flatten().unwrap_or_default();
            let file = self.root.read(&path, Watch::No);
            let entries = file.map(|it| unit::parse(&it.bytes, LATEST).entries).unwrap_or_default();
            let commands = entries.iter().filter(|entry| entry.key == "ExecStart");
            let mut programs = commands.filter_map(|entry| entry.value.split_whitespace().next());
            programs.any(|program| kubelet.held_by.contains(&file_name(program)))
        };
        for name in kubelet.units {
            match name.strip_suffix("*.service") {
                None if kubelet.launcher.container().is_none() => names.push((*name).into()),
                _ if self.is_marked(platform) != Ok(true) => {}
                None => names.push((*name).into()),
                Some(start) => names.extend(self.units.services(start)?.filter(starts_it)),
            }
        }
        Ok(names)
    }

    /// Where no platform's unit is installed, only its marks or a process can show a kubelet.
    fn without_unit(&self, marked: Option<&'static Platform>) -> Result<Installation, Gap> {
        let (root, platform) = (self.root, marked.unwrap_or(platform::UNMARKED));
        let process = if root.is_live() { process::scan(root)? } else { None };
        if marked.is_none() && process.is_none() {
            let unread_kubelet = self.other_sign()?;
            return Ok(Installation { unread_kubelet, ..Installation::of(platform) });
        }
        let running = process.and_then(|process| {
            Some((procfs::unit_of(root, &process.pid.to_string())?, process.pid))
        });
        let proof = platform
            .join
            .proof
            .filter(|path| root.exists(path) == Ok(true) && root.would_hold(path));
        let proof = proof.map(Origin::file);
        let kubelet = match running {
            Some((name, pid)) => KubeletUnit {
                installed: self.units.find(&name)?,
                lost: proof.or(Some(Origin::file(format!("/proc/{pid}/cgroup")))),
                name,
            },
            None => {
                KubeletUnit { name: platform.kubelet.units[0].into(), installed: None, lost: proof }
            }
        };
        Ok(Installation { kubelet: Some(kubelet), ..Installation::of(platform) })
    }

    fn other_sign(&self) -> Result<Option<Origin>, Gap> {
        for &path in platform::SIGNS_OF_A_KUBELET {
            if self.root.exists(path)? {
                return Ok(Some(Origin::file(path)));
            }
        }
        Ok(None)
    }
}
