//! The sections of a Go program's binary, and the strings that its variables start with.

use std::{io, os::unix::fs::FileExt};

use object::{
    Endian, Endianness, FileKind, StringTable,
    elf::{self, FileHeader32, FileHeader64},
    pod,
    read::elf::{FileHeader, SectionHeader},
};

use crate::model::Version;

const MAX_DATA: u64 = 8 << 20;
const MAX_TRIES: usize = 128;
const CHUNK: u64 = 32 << 10;
const MAX_SECTIONS: u16 = 1024;
/// No name is longer.
pub const MAX_LENGTH: u64 = 80;

#[derive(Clone, Copy)]
pub struct Section {
    address: u64,
    pub offset: u64,
    pub size: u64,
}

pub struct Program {
    /// `.rodata`
    pub text: Section,
    /// `.data.rel.ro`, which has the types of a position-independent program.
    pub types: Option<Section>,
    /// The place in `text`, and the length, of each short string whose header stands in `.data`.
    pub strings: Vec<(u64, u64)>,
    pub is_go: bool,
    /// It is built for nodevet's own architecture.
    pub is_native: bool,
}

/// `object`'s own reader would keep every byte, take any size from the file, and hide an I/O error.
pub fn read(file: &dyn FileExt, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length.min(MAX_DATA) as usize];
    file.read_exact_at(&mut bytes, offset.min(1 << 48)).map(|()| bytes)
}

/// Why a file says nothing, completing "the file …".
pub fn unusable(why: &'static str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why)
}

impl Program {
    pub fn read(file: &dyn FileExt) -> io::Result<Self> {
        let mut header = [0; size_of::<FileHeader64<Endianness>>()];
        file.read_at(&mut header, 0)?;
        match FileKind::parse(&header[..]) {
            Ok(FileKind::Elf32) => Self::of::<FileHeader32<_>>(file, &header),
            Ok(FileKind::Elf64) => Self::of::<FileHeader64<_>>(file, &header),
            _ => Err(unusable("is no ELF program")),
        }
    }

    fn of<Elf: FileHeader<Endian = Endianness>>(
        file: &dyn FileExt,
        header: &[u8],
    ) -> io::Result<Self> {
        let damaged = || unusable("has a damaged header");
        let (header, _) = pod::from_bytes::<Elf>(header).map_err(|()| damaged())?;
        let endian = header.endian().map_err(|_| damaged())?;
        let stripped = || unusable("is stripped of its sections");
        let count = u64::from(header.e_shnum(endian).min(MAX_SECTIONS));
        let length = count * size_of::<Elf::SectionHeader>() as u64;
        let table = read(file, header.e_shoff(endian).into(), length)?;
        let table: &[Elf::SectionHeader] = pod::slice_from_all_bytes(&table).unwrap_or_default();
        let names = table.get(usize::from(header.e_shstrndx(endian).0)).ok_or_else(stripped)?;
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
        let (text, data) = section(b".rodata").zip(section(b".data")).ok_or_else(stripped)?;
        let strings = if header.is_type_64() {
            strings(file, &text, &data, |word| endian.read_u64(word))
        } else {
            strings(file, &text, &data, |word| endian.read_u32(word).into())
        };
        let is_native = match header.e_machine(endian) {
            elf::EM_X86_64 => cfg!(target_arch = "x86_64"),
            elf::EM_AARCH64 => cfg!(target_arch = "aarch64"),
            elf::EM_PPC64 => cfg!(target_arch = "powerpc64"),
            elf::EM_S390 => cfg!(target_arch = "s390x"),
            _ => false,
        };
        Ok(Self {
            text,
            types: section(b".data.rel.ro"),
            strings: strings?,
            is_go: section(b".noptrdata").is_some(),
            is_native,
        })
    }

    /// The version is a variable that the linker fills in. Its text, with a NUL after it, stands
    /// behind all the literals, so one of the last ten strings is the one.
    pub fn version(&self, file: &dyn FileExt) -> io::Result<Option<Version>> {
        let mut strings = Vec::from_iter(self.strings.iter().filter(|(_, length)| *length >= 6));
        strings.sort_unstable();
        for (place, length) in strings.into_iter().rev().take(MAX_TRIES) {
            let bytes = read(file, self.text.offset.saturating_add(*place), length + 1)?;
            let text = bytes.strip_suffix(b"\0").and_then(|bytes| str::from_utf8(bytes).ok());
            let version =
                text.filter(|text| text.starts_with("v1.")).and_then(|text| text.parse().ok());
            if let Some(Version { minor: 6.., patch: Some(_), .. }) = version {
                return Ok(version);
            }
        }
        Ok(None)
    }
}

/// `WORD` is the size of an address.
fn strings<const WORD: usize>(
    file: &dyn FileExt,
    text: &Section,
    data: &Section,
    decode: impl Fn([u8; WORD]) -> u64,
) -> io::Result<Vec<(u64, u64)>> {
    let (mut strings, mut previous) = (Vec::new(), 0_u64);
    for start in (0..data.size.min(MAX_DATA)).step_by(CHUNK as usize) {
        let chunk = read(file, data.offset.saturating_add(start), CHUNK.min(data.size - start))?;
        for number in chunk.as_chunks().0.iter().copied().map(&decode) {
            let place = std::mem::replace(&mut previous, number).wrapping_sub(text.address);
            if place < text.size && (2..=MAX_LENGTH).contains(&number) {
                strings.push((place, number));
            }
        }
    }
    Ok(strings)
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
            let version = Program::read(&file).unwrap().version(&file).unwrap();
            assert_eq!(version, "1.29.4".parse().ok(), "{word} {big_endian}");
        }
    }
}
