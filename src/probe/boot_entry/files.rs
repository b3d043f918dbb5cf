//! The entry's kernel, initrd and modules.

use std::{
    collections::BTreeSet,
    os::unix::fs::MetadataExt,
    sync::{Mutex, PoisonError},
};

use super::{
    CHECK, defaults,
    initrd::{self, Archive},
    kernel::{self, Image},
    note_gap,
    root_device::{self, Disk},
};
use crate::{
    facts::boot_entry::{BootEntry, Damage, Fault, InitrdTool, Need},
    model::{
        Gap,
        boot::{Entry, Trouble},
        path::file_name,
    },
    probe::procfs,
    root::{ReadError, Root, Stamp, Watch},
    syntax::{Located, Origin},
};

/// A copy may hold a line of text in place of a large file.
const STAND_IN: u64 = 512;
const MAX_INITRDS: usize = 8;

/// Whether `/boot` is more than a boot loader's config, which is all that some copies hold.
pub fn shows_kernels(root: &Root) -> bool {
    let is_kernel = |name: &String| ["vmlinu", "initr"].iter().any(|it| name.starts_with(it));
    root.list("/boot", "", Watch::No).is_ok_and(|names| names.iter().any(is_kernel))
}

/// Fills in the release, the modules and the faults of these files.
pub fn examine(root: &Root, entry: &Entry, disk: &Disk, fact: &mut BootEntry) {
    let is_there = |file: &Located<String>| root.exists(&file.value) == Ok(true);
    let is_shown = root.is_complete()
        || shows_kernels(root)
        || is_there(&entry.kernel)
        || entry.initrds.iter().any(is_there);
    let files = Files { root, is_shown };
    let Located { value: path, origin } = &entry.kernel;
    let image = files.open(
        path,
        |damage| Image { damage, ..Image::default() },
        || root.with_file(path, |file, meta| kernel::read(&file, meta.len())),
    );
    let image = image.unwrap_or_else(|gap| {
        note_gap(fact, gap);
        None
    });
    if image.is_none() {
        // A copy that is cut down to this may well lack such lines too.
        fact.troubles.retain(|it| it.value != Trouble::NoTimeout);
    }
    let Image { damage, release, unified } = image.unwrap_or_default();
    let release = release.or_else(|| release_in_name(root, path));
    let unnamed = || Gap::skip(format!("{path} does not show its release"));
    fact.release =
        release.map(|value| Located { value, origin: origin.clone() }).ok_or_else(unnamed).into();
    if let Some(damage) = damage {
        fact.faults.push(Located {
            value: Fault::Kernel { path: path.clone(), damage },
            origin: origin.clone(),
        });
        fact.modules = Gap::blocked(CHECK, "the next kernel does not load").into();
        return;
    }
    fact.modules = modules(root, fact, origin).into();
    fact.system.lacks_v1_memory = lacks_v1_memory(root, fact);
    if unified.is_none() {
        match files.initrd_fault(entry, disk, fact) {
            Ok(fault) => fact.faults.extend(fault),
            Err(gap) => note_gap(fact, gap),
        }
    }
}

/// From `vmlinuz-RELEASE`, `RELEASE/vmlinuz` or `RELEASE/linux`, wherever links lead.
fn release_in_name(root: &Root, path: &str) -> Option<String> {
    let real = root.resolve(path).ok()?.path;
    let (directory, name) = real.rsplit_once('/')?;
    let release = name.split_once('-').map_or(file_name(directory), |(_, release)| release);
    let major = release.split_once('.')?.0;
    major.parse::<u8>().is_ok().then(|| release.into())
}

fn modules(root: &Root, fact: &mut BootEntry, origin: &Origin) -> Result<String, Gap> {
    let release = fact.release.get()?.value.clone();
    let top = fact.values("ostree").last().map_or("", |deployment| deployment.value).to_owned();
    let mut first_shown = None;
    for parent in ["usr/lib", "lib"].map(|lib| format!("{top}/{lib}/modules")) {
        let directory = format!("{parent}/{release}");
        root.watch(&format!("{directory}/modules.dep"), Watch::Wake);
        let mut list = |path| {
            root.list(path, "", Watch::No)
                .map_err(Gap::from)
                .inspect_err(|gap| note_gap(fact, gap.clone()))
        };
        if !list(&directory)?.is_empty() {
            return Ok(directory);
        }
        // systemd hides them all from a service behind a directory with no permissions.
        let is_hidden = root.metadata(&parent).is_ok_and(|meta| meta.mode() & 0o777 == 0);
        if is_hidden {
            fact.unseen.push(format!("{parent} is hidden from this process"));
            return Err(Gap::unknown(format!("{parent} is hidden from this process")));
        }
        let is_shown = root.is_complete() && top.is_empty()
            || root.would_hold(&parent) && root.exists(&parent)?;
        first_shown = first_shown.or(is_shown.then_some(directory));
    }
    // A kernel may be built without modules.
    let is_whole = config(root, &release).is_some_and(|it| !it.contains("\nCONFIG_MODULES=y"));
    let Some(directory) = first_shown.filter(|_| !is_whole) else {
        return Err(Gap::skip("nothing here shows the next kernel's modules"));
    };
    fact.faults.push(Located { value: Fault::NoModules(directory), origin: origin.clone() });
    Err(Gap::blocked(CHECK, "the next kernel has no modules"))
}

fn config(root: &Root, release: &str) -> Option<String> {
    procfs::text(root, &format!("/boot/config-{release}"))
}

fn lacks_v1_memory(root: &Root, fact: &BootEntry) -> bool {
    let release = fact
        .release
        .known()
        .filter(|_| fact.values("systemd.unified_cgroup_hierarchy").next().is_some());
    release
        .and_then(|it| config(root, &it.value))
        .is_some_and(|it| it.contains("# CONFIG_MEMCG_V1 is not set"))
}

struct Files<'a> {
    root: &'a Root,
    /// A file that is missing here is missing on the node.
    is_shown: bool,
}

impl Files<'_> {
    /// `None` where a copy leaves it out, or has a stand-in.
    fn open<T>(
        &self,
        path: &str,
        damaged: impl Fn(Option<Damage>) -> T,
        read: impl FnOnce() -> Result<T, ReadError>,
    ) -> Result<Option<T>, Gap> {
        self.root.watch(path, Watch::Wake);
        let result = self.root.metadata(path).and_then(|meta| match meta.len() {
            0 => Ok(Some(damaged(Some(Damage::Empty)))),
            ..STAND_IN if !self.root.is_complete() && meta.is_file() => Ok(None),
            _ => read().map(Some),
        });
        match result {
            Err(error) if error.is_fault() => {
                Ok(self.is_shown.then(|| damaged(Some(Damage::Missing))))
            }
            Err(error) if error.is_missing() => Ok(None),
            other => Ok(other?),
        }
    }

    fn initrd_fault(
        &self,
        entry: &Entry,
        disk: &Disk,
        fact: &BootEntry,
    ) -> Result<Option<Located<Fault>>, Gap> {
        let modular = self.modular(disk.drivers(fact), fact)?;
        let module = modular.iter().flatten().next().map(|name| Need::Module(name.to_string()));
        let need = root_device::name_for_initrd(fact).map(Need::Name).or(module);
        let (mut has_init, mut held) = (false, BTreeSet::new());
        for Located { value: path, origin } in entry.initrds.iter().take(MAX_INITRDS) {
            let damaged = |damage| Archive { damage, ..Archive::default() };
            let archive = self.open(path, damaged, || archive(self.root, path))?;
            if let Some(damage) = archive.as_ref().and_then(|it| it.damage)
                && (damage != Damage::Empty || entry.initrds.len() == 1)
            {
                let is_spare = need.is_none() && modular.is_some() && damage != Damage::CutOff;
                let value = Fault::Initrd { path: path.clone(), damage, is_spare };
                return Ok(Some(Located { value, origin: origin.clone() }));
            }
            has_init |= archive.as_ref().is_none_or(|it| it.may_hold_init);
            held.extend(archive.into_iter().flat_map(|it| it.modules));
        }
        let Some(Located { value: path, origin }) = entry.initrds.last() else {
            let need = need.filter(|_| !entry.retries_with_initrd);
            return Ok(need.map(|need| Located {
                value: Fault::NoInitrd(need),
                origin: entry.kernel.origin.clone(),
            }));
        };
        let fault = if !has_init {
            let is_empty = self.root.metadata(path)?.len() == 0;
            let damage = if is_empty { Damage::Empty } else { Damage::CutOff };
            need.map(|_| Fault::Initrd { path: path.clone(), damage, is_spare: false })
        } else if let (Some(InitrdTool::InitramfsTools), Some(release)) =
            (fact.system.initrd_tool, fact.release.known())
        {
            // It leaves all compressed modules outside the compressed part, or none.
            let lacks = |name: &&str| match held.is_empty() {
                true => defaults::is_left_out_of_initrd(self.root, path, name),
                false => !held.contains(&format!("{}/{name}", release.value)),
            };
            let module = modular.into_iter().flatten().find(lacks);
            module.map(|module| Fault::NoDriver { path: path.clone(), module: module.into() })
        } else {
            None
        };
        Ok(fault.map(|value| Located { value, origin: origin.clone() }))
    }

    /// Those of these drivers that are not built in; `None` where that is not shown.
    fn modular(
        &self,
        mut drivers: Vec<&'static str>,
        fact: &BootEntry,
    ) -> Result<Option<Vec<&'static str>>, Gap> {
        let Some(directory) = fact.modules.known().filter(|_| !drivers.is_empty()) else {
            return Ok(None);
        };
        let file = self.root.read_optional(&format!("{directory}/modules.builtin"), Watch::No)?;
        Ok(file.filter(|file| !file.bytes.is_empty()).map(|file| {
            let built_in = BTreeSet::from_iter(file.text().lines().filter_map(initrd::module_name));
            drivers.retain(|name| !built_in.contains(*name));
            drivers
        }))
    }
}

/// Walks a file only once, since that takes a read for each of its members.
fn archive(root: &Root, path: &str) -> Result<Archive, ReadError> {
    static KNOWN: Mutex<Vec<(Stamp, Archive)>> = Mutex::new(Vec::new());
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let stamp = Stamp::of(root, [path]);
    if let Some((_, archive)) = known().iter().find(|(own, _)| *own == stamp) {
        return Ok(archive.clone());
    }
    let archive = root.with_file(path, |file, meta| initrd::read(&file, meta.len()))?;
    let mut known = known();
    known.insert(0, (stamp, archive.clone()));
    known.truncate(MAX_INITRDS);
    Ok(archive)
}
