//! Reads the boot loader's files, and looks for what its default entry names.

mod defaults;
mod files;
mod grub;
pub mod initrd;
pub mod kernel;
mod ostree;
mod programs;
mod root_device;
mod systemd_boot;

use super::{os, procfs};
use crate::{
    facts::{
        Facts,
        boot_entry::{BootEntry, InitrdTool, Loader, System},
    },
    model::{
        Gap,
        boot::{Choice, Trouble},
    },
    root::{Root, Watch},
    syntax::{
        Format, Located, Origin, cmdline, fstab,
        mountinfo::{self, Mount},
    },
};

const CHECK: &str = "boot.kernel";
const COMMAND_LINE: &str = "/proc/cmdline";

/// The node as it runs. A copy may show none of it.
struct Booted {
    words: Vec<String>,
    mounts: Vec<Mount>,
    is_efi: bool,
}

impl Booted {
    fn read(root: &Root) -> Result<Self, Gap> {
        // A service has mounts of its own.
        let mounts = ["/proc/1/mountinfo", "/proc/self/mountinfo"]
            .iter()
            .find_map(|it| procfs::text(root, it));
        Ok(Self {
            words: Vec::from_iter(running_words(root)?.into_iter().map(|word| word.value)),
            mounts: mountinfo::parse(&mounts.unwrap_or_default()),
            is_efi: root.exists("/sys/firmware/efi")?,
        })
    }

    fn mount(&self, point: &str) -> Option<&Mount> {
        self.mounts.iter().rfind(|mount| mount.point == point)
    }
}

pub fn read(root: &Root, _: &Facts) -> Result<BootEntry, Gap> {
    let booted = Booted::read(root)?;
    let (loader, Choice { entry, troubles }) = choose(root, &booted)?;
    let mut fact =
        BootEntry { loader, troubles, today: booted.words.clone(), ..BootEntry::default() };
    let Some(entry) = entry else {
        let gap = Gap::blocked(CHECK, "the boot loader starts no kernel that can be seen");
        (fact.release, fact.modules) = (gap.clone().into(), gap.clone().into());
        return Ok(BootEntry { command_line: gap.into(), ..fact });
    };
    fact.command_line = Ok(entry.words.clone()).into();
    fact.system = system(root);
    let disk = root_device::Disk::of(root, &booted);
    files::examine(root, &entry, &disk, &mut fact);
    let found =
        [root_device::faults(root, &entry, &disk, &fact), programs::faults(root, &entry, &fact)];
    for faults in found {
        match faults {
            Ok(faults) => fact.faults.extend(faults),
            Err(gap) => note_gap(&mut fact, gap),
        }
    }
    if matches!(fact.loader, Loader::Grub(_)) {
        fact.unapplied = defaults::unapplied(root, &entry.words);
    }
    Ok(fact)
}

/// The next kernel's command line; the running one's where no boot loader shows it.
pub fn next_words(root: &Root) -> Result<Vec<Located<String>>, Gap> {
    let entry = choose(root, &Booted::read(root)?).ok().and_then(|(_, choice)| choice.entry);
    entry.map_or_else(|| running_words(root), |entry| Ok(entry.words))
}

fn running_words(root: &Root) -> Result<Vec<Located<String>>, Gap> {
    let file = root.read_optional(COMMAND_LINE, Watch::No)?;
    let words = file.iter().flat_map(|file| cmdline::words(&file.text()));
    Ok(words.map(|value| Located { value, origin: Origin::file(COMMAND_LINE) }).collect())
}

/// A parameter's value for a message. A slip may have joined it to the next, which may be a secret.
fn first_value(text: &str) -> String {
    match text.split_once([' ', '\t', ',', ';']) {
        Some((first, _)) => format!("{first}…"),
        None => text.to_owned(),
    }
}

fn note_gap(fact: &mut BootEntry, gap: Gap) {
    if let Gap::Unknown(why) = gap {
        fact.unseen.push(why);
    }
}

fn choose(root: &Root, booted: &Booted) -> Result<(Loader, Choice), Gap> {
    if root.exists("/run/systemd/container")? {
        return Err(Gap::skip("a container has no boot loader or kernel of its own"));
    }
    if let Some(origin) = unmounted_boot(root, booted) {
        return Err(Gap::unknown(format!(
            "/boot is not mounted ({origin}), so its files are not seen"
        )));
    }
    let found = match systemd_boot::choose(root, booted)? {
        Some(choice) => Some((Loader::SystemdBoot, choice)),
        None => grub::choose(root, booted)?.map(|(config, choice)| (Loader::Grub(config), choice)),
    };
    let current = found.as_ref().and_then(|(_, choice)| choice.entry.as_ref());
    if let Some(entry) = ostree::staged(root, current)? {
        let mut troubles = found.map(|(_, choice)| choice.troubles).unwrap_or_default();
        troubles.retain(|it| matches!(it.value, Trouble::Waits | Trouble::Password));
        return Ok((Loader::Staged, Choice { entry: Some(entry), troubles }));
    }
    found.ok_or_else(|| Gap::skip("neither GRUB's files nor systemd-boot's are here"))
}

/// The line of fstab for a `/boot` that is not mounted.
fn unmounted_boot(root: &Root, booted: &Booted) -> Option<Origin> {
    if booted.mounts.is_empty() || booted.mount("/boot").is_some() {
        return None;
    }
    let file = root.read("/etc/fstab", Format::Fstab).ok()?;
    let entry = fstab::parse(&file.text()).into_iter().find(|entry| entry.target == "/boot")?;
    // One that was never mounted hides nothing, where the kernels lie in the root's own `/boot`.
    (!files::shows_kernels(root)).then(|| file.origin(entry.line))
}

fn system(root: &Root) -> System {
    let tools = [
        ("/usr/share/initramfs-tools/init", InitrdTool::InitramfsTools),
        ("/usr/lib/dracut/modules.d", InitrdTool::Dracut),
    ];
    let size = |name: &String| cmdline::size(name.strip_prefix("hugepages-")?.strip_suffix('B')?);
    let sizes = root.list("/sys/kernel/mm/hugepages", "", Watch::No).unwrap_or_default();
    System {
        systemd: os::systemd_release(root, &os::release(root).unwrap_or_default()),
        initrd_tool: tools.iter().find(|(path, _)| root.exists(path) == Ok(true)).map(|it| it.1),
        lacks_v1_memory: false,
        huge_page_sizes: sizes.iter().filter_map(size).collect(),
        has_smt: procfs::text(root, "/sys/devices/system/cpu/smt/active")
            .is_some_and(|it| it.trim() == "1"),
    }
}
