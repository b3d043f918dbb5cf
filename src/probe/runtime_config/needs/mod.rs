//! Holds what a runtime needs against what the node has.

mod database;
mod network;

use std::path::Path;

use super::programs;
use crate::{
    facts::runtime_config::Programs,
    model::{
        Gap,
        runtime::{Effect, Need, Setup, Thing, absolute, cni, parse_json, shown},
    },
    probe::{procfs, systemd::units::Units},
    root::{Root, Watch},
    syntax::{
        Format,
        mountinfo::{self, Mount},
    },
};

const MAX_NEEDS: usize = 512;
/// A key of the `GC` command, which came with version 1.1.0.
const CNI_1_1: &str = "cni.dev/valid-attachments";

/// What is amiss with a thing, to follow its name in a sentence.
type Lack = Result<Option<String>, Gap>;

/// Turns each need that is not met into its fault.
pub fn settle(root: &Root, programs: &Programs, setup: &mut Setup) {
    let node = Node { root, programs };
    if setup.needs.len() > MAX_NEEDS {
        let path = &setup.needs[MAX_NEEDS].fault.origin.path;
        setup.gaps.push(Gap::past_limit(path, "it names too many files"));
    }
    for Need { thing, mut fault } in std::mem::take(&mut setup.needs).into_iter().take(MAX_NEEDS) {
        match node.lack(&thing) {
            Ok(Some(lack)) => {
                fault.problem = format!("{} {lack}", fault.problem);
                setup.faults.push(fault);
            }
            Ok(None) | Err(Gap::Skip(_)) => {}
            Err(gap) => setup.gaps.push(gap),
        }
    }
}

fn lack_if(is_lacking: bool, words: &str) -> Lack {
    Ok(is_lacking.then(|| words.to_owned()))
}

struct Node<'a> {
    root: &'a Root,
    programs: &'a Programs,
}

impl Node<'_> {
    fn lack(&self, thing: &Thing) -> Lack {
        let root = self.root;
        let live = || root.live().map(|_| root);
        match thing {
            Thing::Program(name) => self.program(name),
            Thing::AnyProgram(names) => {
                let lacks: Vec<_> =
                    names.iter().map(|name| self.program(name)).collect::<Result<_, _>>()?;
                Ok(lacks.into_iter().reduce(|first, other| other.and(first)).flatten())
            }
            Thing::ProgramIn { name, directories } => self.plugin(name, directories),
            Thing::RecentPlugin { name, directories } => {
                let mut paths = directories.iter().map(|directory| format!("{directory}/{name}"));
                let Some(path) = paths.find(|path| root.metadata(path).is_ok()) else {
                    return Ok(None);
                };
                lack_if(
                    programs::lacks_text(root, &path, CNI_1_1)?,
                    "is too old for CNI version 1.1.0",
                )
            }
            Thing::File(path) => self.absence(path),
            Thing::JsonFile(path) => self.json(path),
            Thing::Path(path) => live().and_then(|_| self.absence(path)),
            Thing::NoPath(path) => lack_if(root.metadata(path).is_ok(), "exists"),
            Thing::MountPoint(path) => {
                let mount = self.mount(path)?;
                lack_if(mount.point != root.resolve(path)?.path, "is no mount point")
            }
            Thing::Directory(path) => self.directory(path),
            Thing::DirectoryOn { path, filesystem } => lack_if(
                self.mount(path)?.fs_type != *filesystem,
                &format!("is not on {filesystem}"),
            ),
            Thing::Socket(path) => self.absence(path),
            Thing::Listener { host, port } => network::listener(root, host, *port),
            Thing::Database(path) => database::damage(root, path),
            Thing::NriPlugins(directory) => self.nri_plugins(directory),
            // cgroup v1 is more lenient.
            Thing::Cgroup { .. } if super::has_cgroup_v2(root) != Some(true) => Ok(None),
            Thing::Cgroup { path, is_made: false } if path.starts_with('/') => {
                lack_if(!live()?.exists(&format!("/sys/fs/cgroup{path}"))?, "does not exist")
            }
            Thing::Cgroup { path, .. } => lack_if(!path.starts_with('/'), "is no absolute path"),
            Thing::Unit(name) => {
                let units = Units::new(root)?;
                match units.path(name)? {
                    Some(path) => lack_if(units.masks(&path)?, "is masked"),
                    // A copy lacks the units that generators write.
                    None => lack_if(root.is_complete(), "is not installed"),
                }
            }
            Thing::Group(name) => {
                let groups = live()?.read("/etc/group", Watch::No)?;
                let has = groups.text().lines().any(|line| line.split(':').next() == Some(name));
                lack_if(!has, "is not in /etc/group")
            }
            Thing::KernelModule(name) => self.module(name),
            Thing::Interface(name) => {
                lack_if(!live()?.exists(&format!("/sys/class/net/{name}"))?, "does not exist")
            }
            Thing::Bridge { name, gateway, subnet, replaces } => {
                network::bridge(root, name, *gateway, *subnet, *replaces)
            }
        }
    }

    fn absence(&self, path: &str) -> Lack {
        self.root.watch(path, Watch::Wake);
        match self.root.metadata(path) {
            Ok(_) => Ok(None),
            Err(error) if error.is_fault() => lack_if(true, "does not exist"),
            Err(error) => Err(error.into()),
        }
    }

    fn json(&self, path: &str) -> Lack {
        if let Some(lack) = self.absence(path)? {
            return Ok(Some(lack));
        }
        let parsed = parse_json(Effect::NoCri, path, &self.root.read(path, Format::Yaml)?.bytes)?;
        Ok(parsed.err().map(|fault| fault.problem.trim_start_matches(path).trim().to_owned()))
    }

    fn program(&self, name: &str) -> Lack {
        let Programs { search_path, home, are_shown } = self.programs;
        if !are_shown || search_path.is_empty() && !name.contains('/') {
            return Ok(None);
        }
        if name.contains('/') {
            return programs::lack(self.root, &absolute(name)[1..], &[String::new()], false);
        }
        let mut directories = search_path.clone();
        if name.starts_with("containerd-shim") && !directories.contains(home) {
            directories.push(home.clone());
        }
        programs::lack(self.root, name, &directories, true)
    }

    /// A copy shows plugins if it has any.
    fn plugin(&self, name: &str, directories: &[String]) -> Lack {
        if name.contains('/') {
            return lack_if(true, "is named with a `/`, which libcni refuses");
        }
        let has_any = |directory: &str| {
            self.root.would_hold(directory)
                && self.root.list(directory, "", Watch::No).is_ok_and(|names| !names.is_empty())
        };
        let mut all = directories.iter().map(String::as_str).chain(cni::USUAL_PLUGINS);
        if !self.root.is_complete() && !all.any(has_any) {
            return Ok(None);
        }
        programs::lack(self.root, name, directories, false)
    }

    /// As `os.MkdirAll` fares.
    fn directory(&self, path: &str) -> Lack {
        for place in Path::new(path).ancestors().filter_map(Path::to_str) {
            let place_is = |what| Ok(Some(format!("cannot be made: {} is {what}", shown(place))));
            match self.root.metadata(place) {
                Ok(meta) if !meta.is_dir() => return place_is("no directory"),
                Ok(_) if ["/proc", "/sys"].iter().any(|top| Path::new(place).starts_with(top)) => {
                    return place_is("the kernel's");
                }
                Ok(_) => break,
                Err(error) if error.hides_text() => return Err(error.into()),
                Err(_) if self.root.is_complete() && self.root.exists(place)? => {
                    return place_is("a link to nothing");
                }
                Err(_) => {}
            }
        }
        Ok(None)
    }

    fn mount(&self, path: &str) -> Result<Mount, Gap> {
        let (mounts, real) = (procfs::mounts(self.root)?, self.root.resolve(path)?.path);
        mountinfo::holding(&mounts, &real).cloned().ok_or_else(Gap::live_only)
    }

    /// Follows `ParsePluginName` in NRI's `pkg/api/plugin.go`.
    fn nri_plugins(&self, directory: &str) -> Lack {
        let is_misnamed = |name: &String| {
            let is_program =
                programs::lack(self.root, name, &[directory.to_owned()], false) == Ok(None);
            is_program && !matches!(name.as_bytes(), [b'0'..=b'9', b'0'..=b'9', b'-', ..])
        };
        let found =
            self.root.list(directory, "", Watch::No)?.into_iter().take(MAX_NEEDS).find(is_misnamed);
        Ok(found.map(|name| format!("holds `{}`, which is not named as a plugin", shown(&name))))
    }

    fn module(&self, name: &str) -> Lack {
        let (root, name) = (self.root, name.replace('-', "_"));
        root.live()?;
        if name.starts_with('_') || root.exists(&format!("/sys/module/{name}"))? {
            return Ok(None);
        }
        let kernel = procfs::text(root, "/proc/sys/kernel/osrelease").unwrap_or_default();
        let list =
            |kind| procfs::text(root, &format!("/lib/modules/{}/modules.{kind}", kernel.trim()));
        let mut lists = ["dep", "builtin", "alias"].into_iter().filter_map(list).peekable();
        let names = |list: String| {
            let list = list.replace('-', "_");
            list.contains(&format!("/{name}.ko")) || list.contains(&format!("alias {name} "))
        };
        lack_if(lists.peek().is_some() && !lists.any(names), "is no module of this kernel")
    }
}
