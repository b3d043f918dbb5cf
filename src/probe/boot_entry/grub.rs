//! Finds GRUB's config, and shows it the node's files.

use super::{Booted, files};
use crate::{
    model::{
        Gap,
        boot::{
            Choice, Trouble,
            grub::{self, Stat},
        },
        path::{beside, file_name},
    },
    root::{Root, Watch},
    syntax::{Format, Located, Origin, cmdline},
};

const CONFIGS: [&str; 2] = ["/boot/grub2/grub.cfg", "/boot/grub/grub.cfg"];
const ON_ESP: &str = "/boot/efi/EFI";
/// The admin's own. The others change with each kernel.
const WRITTEN_BY_HAND: [&str; 2] = ["custom.cfg", "user.cfg"];

/// With the config's path. `None` where nothing shows that GRUB boots this node.
pub fn choose(root: &Root, booted: &Booted) -> Result<Option<(String, Choice)>, Gap> {
    let Some(config) = find(root, booted)? else {
        let stopped =
            |path: &str| (path.into(), Choice::stopped(Trouble::NoConfig, Origin::file(path)));
        return Ok(lost_config(root, booted)?.map(stopped));
    };
    let is_efi = booted.is_efi || config.starts_with(ON_ESP);
    let mut choice = grub::choose(&Files { root, booted }, &config, is_efi)?;
    if let Some(path) = lost_module(root, booted, &config)? {
        choice.troubles.push(Located { value: Trouble::NoModule, origin: Origin::file(path) });
    }
    Ok(Some((config, choice)))
}

/// On the EFI partition it is either the whole config, or a stub that loads the one in `/boot`.
fn find(root: &Root, booted: &Booted) -> Result<Option<String>, Gap> {
    let mut usual = None;
    for path in CONFIGS {
        if usual.is_none() && root.read_optional(path, Watch::Wake)?.is_some() {
            usual = Some(path.to_owned());
        }
    }
    if booted.is_efi || usual.is_none() {
        for vendor in root.list(ON_ESP, "", Watch::No)?.iter().rev() {
            let path = format!("{ON_ESP}/{vendor}/grub.cfg");
            let Some(file) = root.read_optional(&path, Watch::Wake)? else { continue };
            let text = file.text();
            let is_whole = text.contains("### BEGIN /etc/grub.d/");
            if is_whole && (usual.is_none() || vendor != "BOOT") {
                return Ok(Some(path));
            }
        }
    }
    Ok(usual)
}

/// GRUB gives the kernel `BOOT_IMAGE=`.
fn was_booted_by_grub(booted: &Booted) -> bool {
    booted.words.iter().any(|word| cmdline::value(word, "BOOT_IMAGE").is_some())
}

/// Where the config of an installed GRUB should be.
fn lost_config(root: &Root, booted: &Booted) -> Result<Option<&'static str>, Gap> {
    if !root.would_hold(CONFIGS[0]) || !files::shows_kernels(root) {
        return Ok(None);
    }
    for (config, maker) in CONFIGS.into_iter().zip(["grub2-mkconfig", "grub-mkconfig"]) {
        let is_installed = root.exists(&beside(config, "grubenv"))?
            || was_booted_by_grub(booted) && root.exists(&format!("/usr/sbin/{maker}"))?;
        if is_installed {
            return Ok(Some(config));
        }
    }
    Ok(None)
}

/// Under a BIOS, the part of GRUB in the disk's first sectors loads the rest from `/boot`.
fn lost_module(root: &Root, booted: &Booted, config: &str) -> Result<Option<String>, Gap> {
    let is_in_use = !booted.is_efi
        && was_booted_by_grub(booted)
        && root.exists("/sys/firmware/acpi")?
        && root.exists("/usr/lib/grub/i386-pc/normal.mod")?
        && root.exists(&beside(config, "grubenv"))?;
    for name in ["normal", "linux"].into_iter().filter(|_| is_in_use) {
        let path = beside(config, &format!("i386-pc/{name}.mod"));
        if !root.exists(&path)? && root.would_hold(&path) {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

struct Files<'a> {
    root: &'a Root,
    booted: &'a Booted,
}

impl grub::Disk for Files<'_> {
    /// GRUB's paths start at the top of the file system that holds `/boot`, or of the root's.
    fn locate(&self, path: &str) -> Result<String, Gap> {
        let mut places = Vec::new();
        for point in ["/boot", "/"] {
            // What is mounted may be a subvolume, or a directory.
            let Some(mount) = self.booted.mount(point) else { continue };
            let inside = path.strip_prefix(mount.root.trim_end_matches('/'));
            let inside = inside.filter(|it| it.starts_with('/')).unwrap_or(path);
            places.push(format!("{}{inside}", point.trim_end_matches('/')));
        }
        if let Some(at) = path.rfind("/boot/") {
            places.insert(0, path[at..].to_owned());
        } else if self.booted.mounts.is_empty() {
            places.extend([format!("/boot{path}"), path.to_owned()]);
        }
        for place in &places {
            if self.root.exists(place)? {
                return Ok(place.clone());
            }
        }
        Ok(places.into_iter().next().unwrap_or_else(|| path.into()))
    }

    fn stat(&self, path: &str) -> Result<Option<Stat>, Gap> {
        self.root.watch(path, watch(path));
        match self.root.metadata(path) {
            Ok(meta) => Ok(Some(Stat { is_directory: meta.is_dir(), size: meta.len() })),
            Err(error) if error.is_missing() || error.is_fault() => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn read(&self, path: &str) -> Result<Option<String>, Gap> {
        match self.root.read(path, watch(path)) {
            Ok(file) => Ok(Some(file.text().into_owned())),
            Err(error) if error.is_missing() || error.is_fault() => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn entries(&self, directory: &str) -> Result<Vec<String>, Gap> {
        let names = self.root.list(directory, ".conf", Watch::Wake)?;
        if names.is_empty() && !self.root.would_hold(directory) {
            return Err(Gap::skip(format!("this copy of the node leaves out {directory}")));
        }
        Ok(names)
    }
}

fn watch(path: &str) -> Watch {
    if WRITTEN_BY_HAND.contains(&file_name(path)) { Format::Opaque.into() } else { Watch::Wake }
}
