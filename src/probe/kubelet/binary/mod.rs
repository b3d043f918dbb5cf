//! What kubelet binaries say of themselves, without being run, remembered between runs.

mod elf;
mod names;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    os::unix::fs::FileExt,
};

use elf::Program;

use crate::{
    model::{Gap, Version, kubelet::build::Name},
    root::{Cause, Root, identity},
};

/// The last few binaries.
#[derive(Clone, Default)]
pub struct Binaries(Vec<Binary>);

/// An error completes "the file …".
#[derive(Clone)]
struct Binary {
    identity: [u64; 5],
    version: Result<Version, String>,
    asked: BTreeSet<Name>,
    held: Result<BTreeMap<Name, bool>, String>,
}

impl Binaries {
    /// Skips where there is no such file, or no version in it.
    pub fn version(&mut self, root: &Root, path: &str) -> Result<Version, Gap> {
        self.ask(root, path, |binary, _| Ok(binary.version.clone()))
    }

    /// Whether it holds each of these names, as far as it can tell.
    pub fn held(
        &mut self,
        root: &Root,
        path: &str,
        names: BTreeSet<Name>,
    ) -> Result<BTreeMap<Name, bool>, Gap> {
        self.ask(root, path, |binary, file| {
            if !names.is_subset(&binary.asked) {
                binary.held = verdict(held(file, &names))?;
                binary.asked = names;
            }
            Ok(binary.held.clone())
        })
    }

    fn ask<T>(
        &mut self,
        root: &Root,
        path: &str,
        question: impl FnOnce(&mut Binary, &fs::File) -> io::Result<Result<T, String>>,
    ) -> Result<T, Gap> {
        let found = root.with_file(path, |file, meta| {
            let identity = identity(&meta);
            if let Some(known) = self.0.iter_mut().find(|known| known.identity == identity) {
                return question(known, &file);
            }
            let (version, held) = (verdict(version(&file))?, Ok(BTreeMap::new()));
            self.0.truncate(3);
            self.0.insert(0, Binary { identity, version, asked: BTreeSet::new(), held });
            question(&mut self.0[0], &file)
        });
        match found {
            Ok(answer) => answer.map_err(|why| Gap::skip(format!("{path} {why}"))),
            Err(error) if matches!(error.cause, Cause::Unseen(_)) => Err(error.into()),
            Err(error) => Err(Gap::skip(error.to_string())),
        }
    }
}

pub fn version(file: &dyn FileExt) -> io::Result<Version> {
    let program = Program::read(file)?;
    let why = if program.is_go { "does not show its version" } else { "is no Go program" };
    program.version(file)?.ok_or_else(|| elf::unusable(why))
}

pub fn held(file: &dyn FileExt, names: &BTreeSet<Name>) -> io::Result<BTreeMap<Name, bool>> {
    names::held(file, &Program::read(file)?, names)
}

/// Tells a fault of the file, which is remembered, from one of the reading.
fn verdict<T>(result: io::Result<T>) -> io::Result<Result<T, String>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(Err("is cut off".into())),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => Ok(Err(error.to_string())),
        other => other.map(Ok),
    }
}
