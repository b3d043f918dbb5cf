//! systemd-boot's entries, unified kernel images and EFI variables.

use super::{Booted, kernel};
use crate::{
    model::{
        Gap,
        boot::{
            Choice, Entry, Trouble,
            systemd_boot::{self, Candidate},
        },
    },
    root::{Root, Watch},
    syntax::{Format, Located, Origin, bls, cmdline, shell},
};

/// Where the EFI partition and the extended boot partition are mounted.
const PARTITIONS: [&str; 3] = ["/efi", "/boot/efi", "/boot"];
const VENDOR: &str = "4a67b082-0a4c-41cf-b6c7-440b29bb8c4f";
const MAX_ENTRIES: usize = 256;

/// `None` where another loader boots the node.
pub fn choose(root: &Root, booted: &Booted) -> Result<Option<Choice>, Gap> {
    let Some(esp) = home(root, booted)? else { return Ok(None) };
    let config = format!("{esp}/loader/loader.conf");
    let file = root.read_optional(&config, Format::Ini)?;
    let fields = file.map(|file| bls::parse(&file.text())).unwrap_or_default();
    let setting = |key| {
        let (line, value) = fields.last(key)?;
        Some(Located { value: value.to_owned(), origin: Origin::line(&config, line) })
    };
    let default = match setting("default") {
        Some(default) if default.value == "@saved" => variable(root, "LoaderEntryLastBooted")?,
        other => other,
    };
    let defaults =
        [variable(root, "LoaderEntryOneShot")?, variable(root, "LoaderEntryDefault")?, default];
    let defaults = Vec::from_iter(defaults.into_iter().flatten());

    let mut all = Vec::new();
    for partition in PARTITIONS.into_iter().filter(|it| *it == esp || *it == "/boot") {
        let names = |directory, suffix| -> Result<_, Gap> {
            let names = root.list(&format!("{partition}/{directory}"), suffix, Watch::Wake)?;
            Ok(names.into_iter().filter(|name| !name.starts_with('.')).take(MAX_ENTRIES))
        };
        for name in names("loader/entries", ".conf")? {
            all.extend(written_entry(root, partition, name)?);
        }
        for name in names("EFI/Linux", ".efi")? {
            all.extend(unified_image(root, partition, name)?);
        }
    }
    if all.is_empty() && !root.is_complete() {
        return Err(Gap::skip("this copy leaves out systemd-boot's entries"));
    }
    let mut choice =
        systemd_boot::choose(all, &defaults, Origin::file(format!("{esp}/loader/entries")));
    let timeout = variable(root, "LoaderConfigTimeout")?.or_else(|| setting("timeout"));
    let waits = timeout.filter(|timeout| timeout.value == "menu-force");
    choice.troubles.extend(waits.map(|it| Located { value: Trouble::Waits, origin: it.origin }));
    Ok(Some(choice))
}

/// The partition that it is installed on. A running node knows which loader started it.
fn home(root: &Root, booted: &Booted) -> Result<Option<&'static str>, Gap> {
    let is_in_use = match root.exists("/sys/firmware")? {
        true => {
            booted.is_efi
                && variable(root, "LoaderInfo")?
                    .is_some_and(|it| it.value.starts_with("systemd-boot"))
        }
        false => !root.exists("/boot/grub/grub.cfg")? && !root.exists("/boot/grub2/grub.cfg")?,
    };
    for partition in PARTITIONS.into_iter().filter(|_| is_in_use) {
        let has = |path| root.exists(&format!("{partition}/{path}"));
        if has("EFI/systemd")? || has("loader/loader.conf")? {
            return Ok(Some(partition));
        }
    }
    if is_in_use && booted.is_efi && root.is_complete() {
        return Err(Gap::unknown(
            "systemd-boot started this node, and its partition is not mounted",
        ));
    }
    Ok(None)
}

/// Four bytes of attributes, then UTF-16.
fn variable(root: &Root, name: &str) -> Result<Option<Located<String>>, Gap> {
    let path = format!("/sys/firmware/efi/efivars/{name}-{VENDOR}");
    let Some(file) = root.read_optional(&path, Watch::No)? else { return Ok(None) };
    let units = file.bytes.as_chunks().0.iter().skip(2).map(|pair| u16::from_le_bytes(*pair));
    let value = String::from_utf16_lossy(&Vec::from_iter(units.take_while(|unit| *unit != 0)));
    Ok((!value.is_empty()).then(|| Located { value, origin: Origin::file(path) }))
}

fn written_entry(
    root: &Root,
    partition: &str,
    file_name: String,
) -> Result<Option<Candidate>, Gap> {
    let file = root.read(&format!("{partition}/loader/entries/{file_name}"), Watch::Wake)?;
    let fields = bls::parse(&file.text());
    let located = |(line, path): (u32, &str)| {
        let value = format!("{partition}/{}", path.replace('\\', "/").trim_start_matches('/'));
        Located { value, origin: file.origin(line) }
    };
    let linux = fields.last("linux").map(located);
    let Some(program) = linux.clone().or(fields.last("efi").or(fields.last("uki")).map(located))
    else {
        return Ok(None);
    };
    let words = fields.all("options").flat_map(|(line, options)| {
        let origin = file.origin(line);
        cmdline::words(options)
            .into_iter()
            .map(move |value| Located { value, origin: origin.clone() })
    });
    Ok(Some(Candidate {
        file_name,
        origin: Origin::file(&file.path),
        sort_key: fields.text("sort-key").into(),
        machine_id: fields.text("machine-id").into(),
        version: fields.text("version").into(),
        is_shown: root.exists(&program.value)? || !root.would_hold(&program.value),
        entry: linux.map(|kernel| Entry {
            initrds: fields.all("initrd").map(located).collect(),
            words: words.collect(),
            ..Entry::of(kernel)
        }),
    }))
}

fn unified_image(
    root: &Root,
    partition: &str,
    file_name: String,
) -> Result<Option<Candidate>, Gap> {
    let path = format!("{partition}/EFI/Linux/{file_name}");
    let image = root.with_file(&path, |file, meta| kernel::read(&file, meta.len()))?;
    let Some(unified) = image.unified else { return Ok(None) };
    let (release, origin) = (shell::parse(&unified.os_release), Origin::file(&path));
    let first = |keys: &[&str]| {
        keys.iter()
            .find_map(|key| shell::get(&release, key))
            .map_or(String::new(), |it| it.1.into())
    };
    let located = |value| Located { value, origin: origin.clone() };
    let words = cmdline::words(&unified.command_line).into_iter().map(located).collect();
    Ok(Some(Candidate {
        file_name,
        sort_key: first(&["IMAGE_ID", "ID"]),
        machine_id: String::new(),
        version: first(&["IMAGE_VERSION", "VERSION", "VERSION_ID", "BUILD_ID"]),
        entry: Some(Entry { words, ..Entry::of(located(path)) }),
        is_shown: true,
        origin,
    }))
}
