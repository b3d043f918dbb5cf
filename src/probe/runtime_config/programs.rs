//! Whether a program is there, and can be run.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read},
    os::unix::fs::MetadataExt,
};

use object::{
    Endianness, ReadCache,
    elf::FileHeader64,
    read::elf::{FileHeader, ProgramHeader},
};

use crate::{
    model::{
        Gap,
        path::file_name,
        runtime::{blankness, shown},
    },
    root::{Root, Watch},
};

/// Of a plugin that is searched for a text.
const MAX_SEARCHED: u64 = 32 << 20;

/// Why no program of this name in these directories can be run, to follow its name in a sentence.
/// `exec.LookPath` passes over a file that is not executable, and libcni does not.
pub fn lack(
    root: &Root,
    name: &str,
    directories: &[String],
    passes_over: bool,
) -> Result<Option<String>, Gap> {
    let mut passed = None;
    for path in
        directories.iter().map(|directory| format!("{}/{name}", directory.trim_end_matches('/')))
    {
        let meta = match root.metadata(&path) {
            Ok(meta) if meta.is_file() => meta,
            Err(error) if error.hides_text() => return Err(error.into()),
            _ => continue,
        };
        root.watch(&path, Watch::Wake);
        let place =
            if name.contains('/') { String::new() } else { format!("at {} ", shown(&path)) };
        if meta.mode() & 0o111 != 0 {
            return Ok(damage(root, &path)?.map(|damage| format!("{place}{damage}")));
        }
        passed.get_or_insert(format!("{place}is not executable"));
        if !passes_over {
            break;
        }
    }
    Ok(passed.or_else(|| match directories {
        [only] if only.is_empty() => Some("does not exist".to_owned()),
        _ => Some(format!("is not in {}", shown(&directories.join(":")))),
    }))
}

/// What keeps an executable file from running, such as "is empty".
pub fn damage(root: &Root, path: &str) -> Result<Option<&'static str>, Gap> {
    if ["true", "false"].contains(&file_name(&root.resolve(path)?.path)) {
        return Ok(Some("is a program that does nothing"));
    }
    Ok(root.with_file(path, |file, meta| {
        let mut start = Vec::new();
        (&file).take(64).read_to_end(&mut start)?;
        Ok(match &start[..] {
            _ if blankness(&start).is_some() => blankness(&start),
            [0x7f, b'E', b'L', b'F', 2, ..] => elf_damage(file, meta.len(), root.is_live()),
            [0x7f, b'E', b'L', b'F', ..] | [b'#', b'!', ..] => None,
            // A copy may hold a stand-in.
            _ => root.is_live().then_some("is neither a binary nor a script"),
        })
    })?)
}

fn elf_damage(file: fs::File, length: u64, is_this_machine: bool) -> Option<&'static str> {
    let file = &ReadCache::new(file);
    let judge = || -> object::Result<_> {
        let header = FileHeader64::<Endianness>::parse(file)?;
        let endian = header.endian()?;
        let own = match std::env::consts::ARCH {
            "x86_64" => object::elf::EM_X86_64,
            "aarch64" => object::elf::EM_AARCH64,
            _ => header.e_machine(endian),
        };
        if is_this_machine && header.e_machine(endian) != own {
            return Ok(Some("is built for another architecture"));
        }
        let mut ranges =
            header.program_headers(endian, file)?.iter().map(|it| it.file_range(endian));
        Ok(ranges
            .any(|(offset, size)| offset.saturating_add(size) > length)
            .then_some("is cut off"))
    };
    judge().unwrap_or(Some("is cut off"))
}

/// Whether a binary is known to lack a text, which has no NUL in it.
pub fn lacks_text(root: &Root, path: &str, text: &str) -> Result<bool, Gap> {
    Ok(root.with_file(path, |file, meta| -> io::Result<bool> {
        let mut reader = BufReader::new(file);
        if meta.len() > MAX_SEARCHED || !reader.fill_buf()?.starts_with(b"\x7fELF") {
            return Ok(false);
        }
        for run in reader.take(MAX_SEARCHED).split(0) {
            if run?.windows(text.len()).any(|window| window == text.as_bytes()) {
                return Ok(false);
            }
        }
        Ok(true)
    })?)
}
