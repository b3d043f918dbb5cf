//! The next kernel's directory of modules.

use std::{collections::BTreeSet, os::unix::fs::MetadataExt};

use crate::{
    facts::{Facts, modules::Modules},
    model::{
        Gap,
        kmod::{Route, Tree},
        path::file_name,
        runtime::shown,
    },
    probe::procfs,
    root::{Root, Watch},
    syntax::{
        Located,
        kmod::{self, Rule},
    },
};

const HOMES: [&str; 2] = ["/usr/lib/modules", "/lib/modules"];
/// The size of a binary index with no entry.
const EMPTY_INDEX: u64 = 12;

pub struct Place {
    release: String,
    directory: String,
    /// Otherwise it is the running kernel's, since the next is not known.
    is_next: bool,
}

impl Place {
    /// When its initrd was made.
    pub fn initrd_time(&self, root: &Root) -> Option<i64> {
        let release = &self.release;
        let names = [
            format!("initrd.img-{release}"),
            format!("initramfs-{release}.img"),
            format!("initrd-{release}"),
        ];
        names.iter().find_map(|name| Some(root.metadata(&format!("/boot/{name}")).ok()?.mtime()))
    }
}

/// That of the next kernel, or where no boot loader shows one, that of the running or the only one.
pub fn locate(root: &Root, known: &Facts) -> Result<Option<Place>, Gap> {
    let unseen = |_| Gap::blocked("boot.kernel", "the next kernel's modules were not found");
    if let Some(entry) = known.boot_entry.if_any().map_err(unseen)?
        && let Some(directory) = entry.modules.if_any().map_err(unseen)?
    {
        let release = file_name(directory).to_owned();
        return Ok(Some(Place { release, directory: directory.clone(), is_next: true }));
    }
    let running = procfs::text(root, "/proc/sys/kernel/osrelease");
    for home in HOMES {
        let releases = root.list(home, "", Watch::Wake)?;
        let is_next = releases.len() == 1;
        let fits = |name: &String| running.as_ref().map_or(is_next, |it| it.trim() == name);
        if let Some(release) = releases.into_iter().find(fits) {
            return Ok(Some(Place { directory: format!("{home}/{release}"), release, is_next }));
        }
    }
    Ok(None)
}

pub fn read(root: &Root, place: &Place, modules: &mut Modules) -> Result<(), Gap> {
    let directory = &place.directory;
    let list = |name: &str| root.read_optional(&format!("{directory}/modules.{name}"), Watch::Wake);
    let (dep, built_in) = (list("dep")?, list("builtin")?);
    let needed = BTreeSet::from_iter(modules.needs.iter().map(|need| need.module.as_str()));
    let asked = BTreeSet::from_iter(modules.requests.iter().map(|it| it.module.as_str()));
    let mut tree =
        Tree { release: shown(&place.release), directory: directory.clone(), ..Tree::default() };
    // A copy may hold the lists, and leave out the modules.
    let shows_files = root.is_complete()
        || root.would_hold(directory) && root.exists(&format!("{directory}/kernel"))?;
    let text = dep.as_ref().map(|file| file.text()).unwrap_or_default();
    let mut paths = BTreeSet::new();
    for (path, others) in kmod::index(&text) {
        let name = kmod::name_of(path);
        if needed.contains(name.as_str()) || asked.contains(name.as_str()) {
            paths.extend(others.split_ascii_whitespace().chain([path]));
            tree.modules.insert(name, others.split_ascii_whitespace().map(kmod::name_of).collect());
        }
    }
    for path in paths.into_iter().filter(|_| shows_files) {
        let full = if path.starts_with('/') { path.into() } else { format!("{directory}/{path}") };
        if size(root, &full)?.is_none_or(|size| size == 0) {
            tree.lost.insert(kmod::name_of(path), full);
        }
    }
    if let Some(file) = &built_in {
        let text = file.text();
        let names = kmod::index(&text).map(|(path, _)| kmod::name_of(path));
        let is_relevant = |name: &String| needed.contains(&**name) || modules.kmod.is_loaded(name);
        tree.built_in = names.filter(is_relevant).collect();
    }
    tree.is_whole = place.is_next && built_in.is_some() && !text.trim().is_empty();
    // libkmod reads only the binary forms.
    for (route, name) in [(Route::Alias, "alias"), (Route::Name, "dep")] {
        let path = format!("{directory}/modules.{name}.bin");
        root.watch(&path, Watch::Wake);
        let is_text_empty = route == Route::Name && dep.is_some() && text.trim().is_empty();
        match size(root, &path)? {
            Some(size) if size > EMPTY_INDEX => {}
            None if is_text_empty => {
                tree.lost_index = Some((route, path.replace(".dep.bin", ".dep")))
            }
            None if !shows_files => {}
            _ => tree.lost_index = Some((route, path)),
        }
    }
    if modules.kmod.rules.iter().any(|rule| matches!(rule.value, Rule::Install { .. }))
        && let Some(file) = list("softdep")?
    {
        let rules =
            kmod::rules(&file.text()).map_err(|error| Gap::past_limit(&file.path, error))?;
        let at = |(line, value)| Located { value, origin: file.origin(line) };
        modules.kmod.rules.extend(rules.into_iter().map(at));
    }
    modules.kmod.tree = Some(tree);
    Ok(())
}

/// `None` for a file that is not there.
fn size(root: &Root, path: &str) -> Result<Option<u64>, Gap> {
    match root.metadata(path) {
        Ok(meta) => Ok(Some(meta.len())),
        Err(error) if error.hides_text() => Err(error.into()),
        Err(_) => Ok(None),
    }
}
