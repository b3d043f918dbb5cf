//! The settings from which `grub.cfg` and the initrd are made.

use crate::{
    root::{File, Root, Watch},
    syntax::{Format, Located, Origin, cmdline, shell},
};

/// A file, then its drop-ins. One that cannot be read changes nothing at the boot.
fn with_drop_ins(
    root: &Root,
    main: &str,
    directory: &str,
    suffix: &'static str,
    watch: Watch,
) -> Vec<File> {
    let names = root.list(directory, suffix, watch).unwrap_or_default();
    let paths =
        [main.to_owned()].into_iter().chain(names.iter().map(|name| format!("{directory}/{name}")));
    paths.filter_map(|path| root.read(&path, watch).ok()).collect()
}

/// The last assignment, with its file; `None` too where only a shell could tell its value.
fn assigned<'a>(files: &'a [File], key: &str) -> Option<(&'a File, u32, String)> {
    let last_in = |file: &'a File| {
        let text = file.text();
        let entry = shell::parse(&text).into_iter().rfind(|entry| entry.key == key)?;
        Some(entry.value.map(|value| (file, entry.line, value)))
    };
    files.iter().rev().find_map(last_in)?
}

/// Where GRUB's defaults give the kernel a word that the entry lacks.
pub fn unapplied(root: &Root, words: &[Located<String>]) -> Option<Origin> {
    let files = with_drop_ins(
        root,
        "/etc/default/grub",
        "/etc/default/grub.d",
        ".cfg",
        Format::Shell.into(),
    );
    ["GRUB_CMDLINE_LINUX", "GRUB_CMDLINE_LINUX_DEFAULT"].into_iter().find_map(|key| {
        let (file, line, value) = assigned(&files, key)?;
        let is_applied =
            |wanted: &String| wanted.contains('$') || words.iter().any(|it| it.value == *wanted);
        (!cmdline::words(&value).iter().all(is_applied)).then(|| file.origin(line))
    })
}

/// Whether initramfs-tools made this initrd from a list of modules that lacks this one.
pub fn is_left_out_of_initrd(root: &Root, initrd: &str, module: &str) -> bool {
    const HOME: &str = "/etc/initramfs-tools";
    let files = with_drop_ins(
        root,
        &format!("{HOME}/initramfs.conf"),
        &format!("{HOME}/conf.d"),
        "",
        Watch::No,
    );
    let Some((file, _, choice)) = assigned(&files, "MODULES") else { return false };
    let made = root.metadata(initrd).ok().and_then(|meta| meta.modified().ok());
    if !["list", "netboot"].contains(&&*choice) || made < file.meta.modified().ok() {
        return false;
    }
    let lists = with_drop_ins(
        root,
        &format!("{HOME}/modules"),
        "/usr/share/initramfs-tools/modules.d",
        "",
        Watch::No,
    );
    let names = |line: &str| {
        line.split_whitespace().next().is_some_and(|it| it.replace('-', "_") == module)
    };
    !lists.iter().any(|list| list.text().lines().any(names))
}
