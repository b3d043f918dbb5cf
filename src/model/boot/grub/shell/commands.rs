//! The commands of GRUB that bear on what boots. Any other succeeds, and does nothing.

use super::{Body, Item, Shell, UNKNOWN, blscfg, load, test};
use crate::{
    model::Gap,
    syntax::{
        Located, Origin,
        grub::{self, Block},
    },
};

pub fn run(
    shell: &mut Shell,
    name: &Located<String>,
    words: &[Located<String>],
    block: Option<&Block>,
) -> Result<bool, Gap> {
    let arguments = Vec::from_iter(words.iter().map(|word| word.value.as_str()));
    match (name.value.as_str(), &arguments[..]) {
        ("set", [_, ..]) => assign(shell, &words[0]),
        ("unset", [variable, ..]) => shell.unset(variable),
        ("export", names) => shell.exported.extend(names.iter().map(|it| it.to_string())),
        ("[", [expression @ .., "]"]) | ("test", expression) => {
            return test::holds(shell, expression);
        }
        // Nobody holds a key down.
        ("false" | "[", _) | ("keystatus", [_, ..]) => return Ok(false),
        ("return", status) => {
            shell.is_returning = true;
            return Ok(matches!(status, [] | ["0"]));
        }
        ("source" | ".", [path, ..]) => return shell.source(&shell.locate(path)?),
        ("configfile", [path, ..]) => {
            let outer = std::mem::take(&mut shell.menu);
            if !shell.source(&shell.locate(path)?)? {
                shell.menu = outer;
                return Ok(false);
            }
        }
        ("load_env", _) => return load_env(shell, &arguments, &name.origin),
        ("menuentry" | "submenu", _) => {
            shell.menu.extend(block.and_then(|it| item(name, &arguments, it)))
        }
        ("blscfg" | "bls_import", _) => blscfg::add_entries(shell)?,
        ("search" | "search.fs_uuid" | "search.fs_label" | "search.file", _) => {
            search(shell, name, &arguments)
        }
        ("probe" | "regexp" | "smbios", _) => {
            if let Some(variable) = option(&arguments, &["--set", "-s"]) {
                let variable = variable.rsplit(':').next().unwrap_or(variable);
                shell.set(variable, &UNKNOWN.to_string(), &name.origin);
            }
        }
        ("linux" | "linux16" | "linuxefi", [_, ..]) => load::kernel(shell, &words[0], &words[1..])?,
        ("initrd" | "initrd16" | "initrdefi", _) => load::initrds(shell, words)?,
        ("chainloader" | "multiboot" | "multiboot2" | "xen_hypervisor", _) => {
            (shell.loaded, shell.hands_over) = (None, true)
        }
        ("boot", _) => shell.has_booted = shell.loaded.is_some(),
        _ => assign(shell, name),
    }
    Ok(true)
}

fn assign(shell: &mut Shell, word: &Located<String>) {
    if let Some((name, value)) = word.value.split_once('=') {
        shell.set(name, value, &word.origin);
    }
}

/// The value of `--name value` or `--name=value`.
fn option<'a>(arguments: &[&'a str], names: &[&str]) -> Option<&'a str> {
    arguments.iter().enumerate().find_map(|(index, word)| match word.split_once('=') {
        Some((name, value)) => names.contains(&name).then_some(value),
        None => arguments.get(index + 1).copied().filter(|_| names.contains(word)),
    })
}

/// The arguments that are neither an option nor the value of one in `with_value`.
fn operands<'a>(arguments: &[&'a str], with_value: &[&str]) -> Vec<&'a str> {
    let previous = [""].into_iter().chain(arguments.iter().copied());
    let pairs = previous.zip(arguments.iter().copied());
    let free =
        pairs.filter(|(before, word)| !word.starts_with('-') && !with_value.contains(before));
    free.map(|(_, word)| word).collect()
}

/// `grub-core/commands/menuentry.c`
fn item(name: &Located<String>, arguments: &[&str], block: &Block) -> Option<Item> {
    let title = *operands(arguments, &["--class", "--users", "--hotkey", "--id"]).first()?;
    let has_users = option(arguments, &["--users"])
        .is_some_and(|users| !users.is_empty() && !users.starts_with("--"));
    Some(Item {
        title: title.into(),
        id: option(arguments, &["--id"]).unwrap_or(title).into(),
        origin: name.origin.clone(),
        is_submenu: name.value == "submenu",
        is_restricted: has_users || !arguments.contains(&"--unrestricted"),
        body: Body::Script(block.clone()),
    })
}

fn load_env(shell: &mut Shell, arguments: &[&str], origin: &Origin) -> Result<bool, Gap> {
    const FILE: &[&str] = &["-f", "--file"];
    let usual = format!("{}/grubenv", shell.text("prefix"));
    let path = shell.locate(option(arguments, FILE).unwrap_or(&usual))?;
    let Some(text) = shell.read(&path)? else { return Ok(false) };
    let only = operands(arguments, FILE);
    for (line, name, value) in grub::environment(&text) {
        shell.spend(&origin.path, only.len())?;
        if only.is_empty() || only.contains(&name) {
            shell.set(name, &value, &Origin::line(&path, line));
        }
    }
    Ok(true)
}

/// Notes what is looked for. A search that finds nothing leaves the variable as it was.
fn search(shell: &mut Shell, name: &Located<String>, arguments: &[&str]) {
    let says =
        |words: [&str; 3]| words.iter().any(|it| *it == name.value || arguments.contains(it));
    let tag = match () {
        _ if says(["search.fs_uuid", "--fs-uuid", "-u"]) => Some("UUID"),
        _ if says(["search.fs_label", "--label", "-l"]) => Some("LABEL"),
        _ => None,
    };
    let (key, variable) = match operands(arguments, &["--hint", "-h"])[..] {
        [key, variable, ..] if name.value != "search" => (key, variable),
        [variable, key] if arguments.contains(&"--set") => (key, variable),
        [key, ..] => {
            (key, arguments.iter().find_map(|it| it.strip_prefix("--set=")).unwrap_or("root"))
        }
        [] => return,
    };
    shell.set(variable, "hd0", &Origin::file(&name.origin.path));
    let value = tag.filter(|_| !key.contains(UNKNOWN)).map(|tag| format!("{tag}={key}"));
    shell.searches.extend(value.map(|value| Located { value, origin: name.origin.clone() }));
}
