//! Whether the next kernel, or a helper of `mount`, knows a type of file system.

use super::node::Node;
use crate::{
    model::{
        Gap, Version,
        kmod::{Kind, Route},
        mount::{Flaw, word},
        runtime::{release, shown},
    },
    probe::procfs,
    root::Watch,
};

/// The kernel cannot find the server of these by itself.
const NEED_HELPER: [&str; 3] = ["nfs", "nfs4", "glusterfs"];

pub struct Drivers<'a> {
    node: &'a Node<'a>,
    running: Option<String>,
    next: Option<String>,
    /// `/proc/filesystems`
    registered: Option<String>,
}

impl<'a> Drivers<'a> {
    pub fn new(node: &'a Node) -> Self {
        let running = procfs::text(node.root, "/proc/sys/kernel/osrelease");
        let running = running.map(|release| release.trim().to_owned());
        let next = node.known.boot_entry.known().and_then(|entry| entry.release.known());
        let next = next.map(|release| release.value.clone()).or_else(|| running.clone());
        Self { node, running, next, registered: procfs::text(node.root, "/proc/filesystems") }
    }

    pub fn is_same_kernel(&self) -> bool {
        self.next == self.running
    }

    pub fn version(&self) -> Option<Version> {
        release(self.next.as_ref()?)
    }

    /// `None` where the next kernel's modules are not shown.
    fn index(&self, name: &str) -> Result<Option<String>, Gap> {
        let Some(release) = &self.next else { return Ok(None) };
        for home in ["/usr/lib/modules", "/lib/modules"] {
            let path = format!("{home}/{release}/modules.{name}");
            if let Some(file) = self.node.root.read_optional(&path, Watch::No)? {
                return Ok(Some(file.text().into_owned()));
            }
        }
        Ok(None)
    }

    pub fn file_system(&self, fs_type: &str) -> Result<Option<Flaw>, Gap> {
        let root = self.node.root;
        // A list, or a subtype, is left to `mount`.
        if fs_type.is_empty() || fs_type.contains(',') || fs_type.starts_with("fuse.") {
            return Ok(None);
        }
        let has_helper = || {
            let is_there = |top| root.exists(&format!("{top}/sbin/mount.{fs_type}")) != Ok(false);
            ["/usr", ""].into_iter().any(is_there)
        };
        if NEED_HELPER.contains(&fs_type) {
            return Ok((root.is_complete() && !has_helper()).then(|| Flaw::NoHelper(word(fs_type))));
        }
        let is_registered = |all: &String| all.split_ascii_whitespace().any(|it| it == fs_type);
        if self.registered.as_ref().is_none_or(is_registered) || has_helper() {
            return self.blocked(fs_type, Route::Alias);
        }
        let Some(aliases) = self.index("alias")? else { return Ok(None) };
        let start = format!("alias fs-{fs_type} ");
        match aliases.lines().find_map(|line| line.strip_prefix(&start)) {
            Some(module) => self.blocked(module, Route::Alias),
            None if self.lists("builtin", fs_type)? => Ok(None),
            None => Ok(Some(Flaw::UnknownType(word(fs_type)))),
        }
    }

    /// Opening `/dev/loop-control` asks for an alias of it.
    pub fn loop_device(&self) -> Result<Option<Flaw>, Gap> {
        self.blocked("loop", Route::Alias)
    }

    fn lists(&self, index: &str, module: &str) -> Result<bool, Gap> {
        Ok(self.index(index)?.is_some_and(|text| text.contains(&format!("/{module}.ko"))))
    }

    /// Not a module that `kernel.modules` answers for, or that the boot loads by its name.
    fn blocked(&self, module: &str, route: Route) -> Result<Option<Flaw>, Gap> {
        let Some(modules) = self.node.known.modules.known() else { return Ok(None) };
        let is_loaded_by_name =
            || self.node.commands().any(|it| it.program() == "modprobe" && it.names(module));
        let is_of_root = self.node.at("/").is_some_and(|root| root.fs_type == module);
        if modules.needs.iter().any(|need| need.module == module) || is_of_root {
            return Ok(None);
        }
        let mut kmod = modules.kmod.clone();
        // It holds only the modules of those needs.
        kmod.tree = None;
        let Some(obstacle) = kmod.obstacle(module, route) else { return Ok(None) };
        let is_certain = match obstacle.kind {
            Kind::Blacklist => !is_loaded_by_name(),
            Kind::Install | Kind::Refused => true,
            _ => false,
        };
        let flaw = Flaw::BlockedModule { module: shown(&obstacle.module), at: obstacle.origin };
        Ok((is_certain && self.lists("dep", module)?).then_some(flaw))
    }
}
