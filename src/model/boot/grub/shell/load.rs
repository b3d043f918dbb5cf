//! GRUB's `linux` and `initrd`.

use super::{Shell, UNKNOWN};
use crate::{
    model::{Gap, boot::Entry},
    syntax::Located,
};

fn file(shell: &Shell, word: &Located<String>) -> Result<Located<String>, Gap> {
    let Located { value, origin } = word.clone();
    let path = shell.locate(&value)?;
    if path.contains(UNKNOWN) {
        return Err(Gap::unknown(format!("GRUB works out the path at {origin} as it runs")));
    }
    Ok(Located { value: path, origin })
}

pub fn kernel(
    shell: &mut Shell,
    path: &Located<String>,
    words: &[Located<String>],
) -> Result<(), Gap> {
    let searches = std::mem::take(&mut shell.searches);
    shell.loaded = Some(Entry { words: words.to_vec(), searches, ..Entry::of(file(shell, path)?) });
    Ok(())
}

pub fn initrds(shell: &mut Shell, paths: &[Located<String>]) -> Result<(), Gap> {
    let files = paths.iter().filter(|it| !it.value.starts_with("newc:")).map(|it| file(shell, it));
    let files = files.collect::<Result<_, _>>()?;
    if let Some(entry) = &mut shell.loaded {
        entry.initrds = files;
    }
    Ok(())
}
