//! What asks for modules by name at boot.

use std::{collections::BTreeSet, os::unix::fs::MetadataExt};

use super::tree::Place;
use crate::{
    facts::{
        Facts,
        boot_scripts::{Command, Starter},
        modules::{BR_NETFILTER, Modules, Request, Unseen},
    },
    model::{Gap, kmod::Route},
    probe::kernel,
    root::{Root, Watch},
    syntax::{
        Located, Origin,
        kmod::{self, normal},
    },
};

/// Debian's list of what the initrd loads.
const INITRD_LIST: &str = "/etc/initramfs-tools/modules";
const MAX_REQUESTS: usize = 2000;

/// What systemd-modules-load is given.
pub struct Listed {
    names: Vec<Located<String>>,
    masked_at: Option<Origin>,
}

pub fn listed(root: &Root, words: &[Located<String>]) -> Result<Listed, Gap> {
    let mut names = Vec::new();
    for file in kernel::configs(root, "modules-load.d")? {
        let at = |(line, name)| Located { value: normal(name), origin: file.origin(line) };
        names.extend(kmod::list(&file.text()).map(at));
    }
    for list in
        kernel::values(words, "modules_load").chain(kernel::values(words, "rd.modules_load"))
    {
        let at = |name| Located { value: normal(name), origin: list.origin.clone() };
        names.extend(list.value.split(',').map(at));
    }
    Ok(Listed { names, masked_at: kernel::mask(root, words, "systemd-modules-load.service")? })
}

pub fn read(
    root: &Root,
    known: &Facts,
    listed: Listed,
    place: Option<&Place>,
    modules: &mut Modules,
) -> Result<(), Gap> {
    let request = |route, is_early| move |module| Request { module, route, is_early };
    let names = listed.names.iter().map(|name| name.value.clone());
    modules.requests.extend(names.map(request(Route::List, true)));
    if let Some(file) = root.read_optional(INITRD_LIST, Watch::Wake)?
        && place.and_then(|it| it.initrd_time(root)).is_none_or(|made| file.meta.mtime() <= made)
    {
        let text = file.text();
        let names = kmod::list(&text).filter_map(|(_, line)| line.split_whitespace().next());
        modules.requests.extend(names.map(normal).map(request(Route::Name, true)));
    }
    let commands = known.boot_scripts.known().map_or(&[][..], |scripts| &scripts.commands);
    let (names, open) = scripted(commands, modules);
    modules.requests.extend(names.into_iter().map(request(Route::Name, false)));
    if modules.requests.len() > MAX_REQUESTS {
        return Err(Gap::unknown(format!("the boot asks for more than {MAX_REQUESTS} modules")));
    }
    modules.list_masked_at = listed.masked_at;
    let is_needed = modules.needs.iter().any(|need| need.route.is_none());
    if is_needed && modules.requests.iter().all(|request| request.module != BR_NETFILTER) {
        modules.near_miss = near_miss(root, &listed.names);
        // Docker loads it for its own bridge, in most releases.
        let service = kernel::unseen(root, known, &["docker.service"])?;
        modules.unseen_loader = service.or(open.map(Unseen::Command));
    }
    Ok(())
}

/// The names that scripts give to `modprobe`, and a call whose names are not written beside it.
fn scripted(commands: &[Command], modules: &Modules) -> (BTreeSet<String>, Option<Origin>) {
    let (mut names, mut open, mut open_files) = (BTreeSet::new(), None, BTreeSet::new());
    let is_loader =
        |word: &String| ["modprobe", "insmod"].iter().any(|it| word.rsplit('/').next() == Some(it));
    for command in commands {
        let Some(at) = command.words.iter().position(is_loader) else { continue };
        let words = &command.words[at + 1..];
        let has = |flags: [&str; 2]| words.iter().any(|word| flags.contains(&word.as_str()));
        if has(["-r", "--remove"]) || has(["-n", "--dry-run"]) {
            continue;
        }
        let given = Vec::from_iter(words.iter().filter(|word| !word.starts_with('-')));
        // Without `-a`, the words after the first are its options.
        let is_all = words.iter().any(|it| it.starts_with('-') && it.contains('a'));
        let given = &given[..if is_all { given.len() } else { given.len().min(1) }];
        if given.is_empty() || given.iter().any(|word| word.contains('$')) {
            open_files.insert(&command.origin.path);
            open.get_or_insert(command.origin.clone());
        }
        names.extend(given.iter().map(|word| kmod::name_of(word)));
        if let Starter::Service(unit) = &command.starter {
            names.extend(unit.strip_prefix("modprobe@").map(kmod::name_of));
        }
    }
    // Such a call takes them from a loop, a variable or a pipe.
    let near = commands.iter().filter(|command| open_files.contains(&command.origin.path));
    let words = near.flat_map(|command| &command.words).flat_map(|it| it.split([' ', '=', '\n']));
    names
        .extend(words.map(normal).filter(|word| modules.needs.iter().any(|it| it.module == *word)));
    (names, open)
}

fn near_miss(root: &Root, listed: &[Located<String>]) -> Option<Located<&'static str>> {
    if let Some(line) = listed.iter().find(|line| line.value.contains(BR_NETFILTER)) {
        let value = match line.value.starts_with('\u{feff}') {
            true => "systemd takes the byte order mark for a part of the name",
            false => "systemd takes this whole line for one name",
        };
        return Some(Located { value, origin: line.origin.clone() });
    }
    let files = kernel::idle_configs(root, "modules-load.d", "/etc/modules");
    files.into_iter().find_map(|(file, why)| {
        let line = kmod::list(&file.text()).find(|(_, name)| normal(name) == BR_NETFILTER)?.0;
        Some(Located { value: why, origin: file.origin(line) })
    })
}

/// Leaves no text of the node's among the facts that is not the name of a module.
pub fn keep_relevant(Modules { requests, needs, kmod, .. }: &mut Modules) {
    requests.retain(|request| {
        let brought = kmod.dependencies(&request.module);
        needs.iter().any(|need| need.module == request.module || brought.contains(&&*need.module))
    });
}
