//! A kubelet's version from its binary, of which a few hundred KiB are read.
//!
//! The version is a Go string variable that the linker fills in. Its header (address and length)
//! stands in `.data`, and its text, with a NUL after it, behind all the literals in `.rodata`. So
//! the headers with the highest addresses are tried first, and one of the first ten is the one.

use std::{collections::BinaryHeap, io, os::unix::fs::FileExt};

use crate::model::Version;

const MAX_DATA: u64 = 8 << 20;
const MAX_TRIES: usize = 128;
const CHUNK: u64 = 32 << 10;

struct Elf<'a> {
    file: &'a dyn FileExt,
    /// The size of an address.
    word: usize,
    big_endian: bool,
}

#[derive(Clone, Copy)]
struct Section {
    name: u64,
    address: u64,
    offset: u64,
    size: u64,
}

impl Elf<'_> {
    fn read(&self, offset: u64, length: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length.min(MAX_DATA) as usize];
        self.file.read_exact_at(&mut bytes, offset.min(1 << 48)).map(|()| bytes)
    }

    fn number(&self, bytes: &[u8]) -> u64 {
        // Nearly every call is for such a word of `.data`.
        if let (Ok(word), false) = (bytes.try_into(), self.big_endian) {
            return u64::from_le_bytes(word);
        }
        let push = |number: u64, byte: &u8| number << 8 | u64::from(*byte);
        if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rev().fold(0, push) }
    }

    /// `.rodata` and `.data`.
    fn sections(&self, header: &[u8]) -> io::Result<Option<(Section, Section)>> {
        let word = self.word;
        let half = |index: usize| self.number(&header[34 + 3 * word + 2 * index..][..2]);
        let (size, count, names) = (16 + 6 * word, half(1).min(1024), half(2));
        let table =
            self.read(self.number(&header[24 + 2 * word..][..word]), size as u64 * count)?;
        let section = |entry: &[u8]| {
            let field = |index: usize| self.number(&entry[8 + index * word..][..word]);
            Section {
                name: self.number(&entry[..4]),
                address: field(1),
                offset: field(2),
                size: field(3),
            }
        };
        let sections: Vec<_> = table.chunks_exact(size).map(section).collect();
        let Some(names) = sections.get(names as usize) else { return Ok(None) };
        let names = self.read(names.offset, names.size)?;
        let named = |name: &[u8]| {
            let is_it = |section: &&Section| {
                names.get(section.name as usize..).is_some_and(|n| n.starts_with(name))
            };
            sections.iter().find(is_it).copied()
        };
        Ok(named(b".rodata\0").zip(named(b".data\0")))
    }
}

pub fn version(file: &dyn FileExt) -> io::Result<Option<Version>> {
    let mut header = [0; 64];
    file.read_exact_at(&mut header, 0)?;
    let [0x7f, b'E', b'L', b'F', class @ (1 | 2), order, ..] = header else { return Ok(None) };
    let elf = Elf { file, word: 4 * usize::from(class), big_endian: order == 2 };
    let Some((text, data)) = elf.sections(&header)? else { return Ok(None) };

    // Each string that could be a version, by its place in `.rodata` and its length.
    let (mut strings, mut previous) = (BinaryHeap::new(), 0_u64);
    for start in (0..data.size.min(MAX_DATA)).step_by(CHUNK as usize) {
        let chunk = elf.read(data.offset.saturating_add(start), CHUNK.min(data.size - start))?;
        for number in chunk.chunks_exact(elf.word).map(|bytes| elf.number(bytes)) {
            let place = std::mem::replace(&mut previous, number).wrapping_sub(text.address);
            if place < text.size && (6..=64).contains(&number) {
                strings.push((place, number));
            }
        }
    }
    for (place, length) in std::iter::from_fn(|| strings.pop()).take(MAX_TRIES) {
        let bytes = elf.read(text.offset.saturating_add(place), length + 1)?;
        let text = bytes.strip_suffix(b"\0").and_then(|bytes| str::from_utf8(bytes).ok());
        let version =
            text.filter(|text| text.starts_with("v1.")).and_then(|text| text.parse().ok());
        if let Some(Version { minor: 6.., patch: Some(_), .. }) = version {
            return Ok(version);
        }
    }
    Ok(None)
}
