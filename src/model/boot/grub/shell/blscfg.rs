//! The entries that GRUB makes of BLS files, as in Red Hat's `grub-core/commands/blscfg.c`.

use std::{cmp::Reverse, rc::Rc};

use super::{Body, Item, Shell, load};
use crate::{
    model::{Gap, boot::version},
    syntax::{
        Located, Origin,
        bls::{self, Fields},
        grub::{self, Command},
    },
};

/// The newest first, by the names of their files.
pub fn add_entries(shell: &mut Shell) -> Result<(), Gap> {
    let directory = match shell.text("blsdir") {
        "" => "/boot/loader/entries".into(),
        other => shell.locate(other)?,
    };
    let names = shell.disk.entries(&directory)?;
    let mut ids = Vec::from_iter(names.iter().filter_map(|name| name.strip_suffix(".conf")));
    ids.retain(|id| !id.starts_with('.'));
    ids.sort_by_cached_key(|id| {
        let mut parts = Vec::from_iter(id.rsplitn(3, '-').map(version::sort_key));
        // The name, the version, the release.
        parts.reverse();
        Reverse(parts)
    });
    for id in ids {
        let path = format!("{directory}/{id}.conf");
        let fields = bls::parse(&shell.read(&path)?.unwrap_or_default());
        if fields.last("linux").is_none() {
            continue;
        }
        let is_restricted = !expanded(shell, &path, &fields, "grub_users")?.is_empty();
        shell.menu.push(Item {
            title: fields.text("title").into(),
            id: id.into(),
            origin: Origin::file(path),
            is_submenu: false,
            is_restricted,
            body: Body::Bls(Rc::new(fields)),
        });
    }
    Ok(())
}

pub fn load(shell: &mut Shell, path: &str, fields: &Fields) -> Result<(), Gap> {
    let mut options = expanded(shell, path, fields, "options")?;
    if options.is_empty() {
        options = expanded(shell, path, &bls::parse("options $default_kernelopts"), "options")?;
    }
    if let Some(kernel) = expanded(shell, path, fields, "linux")?.first() {
        load::kernel(shell, kernel, &options)?;
    }
    let initrds = expanded(shell, path, fields, "initrd")?;
    load::initrds(shell, &initrds)
}

/// GRUB pastes each value into a line of script, which a `;` ends.
fn expanded(
    shell: &mut Shell,
    path: &str,
    fields: &Fields,
    key: &str,
) -> Result<Vec<Located<String>>, Gap> {
    let mut all = Vec::new();
    for (line, value) in fields.all(key) {
        let script =
            grub::parse(&format!("{key} {value}")).map_err(|it| Gap::past_limit(path, it))?;
        let Some(Command::Simple { mut words, .. }) = script.commands.into_iter().next() else {
            return Err(Gap::unknown(format!("{path}:{line} is not valid in GRUB's script")));
        };
        words.iter_mut().for_each(|word| word.line = line);
        all.extend(shell.expand(path, &words[1..])?);
    }
    Ok(all)
}
