//! The entry that GRUB boots by itself, as in `grub-core/normal/menu.c`.

mod shell;

use shell::{Body, Item, Shell, blscfg};

use super::{Choice, Trouble};
use crate::{
    model::Gap,
    syntax::{Located, Origin},
};

/// Stands in a value that only the running GRUB can find out.
pub const UNKNOWN: char = char::REPLACEMENT_CHARACTER;
/// The device whose paths are the node's own.
const NODE: &str = "(node)";
const MAX_SUBMENUS: usize = 8;

/// The files that GRUB sees. Paths are the node's, but for the one that `locate` takes.
pub trait Disk {
    /// Where the node has a path that starts at the top of a file system. It need not exist.
    fn locate(&self, path: &str) -> Result<String, Gap>;
    fn stat(&self, path: &str) -> Result<Option<Stat>, Gap>;
    fn read(&self, path: &str) -> Result<Option<String>, Gap>;
    /// The names that end in `.conf`.
    fn entries(&self, directory: &str) -> Result<Vec<String>, Gap>;
}

pub struct Stat {
    pub is_directory: bool,
    pub size: u64,
}

pub fn choose(disk: &dyn Disk, config: &str, is_efi: bool) -> Result<Choice, Gap> {
    let mut shell = Shell::new(disk, config, is_efi);
    shell.source(config)?;
    let error = shell.first_error.take();
    if shell.menu.is_empty() && !shell.has_booted {
        let (trouble, origin) = error.map_or_else(
            || (Trouble::NoEntry, Origin::file(config)),
            |error| (Trouble::Syntax(error.value), error.origin),
        );
        return Ok(Choice::stopped(trouble, origin));
    }
    if let Some(error) = error {
        shell.report(Trouble::Syntax(error.value), &error.origin);
    }
    if !shell.has_booted {
        match shell.variable("timeout").cloned() {
            Some(timeout) if timeout.value.starts_with(|c: char| c.is_ascii_digit()) => {}
            Some(timeout) => shell.report(Trouble::Waits, &timeout.origin),
            None => shell.report(Trouble::NoTimeout, &Origin::file(config)),
        }
        run_menu(&mut shell, 0)?;
    }
    Ok(Choice { entry: shell.loaded, troubles: shell.troubles })
}

fn run_menu(shell: &mut Shell, depth: usize) -> Result<(), Gap> {
    let menu = std::mem::take(&mut shell.menu);
    let default = shell.variable("default").filter(|it| !it.value.is_empty()).cloned();
    let (name, rest) = split_path(default.as_ref().map_or("0", |it| &it.value));
    let named = find(&menu, &name);
    if let (None, Some(default)) = (named, &default) {
        shell.report(Trouble::LostDefault, &default.origin);
    }
    let item = named.unwrap_or(&menu[0]);
    let origin = default.as_ref().map_or(&item.origin, |it| &it.origin);
    let fallbacks = shell.text("fallback").to_owned();
    run_item(shell, item, Located { value: rest.into(), origin: origin.clone() }, depth)?;

    let Some(meant) = shell.loaded.clone() else { return Ok(()) };
    if fallbacks.is_empty() || has_kernel(shell)? {
        return Ok(());
    }
    for item in fallbacks.split_ascii_whitespace().filter_map(|name| find(&menu, name)) {
        let mut other = shell.clone();
        run_item(
            &mut other,
            item,
            Located { value: String::new(), origin: origin.clone() },
            depth,
        )?;
        shell.steps = other.steps;
        if has_kernel(&other)? {
            *shell = other;
            shell.report(Trouble::FallsBack(meant.kernel.value), &meant.kernel.origin);
            break;
        }
    }
    Ok(())
}

fn has_kernel(shell: &Shell) -> Result<bool, Gap> {
    let Some(entry) = &shell.loaded else { return Ok(false) };
    Ok(shell.disk.stat(&entry.kernel.value)?.is_some_and(|it| it.size > 0))
}

/// `default` is what is left of that variable for a submenu.
fn run_item(
    shell: &mut Shell,
    item: &Item,
    default: Located<String>,
    depth: usize,
) -> Result<(), Gap> {
    if item.is_restricted
        && let Some(superusers) = shell.variable("superusers").cloned()
    {
        shell.report(Trouble::Password, &superusers.origin);
    }
    if item.is_submenu {
        shell.keep_exported();
    }
    shell.set("default", &default.value, &default.origin);
    (shell.loaded, shell.hands_over, shell.searches) = (None, false, Vec::new());
    match &item.body {
        Body::Script(block) => {
            shell.call(&item.origin.path, block, vec![item.title.clone()]).map(drop)?
        }
        Body::Bls(fields) => blscfg::load(shell, &item.origin.path, fields)?,
    }
    let retries = shell.text("initrdfail") == "1";
    match &mut shell.loaded {
        // Memtest86+ comes in the form of a kernel.
        Some(entry) if entry.kernel.value.contains("memtest") => shell.loaded = None,
        Some(entry) => {
            entry.retries_with_initrd = retries;
            return Ok(());
        }
        None if shell.menu.is_empty() => {}
        None if depth == MAX_SUBMENUS => {
            return Err(Gap::past_limit(&item.origin.path, "its menus are too deep"));
        }
        None => return run_menu(shell, depth + 1),
    }
    let trouble = if shell.hands_over { Trouble::HandsOver } else { Trouble::NoLinux };
    shell.report(trouble, &item.origin);
    Ok(())
}

/// At the first `>`; `>>` stands for that character itself.
fn split_path(path: &str) -> (String, &str) {
    let (mut name, mut rest) = (String::new(), path);
    while let Some((before, after)) = rest.split_once('>') {
        name += before;
        let Some(after) = after.strip_prefix('>') else { return (name, after) };
        name.push('>');
        rest = after;
    }
    (name + rest, "")
}

fn find<'a>(menu: &'a [Item], name: &str) -> Option<&'a Item> {
    let named = || menu.iter().find(|item| item.id == name || item.title == name);
    name.trim_ascii().parse().map_or_else(|_| named(), |number: usize| menu.get(number))
}
