//! What the headers of a kernel's image say: those of x86's boot protocol, and of a PE file.

use std::{io, os::unix::fs::FileExt};

use super::initrd::{self, bytes_at, number};
use crate::facts::boot_entry::Damage;

const MAX_SECTIONS: usize = 96;
const MAX_TEXT: u64 = 16 << 10;

#[derive(Default)]
pub struct Image {
    pub damage: Option<Damage>,
    pub release: Option<String>,
    pub unified: Option<Unified>,
}

/// An image that holds its own initrd and command line.
pub struct Unified {
    pub os_release: String,
    pub command_line: String,
}

pub fn read(file: &impl FileExt, size: u64) -> io::Result<Image> {
    let head = bytes_at(file, 0, 1024)?;
    let field = |at: usize, length: usize| head.get(at..at + length).map_or(0, number);
    let text = |at: u64, length: u64| -> io::Result<String> {
        let bytes = bytes_at(file, at, length.min(MAX_TEXT) as usize)?;
        Ok(String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or(&[])).into())
    };
    let release = |text: String| {
        let fits = |c: char| c.is_ascii_alphanumeric() || "._+-~".contains(c);
        let word = text.split_ascii_whitespace().next()?;
        (word.starts_with(|c: char| c.is_ascii_digit()) && word.chars().all(fits))
            .then(|| word.into())
    };
    let cut_before = |end: u64| (size < end).then_some(Damage::CutOff);

    if head.get(0x202..0x206) == Some(b"HdrS") {
        // The sectors of its setup code, then the rest in units of 16 bytes, rounded up.
        let end = (field(0x1f1, 1) + 1) * 512 + field(0x1f4, 4).saturating_sub(1) * 16;
        let release = release(text(field(0x20e, 2) + 512, 128)?);
        return Ok(Image { damage: cut_before(end), release, unified: None });
    }
    if !head.starts_with(b"MZ") {
        let is_known = head.starts_with(b"\x7fELF")
            || head.get(0x38..0x3c) == Some(b"ARM\x64")
            || initrd::is_compressed(&head);
        return Ok(Image { damage: (!is_known).then_some(Damage::Garbled), ..Image::default() });
    }
    let header = bytes_at(file, field(0x3c, 4), 24)?;
    if header.len() < 24 {
        return Ok(Image { damage: Some(Damage::CutOff), ..Image::default() });
    }
    let count = (number(&header[6..8]) as usize).min(MAX_SECTIONS);
    let table = bytes_at(file, field(0x3c, 4) + 24 + number(&header[20..22]), count * 40)?;
    let sections = table.as_chunks::<40>().0;
    let extent = |section: &[u8; 40]| (number(&section[20..24]), number(&section[16..20]));
    let named = |name: &str| {
        let found = sections
            .iter()
            .find(|it| it[..8].split(|byte| *byte == 0).next() == Some(name.as_bytes()));
        found.map(extent)
    };
    let content = |name| named(name).map_or(Ok(String::new()), |(at, length)| text(at, length));
    let end = sections.iter().map(extent).map(|(at, length)| at + length).max();
    Ok(Image {
        damage: cut_before(end.unwrap_or(u64::MAX)),
        release: release(content(".uname")?),
        unified: match named(".linux") {
            Some(_) => {
                Some(Unified { os_release: content(".osrel")?, command_line: content(".cmdline")? })
            }
            None => None,
        },
    })
}
