//! Holds what a runtime needs against what the node has.

use std::{net::IpAddr, os::unix::fs::FileExt, path::Path};

use ipnet::IpNet;

use super::programs;
use crate::{
    facts::runtime_config::Programs,
    model::{
        Gap,
        runtime::{Effect, Need, Setup, Thing, absolute, cni, parse_json, shown},
    },
    probe::{host::interfaces, procfs, systemd::units::Units},
    root::{Root, Watch},
    syntax::Format,
};

const MAX_NEEDS: usize = 512;
/// The ports of the kubelet, which a runtime that starts first takes from it.
const KUBELET_PORTS: [u16; 2] = [10248, 10250];
/// Those of sshd, kube-proxy, etcd, the API server and node_exporter.
const OTHERS_PORTS: [u16; 7] = [22, 2379, 2380, 6443, 9100, 10249, 10256];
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
            Thing::DirectoryOn { path, filesystem } => {
                lack_if(self.mount(path)?.kind != *filesystem, &format!("is not on {filesystem}"))
            }
            Thing::Socket(path) => self.absence(path),
            Thing::Listener { host, port } => self.listener(host, *port),
            Thing::Database(path) => self.database(path),
            Thing::NriPlugins(directory) => self.nri_plugins(directory),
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
                self.bridge(name, *gateway, *subnet, *replaces)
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
                Ok(_) if place.starts_with("/proc") || place.starts_with("/sys") => {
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

    /// From the view of systemd, since nodevet's own is a sandbox's.
    fn mount(&self, path: &str) -> Result<Mount, Gap> {
        let (table, real) =
            (self.root.read("/proc/1/mountinfo", Watch::No)?, self.root.resolve(path)?.path);
        let text = table.text();
        let mounts = text.lines().filter_map(|line| {
            let kind = line.split_once(" - ")?.1.split(' ').next()?.to_owned();
            Some(Mount { point: line.split(' ').nth(4)?.replace("\\040", " "), kind })
        });
        let above = mounts.filter(|mount| Path::new(&real).starts_with(&mount.point));
        above.max_by_key(|mount| mount.point.len()).ok_or_else(Gap::live_only)
    }

    fn listener(&self, host: &str, port: u16) -> Lack {
        if KUBELET_PORTS.contains(&port) {
            return lack_if(true, "has a port of the kubelet's");
        }
        let listens = |table| {
            let local = format!(":{port:04X}");
            procfs::text(self.root, table).unwrap_or_default().lines().any(|line| {
                let fields = Vec::from_iter(line.split_whitespace().take(4));
                matches!(fields[..], [_, address, _, "0A"] if address.ends_with(&local))
            })
        };
        if OTHERS_PORTS.contains(&port)
            && ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().any(listens)
        {
            return lack_if(true, "has a port that is in use");
        }
        let Ok(address) = host.parse::<IpAddr>() else { return Ok(None) };
        let binds_any = procfs::text(self.root, "/proc/sys/net/ipv4/ip_nonlocal_bind");
        if address.is_unspecified()
            || address.is_loopback()
            || binds_any.is_some_and(|on| on.trim() != "0")
        {
            return Ok(None);
        }
        lack_if(!interfaces::read(self.root).0?.contains(&address), "is no address of this node")
    }

    /// Follows `Open` in bbolt's `db.go`, which starts anew in an empty file.
    fn database(&self, path: &str) -> Lack {
        const MAGIC: [u8; 4] = 0xED0C_DAED_u32.to_ne_bytes();
        let judged = self.root.with_file(path, |file, _| {
            let mut page = [0; 64];
            let mut is_meta =
                |offset| file.read_exact_at(&mut page, offset).is_ok() && page[16..20] == MAGIC;
            let is_valid = [0, 4 << 10, 16 << 10, 64 << 10].into_iter().any(&mut is_meta);
            let page_size = u32::from_ne_bytes(page.as_chunks().0[6]);
            let pages = u64::from_ne_bytes(page.as_chunks().0[7]);
            // The file grows before its first pages say so.
            Ok(match file.metadata()?.len() {
                0 => None,
                _ if !is_valid && page == [0; 64] => {
                    Some("is empty but for zero bytes, or cut off")
                }
                _ if !is_valid => Some("is damaged"),
                length => (length < pages.saturating_mul(page_size.into())).then_some("is cut off"),
            })
        });
        match judged {
            Err(error) if error.is_missing() => Ok(None),
            other => Ok(other?.map(str::to_owned)),
        }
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

    fn bridge(&self, name: &str, gateway: IpAddr, subnet: IpNet, replaces: bool) -> Lack {
        let addresses = self.root.live()?.addresses()?;
        let ipv4 = || addresses.iter().filter(|(_, address)| address.is_ipv4());
        let has_it = ipv4().any(|(interface, address)| interface == name && *address == gateway);
        let is_device =
            |interface| self.root.exists(&format!("/sys/class/net/{interface}/device")) == Ok(true);
        Ok(ipv4().find_map(|(interface, address)| {
            let is_in_the_way = if interface == name {
                !has_it && !replaces
            } else if is_device(interface) {
                subnet.prefix_len() >= 24 && subnet.contains(address)
            } else {
                *address == gateway && !interface.starts_with("veth")
            };
            is_in_the_way.then(|| format!("{interface} has the address {address}"))
        }))
    }
}

struct Mount {
    point: String,
    kind: String,
}
