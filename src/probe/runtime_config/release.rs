//! The release of an installed runtime: from its binary, which is read and not run, or its package.

use std::fs;

use object::{
    Endianness, ReadCache, ReadRef,
    elf::FileHeader64,
    read::elf::{FileHeader, SectionHeader},
};

use crate::{
    model::{
        Version,
        runtime::{Engine, release},
    },
    probe::procfs,
    root::{Root, Stamp},
    syntax::{Located, Origin},
};

const DPKG: &str = "/var/lib/dpkg/status";
const MAX_DATA: u64 = 8 << 20;
const MAX_TRIES: usize = 128;

#[derive(Clone)]
pub struct Release {
    pub version: Version,
    /// Debian's own build.
    pub is_debian: bool,
    origin: Origin,
}

impl Release {
    fn of(text: &str, path: &str) -> Option<Self> {
        Some(Self {
            version: release(text)?,
            is_debian: text.contains("~ds") || text.contains("+ds"),
            origin: Origin::file(path),
        })
    }

    pub fn located(&self) -> Located<Version> {
        Located { value: self.version, origin: self.origin.clone() }
    }
}

/// The last few programs' releases.
#[derive(Clone, Default)]
pub struct Cache(Vec<Known>);

#[derive(Clone)]
struct Known {
    program: String,
    stamp: Stamp,
    release: Option<Release>,
}

impl Cache {
    pub(super) fn release(
        &mut self,
        root: &Root,
        engine: Engine,
        program: &str,
    ) -> Option<Release> {
        let stamp = Stamp::of(root, [program, DPKG]);
        if let Some(known) = self.0.iter().find(|it| it.program == program && it.stamp == stamp) {
            return known.release.clone();
        }
        // CRI-O's is a constant, which leaves no such trace.
        let read = |file, _| Ok(if engine == Engine::Crio { None } else { in_binary(file) });
        let own = root.with_file(program, read).ok().flatten();
        let release = own
            .and_then(|text| Release::of(&text, program))
            .or_else(|| packaged(root, engine, program));
        self.0.truncate(3);
        self.0.insert(0, Known { program: program.to_owned(), stamp, release: release.clone() });
        release
    }
}

/// The version is a Go string variable that the linker fills in. Its address and length stand in
/// `.data`, and its text, with a NUL after it, behind all the literals in `.rodata`.
fn in_binary(file: fs::File) -> Option<String> {
    let file = &ReadCache::new(file);
    let header = FileHeader64::<Endianness>::parse(file).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, file).ok()?;
    let (_, text) = sections.section_by_name(endian, b".rodata")?;
    let (_, data) = sections.section_by_name(endian, b".data")?;
    let data =
        file.read_bytes_at(data.sh_offset(endian), data.sh_size(endian).min(MAX_DATA)).ok()?;
    let number = if header.is_big_endian() { u64::from_be_bytes } else { u64::from_le_bytes };
    let words = Vec::from_iter(data.as_chunks().0.iter().copied().map(number));
    let mut strings = Vec::from_iter(words.windows(2).filter_map(|header| {
        let place = header[0].wrapping_sub(text.sh_addr(endian));
        (place < text.sh_size(endian) && (5..=64).contains(&header[1]))
            .then(|| place..place + header[1])
    }));
    strings.sort_unstable_by_key(|string| std::cmp::Reverse(string.start));
    strings.into_iter().take(MAX_TRIES).find_map(|string| {
        let offset = text.sh_offset(endian).checked_add(string.start)?;
        let bytes = file.read_bytes_at(offset, string.end - string.start + 1).ok()?;
        let text = str::from_utf8(bytes.strip_suffix(b"\0")?).ok()?;
        let is_version =
            text.matches('.').count() >= 2 && !text.contains(':') && release(text).is_some();
        is_version.then(|| text.to_owned())
    })
}

/// From dpkg's database, or a sosreport's list of packages.
fn packaged(root: &Root, engine: Engine, program: &str) -> Option<Release> {
    if !["/usr/bin/", "/usr/sbin/", "/bin/"].iter().any(|home| program.starts_with(home)) {
        return None;
    }
    let in_dpkg = |package: &str| {
        let field = |key| package.lines().find_map(|line| line.strip_prefix(key));
        let is_it = engine.packages().contains(&field("Package: ")?);
        if is_it && field("Status: ")?.ends_with(" installed") {
            Release::of(field("Version: ")?, DPKG)
        } else {
            None
        }
    };
    if let Some(status) = procfs::text(root, DPKG) {
        return status.split("\n\n").find_map(in_dpkg);
    }
    ["/installed-debs", "/installed-rpms"].into_iter().find_map(|list| {
        procfs::text(root, list)?.lines().find_map(|line| {
            let line =
                line.strip_prefix("ii").or(line.strip_prefix("hi")).unwrap_or(line).trim_start();
            engine.packages().iter().find_map(|name| {
                let rest = line.strip_prefix(name)?.strip_prefix([' ', '-'])?;
                Release::of(rest.split_whitespace().next()?, list)
            })
        })
    })
}
