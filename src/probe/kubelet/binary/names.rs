//! Whether a kubelet's binary holds the name of a flag, a feature gate or a config key.
//!
//! Go's linker packs string literals into `.rodata` by length, with nothing between them. The
//! strings that variables point to show where each length lies, so a name is looked for in a few
//! dozen KiB, and only where a literal of its length can start. A config key stands in a struct's
//! tag, which may be anywhere.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    os::unix::fs::FileExt,
};

use memchr::memmem;

use super::elf::{MAX_LENGTH, Program, read, unusable};
use crate::model::kubelet::build::{Kind, Name, leaf};

/// Fewer strings of one length may all lie elsewhere, as those do that the linker fills in.
const LEAST_STRINGS: usize = 8;
const MAX_SECTION: u64 = 256 << 20;
const CHUNK: u64 = 256 << 10;
const TAG: &[u8] = b"json:\"";
/// What every kubelet holds, and what none does. A binary that answers otherwise is not trusted.
const TRIALS: [(&str, bool); 6] = [
    ("node-ip", true),
    ("kubeconfig", true),
    ("hostname-override", true),
    ("image-gc-high-threshold", true),
    ("authorization-webhook-cache-authorized-ttl", true),
    ("image-gc-high-threshol", false),
];

/// The answer for each name that has one.
pub fn held(
    file: &dyn FileExt,
    program: &Program,
    names: &BTreeSet<Name>,
) -> io::Result<BTreeMap<Name, bool>> {
    if !program.is_go {
        return Err(unusable("is no Go program"));
    } else if !program.is_native {
        return Err(unusable("is built for another architecture"));
    }
    let literals = Literals::new(file, program);
    for (name, expected) in TRIALS {
        if literals.has(name)? != Some(expected) {
            return Err(unusable("does not hold a kubelet's flags where Go puts them"));
        }
    }
    let keys = names.iter().filter(|(kind, _)| *kind == Kind::Key).map(|(_, path)| leaf(path));
    let keys = tagged(file, program, keys.collect())?;
    let mut answers = BTreeMap::new();
    for (kind, name) in names {
        let answer = match kind {
            // The binary holds config keys too, and no flag has a capital.
            Kind::Flag if name.contains(char::is_uppercase) => Some(false),
            // A library may spell its flags with `_`.
            Kind::Flag => match literals.has(name)? {
                Some(false) => literals.has(&name.replace('-', "_"))?,
                other => other,
            },
            Kind::Gate => literals.has(name)?,
            Kind::Key => keys.contains(KNOWN_KEY).then(|| keys.contains(leaf(name))),
        };
        answers.extend(answer.map(|answer| ((*kind, name.clone()), answer)));
    }
    Ok(answers)
}

struct Literals<'a> {
    file: &'a dyn FileExt,
    offset: u64,
    /// By length, in order.
    places: BTreeMap<u64, Vec<u64>>,
}

impl<'a> Literals<'a> {
    fn new(file: &'a dyn FileExt, program: &Program) -> Self {
        let mut places = BTreeMap::<_, BTreeSet<_>>::new();
        for (place, length) in &program.strings {
            places.entry(*length).or_default().insert(*place);
        }
        places.retain(|_, places| places.len() >= LEAST_STRINGS);
        let places = places.into_iter().map(|(length, set)| (length, Vec::from_iter(set)));
        Self { file, offset: program.text.offset, places: places.collect() }
    }

    /// `None` for a length whose literals were not found.
    fn has(&self, name: &str) -> io::Result<Option<bool>> {
        let length = name.len() as u64;
        let eighth = |places: &Vec<u64>, eighths: usize| places[(places.len() - 1) * eighths / 8];
        let shorter = self.places.range(..length).next_back().map(|(_, it)| eighth(it, 7));
        let longer = self.places.range(length + 1..).next().map(|(_, it)| eighth(it, 1));
        let own = self.places.get(&length).map(|places| eighth(places, 4));
        let Some((start, end)) = shorter.zip(longer) else { return Ok(None) };
        if start >= end || end - start > 4 << 20 || own.is_some_and(|it| it < start || it > end) {
            return Ok(None);
        }
        let window = read(self.file, self.offset.saturating_add(start), end - start + length)?;
        // A literal may overlap the one before it, which `find_iter` would pass over.
        let mut places = window.windows(name.len()).zip(start..);
        let is_aligned = |place: u64| own.is_none_or(|own| own.abs_diff(place) % length == 0);
        Ok(Some(places.any(|(text, place)| is_aligned(place) && text == name.as_bytes())))
    }
}

/// Without this one among the tags, the absence of another proves nothing.
const KNOWN_KEY: &str = "staticPodPath";

/// Those of the keys that a struct's tag names.
fn tagged<'a>(
    file: &dyn FileExt,
    program: &Program,
    mut wanted: BTreeSet<&'a str>,
) -> io::Result<BTreeSet<&'a str>> {
    let mut found = BTreeSet::new();
    if wanted.is_empty() {
        return Ok(found);
    }
    wanted.insert(KNOWN_KEY);
    for section in [Some(program.text), program.types].into_iter().flatten() {
        if section.size > MAX_SECTION {
            return Err(unusable("has a section of over 256 MiB"));
        }
        for start in (0..section.size).step_by(CHUNK as usize) {
            let length = (CHUNK + 2 * MAX_LENGTH).min(section.size - start);
            let chunk = read(file, section.offset.saturating_add(start), length)?;
            for at in memmem::find_iter(&chunk, TAG) {
                let rest = &chunk[at + TAG.len()..];
                let key = memchr::memchr2(b',', b'"', rest).map(|end| str::from_utf8(&rest[..end]));
                found.extend(key.and_then(|key| wanted.take(key.ok()?)));
            }
            if wanted.is_empty() {
                return Ok(found);
            }
        }
    }
    Ok(found)
}
