//! A kubelet's version from its binary, of which a few hundred KiB are read.
//!
//! The version is a Go string variable that the linker fills in. Its header (address and length)
//! stands in `.data`, and its text, with a NUL after it, behind all the literals in `.rodata`. So
//! the headers with the highest addresses are tried first, and one of the first ten is the one.

use std::{collections::BinaryHeap, io, os::unix::fs::FileExt};

use object::{
    Endian, Endianness, FileKind, StringTable,
    elf::{FileHeader32, FileHeader64},
    pod,
    read::elf::{FileHeader, SectionHeader},
};

use crate::model::Version;

const MAX_DATA: u64 = 8 << 20;
const MAX_TRIES: usize = 128;
const CHUNK: u64 = 32 << 10;
const MAX_SECTIONS: u16 = 1024;

struct Section {
    address: u64,
    offset: u64,
    size: u64,
}

/// `object`'s own reader would keep every byte, take any size from the file, and hide an I/O error.
fn read(file: &dyn FileExt, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length.min(MAX_DATA) as usize];
    file.read_exact_at(&mut bytes, offset.min(1 << 48)).map(|()| bytes)
}

pub fn version(file: &dyn FileExt) -> io::Result<Option<Version>> {
    let header = read(file, 0, size_of::<FileHeader64<Endianness>>() as u64)?;
    match FileKind::parse(&*header) {
        Ok(FileKind::Elf32) => version_of::<FileHeader32<_>>(file, &header),
        Ok(FileKind::Elf64) => version_of::<FileHeader64<_>>(file, &header),
        _ => Ok(None),
    }
}

fn version_of<Elf: FileHeader<Endian = Endianness>>(
    file: &dyn FileExt,
    header: &[u8],
) -> io::Result<Option<Version>> {
    let Ok((header, _)) = pod::from_bytes::<Elf>(header) else { return Ok(None) };
    let Ok(endian) = header.endian() else { return Ok(None) };
    let count = u64::from(header.e_shnum(endian).min(MAX_SECTIONS));
    let length = count * size_of::<Elf::SectionHeader>() as u64;
    let table = read(file, header.e_shoff(endian).into(), length)?;
    let table: &[Elf::SectionHeader] = pod::slice_from_all_bytes(&table).unwrap_or_default();
    let Some(names) = table.get(usize::from(header.e_shstrndx(endian).0)) else { return Ok(None) };
    let names = read(file, names.sh_offset(endian).into(), names.sh_size(endian).into())?;
    let names: StringTable = StringTable::new(&names);
    let section = |name: &[u8]| {
        let found = table.iter().find(|section| section.name(endian, names) == Ok(name))?;
        Some(Section {
            address: found.sh_addr(endian).into(),
            offset: found.sh_offset(endian).into(),
            size: found.sh_size(endian).into(),
        })
    };
    let (Some(text), Some(data)) = (section(b".rodata"), section(b".data")) else {
        return Ok(None);
    };
    if header.is_type_64() {
        scan(file, &text, &data, |word| endian.read_u64(word))
    } else {
        scan(file, &text, &data, |word| endian.read_u32(word).into())
    }
}

/// `WORD` is the size of an address.
fn scan<const WORD: usize>(
    file: &dyn FileExt,
    text: &Section,
    data: &Section,
    decode: impl Fn([u8; WORD]) -> u64,
) -> io::Result<Option<Version>> {
    // Each string that could be a version, by its place in `.rodata` and its length.
    let (mut strings, mut previous) = (BinaryHeap::new(), 0_u64);
    for start in (0..data.size.min(MAX_DATA)).step_by(CHUNK as usize) {
        let chunk = read(file, data.offset.saturating_add(start), CHUNK.min(data.size - start))?;
        for number in chunk.as_chunks().0.iter().copied().map(&decode) {
            let place = std::mem::replace(&mut previous, number).wrapping_sub(text.address);
            if place < text.size && (6..=64).contains(&number) {
                strings.push((place, number));
            }
        }
    }
    for (place, length) in std::iter::from_fn(|| strings.pop()).take(MAX_TRIES) {
        let bytes = read(file, text.offset.saturating_add(place), length + 1)?;
        let text = bytes.strip_suffix(b"\0").and_then(|bytes| str::from_utf8(bytes).ok());
        let version =
            text.filter(|text| text.starts_with("v1.")).and_then(|text| text.parse().ok());
        if let Some(Version { minor: 6.., patch: Some(_), .. }) = version {
            return Ok(version);
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A header, the sections' names, `.rodata`, `.data` and their table, 64 bytes apart.
    fn binary(word: usize, big_endian: bool) -> Vec<u8> {
        let mut file = vec![0; 512];
        file[..6].copy_from_slice(&[0x7f, b'E', b'L', b'F', word as u8 / 4, 1 + big_endian as u8]);
        file[64..79].copy_from_slice(b"\0.rodata\0.data\0");
        file[128..135].copy_from_slice(b"v1.29.4");
        let mut put = |at: usize, size: usize, number: usize| {
            file[at..][..size].copy_from_slice(&(number as u64).to_le_bytes()[..size]);
            if big_endian {
                file[at..][..size].reverse();
            }
        };
        put(24 + 2 * word, word, 256);
        put(36 + 3 * word, 2, 3);
        put(192, word, 0x2000);
        put(192 + word, word, 7);
        for (index, name) in [0, 1, 9].into_iter().enumerate() {
            let entry = 256 + index * (16 + 6 * word);
            put(entry, 4, name);
            put(entry + 8 + word, word, 0x1000 * (index + 1));
            put(entry + 8 + 2 * word, word, 64 * (index + 1));
            put(entry + 8 + 3 * word, word, 64);
        }
        file
    }

    #[test]
    fn reads_both_word_sizes_in_both_byte_orders() {
        for (word, big_endian) in [(4, false), (4, true), (8, false), (8, true)] {
            let file = tempfile::tempfile().unwrap();
            file.write_all_at(&binary(word, big_endian), 0).unwrap();
            assert_eq!(version(&file).unwrap(), "1.29.4".parse().ok(), "{word} {big_endian}");
        }
    }
}
