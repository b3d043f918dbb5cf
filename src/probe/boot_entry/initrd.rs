//! Whether an initrd is whole, by its framing: nothing is unpacked. It is a row of cpio archives,
//! each perhaps compressed, as in the kernel's `init/initramfs.c`.

use std::{collections::BTreeSet, io, os::unix::fs::FileExt};

use crate::facts::boot_entry::Damage;

const GZIP: &[u8] = b"\x1f\x8b";
const XZ: &[u8] = b"\xfd7zXZ\0";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
const LZ4: &[u8] = b"\x02\x21\x4c\x18";
/// With bzip2, LZMA and LZO, whose end does not show.
const COMPRESSED: [&[u8]; 7] = [GZIP, XZ, ZSTD, LZ4, b"BZh", b"\x5d\0\0", b"\x89LZO"];
const CPIO_HEADER: usize = 110;
const TRAILER: &str = "TRAILER!!!";
/// No padding is as long.
const PAGE: usize = 4096;
/// Headers of files and blocks. What lies past them is taken to be whole.
const MAX_READS: usize = 20_000;

#[derive(Clone, Default)]
pub struct Archive {
    pub damage: Option<Damage>,
    /// It is more than the microcode that comes before a real one.
    pub may_hold_init: bool,
    /// `RELEASE/NAME` of the compressed modules that lie in no compressed part.
    pub modules: BTreeSet<String>,
}

/// Fewer at the file's end.
pub fn bytes_at(file: &impl FileExt, offset: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    let read = file.read_at(&mut bytes, offset)?;
    bytes.truncate(read);
    Ok(bytes)
}

/// Little-endian.
pub fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}

pub fn is_compressed(head: &[u8]) -> bool {
    COMPRESSED.iter().any(|magic| head.starts_with(magic))
}

/// Such as `virtio_blk`, from the path of its file.
pub fn module_name(path: &str) -> Option<String> {
    Some(path.rsplit('/').next()?.split_once(".ko")?.0.replace('-', "_"))
}

pub fn read(file: &impl FileExt, size: u64) -> io::Result<Archive> {
    let mut walk = Walk { file, size, at: 0, reads: 0, archive: Archive::default() };
    let damage = walk.parts()?;
    Ok(Archive { damage, ..walk.archive })
}

struct Walk<'a, F> {
    file: &'a F,
    size: u64,
    at: u64,
    reads: usize,
    archive: Archive,
}

impl<F: FileExt> Walk<'_, F> {
    fn peek(&mut self, length: usize) -> io::Result<Vec<u8>> {
        self.reads += 1;
        bytes_at(self.file, self.at, length)
    }

    fn parts(&mut self) -> io::Result<Option<Damage>> {
        let (mut is_open, mut has_part) = (false, false);
        while self.at < self.size {
            if self.reads > MAX_READS {
                self.archive.may_hold_init = true;
                return Ok(None);
            }
            let head = self.peek(512)?;
            let zeros = head.iter().take_while(|byte| **byte == 0).count();
            if zeros > 0 && has_part && !is_open {
                self.at += zeros as u64;
                continue;
            }
            let is_whole = if head.starts_with(b"07070") {
                self.member(&head).map(|is_last| is_open = !is_last).is_some()
            } else if is_compressed(&head) {
                self.archive.may_hold_init = true;
                self.compressed(&head)?
            } else if !has_part {
                return Ok(Some(Damage::Garbled));
            } else {
                // The kernel keeps what it has unpacked before.
                return Ok((is_open || !self.archive.may_hold_init).then_some(Damage::CutOff));
            };
            if !is_whole {
                return Ok(Some(Damage::CutOff));
            }
            has_part = true;
        }
        Ok((is_open || self.at > self.size.next_multiple_of(4)).then_some(Damage::CutOff))
    }

    /// Steps over one file of a cpio archive, and tells whether it is the last.
    fn member(&mut self, head: &[u8]) -> Option<bool> {
        let field =
            |at: usize| u64::from_str_radix(str::from_utf8(head.get(at..at + 8)?).ok()?, 16).ok();
        let (length, name_length) = (field(54)?, field(94)?);
        let name = head.get(CPIO_HEADER..)?.split(|byte| *byte == 0).next()?;
        let name = String::from_utf8_lossy(name);
        self.at +=
            (CPIO_HEADER as u64 + name_length).next_multiple_of(4) + length.next_multiple_of(4);
        self.archive.may_hold_init |= name.trim_start_matches("./") == "init";
        if let Some((_, inside)) = name.split_once("lib/modules/")
            && let Some((release, path)) = inside.split_once("/kernel/")
            && let Some(module) = module_name(path).filter(|_| !path.ends_with(".ko"))
        {
            self.archive.modules.insert(format!("{release}/{module}"));
        }
        Some(name == TRAILER)
    }

    /// Steps over it, or to the file's end where its own does not show.
    fn compressed(&mut self, head: &[u8]) -> io::Result<bool> {
        if head.starts_with(ZSTD) {
            return self.zstd(head);
        }
        if head.starts_with(LZ4) {
            return self.lz4();
        }
        let length = self.size - std::mem::replace(&mut self.at, self.size);
        let tail = bytes_at(self.file, self.size - length.min(PAGE as u64), PAGE)?;
        let zeros = tail.iter().rev().take_while(|byte| **byte == 0).count();
        let unpadded = &tail[..tail.len() - zeros];
        if unpadded.ends_with(TRAILER.as_bytes()) || unpadded.ends_with(b"#BOOTCONFIG\n") {
            return Ok(true);
        }
        if head.starts_with(GZIP) {
            // It ends with the size of the archive, which is padded to 4 bytes and mostly to 512.
            let is_likely = |size: u64| {
                size > 0
                    && (size.is_multiple_of(512) && size / 64 < length
                        || size.is_multiple_of(4) && size / 6 < length)
            };
            return Ok(tail.windows(4).rev().take(zeros + 1).map(number).any(is_likely));
        }
        Ok(!head.starts_with(XZ) || unpadded.ends_with(b"YZ"))
    }

    /// One frame, as in RFC 8878.
    fn zstd(&mut self, head: &[u8]) -> io::Result<bool> {
        let Some(flags) = head.get(4).map(|flags| usize::from(*flags)) else { return Ok(false) };
        let is_single = flags & 0x20 != 0;
        let content_size = [u64::from(is_single), 2, 4, 8][flags >> 6];
        self.at += 5 + u64::from(!is_single) + [0, 1, 2, 4][flags & 3] + content_size;
        while self.reads <= MAX_READS {
            let header = self.peek(3)?;
            let (block, is_run) = (number(&header), number(&header) & 6 == 2);
            if header.len() < 3 || block == 0 {
                return Ok(false);
            }
            self.at += 3 + if is_run { 1 } else { block >> 3 };
            if block & 1 == 1 {
                self.at += if flags & 4 == 0 { 0 } else { 4 };
                break;
            }
        }
        Ok(self.at <= self.size)
    }

    /// The legacy format: blocks, each after its length.
    fn lz4(&mut self) -> io::Result<bool> {
        const LONGEST: u64 = 9 << 20;
        self.at += 4;
        while self.at < self.size && self.reads <= MAX_READS {
            match number(&self.peek(4)?) {
                length @ 1..=LONGEST => self.at += 4 + length,
                _ => break,
            }
        }
        Ok(self.at <= self.size)
    }
}
