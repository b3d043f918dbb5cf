//! Reads and writes the state directory.
//!
//! Readers take no lock, since each file is replaced whole. A writer locks the directory only to
//! write, and gives way if the baseline has changed since it was read.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, fchown},
    path::Path,
    time::{Duration, Instant, SystemTime},
};

use anyhow::anyhow;
use serde::{Deserialize, Serialize};

use super::state::{Baseline, HISTORY_VERSION, History, State, VERSION};
use crate::root::{Cause, ReadError, Root, Stamp, Watch, stall};

const BASELINE: &str = "baseline.json";
const HISTORY: &str = "history.json";
/// What can be read back.
const LARGEST: usize = 32 << 20;

pub struct Store<'a> {
    pub root: &'a Root,
    /// As the node sees it.
    pub directory: &'a Path,
}

/// Why a baseline that is there cannot be used.
pub enum BaselineError {
    Unread(String),
    /// Damaged, or from a newer release.
    Unusable(String),
}

/// Who writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writer {
    Daemon,
    Command,
    /// One that first sets aside a baseline that is unusable, or another machine's.
    Replacing,
}

impl Store<'_> {
    fn path(&self, name: &str) -> String {
        self.directory.join(name).to_string_lossy().into_owned()
    }

    pub fn baseline_path(&self) -> String {
        self.path(BASELINE)
    }

    pub fn stamp(&self) -> Stamp {
        Stamp::of(self.root, [self.baseline_path()])
    }

    pub fn baseline(&self) -> Result<Option<Baseline>, BaselineError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let path = self.baseline_path();
        let bytes = match self.root.read_optional(&path, Watch::No) {
            Ok(None) => return Ok(None),
            Ok(Some(file)) => file.bytes,
            Err(error @ ReadError { cause: Cause::NotAFile(_), .. }) => {
                return Err(BaselineError::Unusable(format!("the baseline is damaged: {error}")));
            }
            Err(error) => return Err(BaselineError::Unread(error.to_string())),
        };
        if let Some(baseline) = parse(&bytes) {
            return Ok(Some(baseline));
        }
        Err(BaselineError::Unusable(match serde_json::from_slice(&bytes) {
            Ok(Versioned { version }) if version > VERSION.into() => {
                format!("the baseline {path} is from a newer release of nodevet (format {version})")
            }
            _ => format!("the baseline {path} is damaged"),
        }))
    }

    /// An open file keeps its content when its name is deleted, and takes no memory.
    pub fn hold(&self) -> Option<File> {
        self.root.with_file(&self.baseline_path(), |file, _| Ok(file)).ok()
    }

    pub fn reread(&self, held: &File) -> Option<Baseline> {
        let read = || {
            let mut bytes = vec![0; (held.metadata()?.len() as usize).min(LARGEST)];
            held.read_exact_at(&mut bytes, 0).map(|()| bytes)
        };
        parse(&stall::guard(&self.baseline_path(), read).ok()?)
    }

    /// A history that is missing, damaged or another machine's starts anew: nothing rests on it.
    pub fn history(&self, machine: &str) -> History {
        let file = self.root.read(&self.path(HISTORY), Watch::No).ok();
        let history = file.and_then(|file| serde_json::from_slice::<History>(&file.bytes).ok());
        let empty =
            || History { version: HISTORY_VERSION, machine: machine.into(), ..History::default() };
        history
            .filter(|h| h.version == HISTORY_VERSION && h.machine == machine)
            .unwrap_or_else(empty)
    }

    /// Writes what is unsaved. False, with nothing written, if the baseline is no longer as `read`.
    pub fn save(
        &self,
        state: &mut State,
        read: &mut Stamp,
        writer: Writer,
    ) -> anyhow::Result<bool> {
        let name = self.directory.to_string_lossy();
        let place = self.root.locate(&self.root.resolve(&name)?.path);
        let write = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&place)?;
            let directory =
                lock(&place, Duration::from_secs(if writer == Writer::Daemon { 1 } else { 10 }))?;
            if self.stamp() != *read {
                return Ok(false);
            }
            if state.unsaved.baseline {
                let old = place.join(format!("{BASELINE}.old"));
                let set_aside = (writer == Writer::Replacing).then_some(old.as_path());
                let file = replace(&place, BASELINE, &state.baseline, set_aside)?;
                // Now the new baseline is in force, whatever fails next.
                (state.unsaved.baseline, *read) = (false, self.stamp());
                directory.sync_all()?;
                if writer != Writer::Daemon {
                    replace(&place, HISTORY, &state.history, None).ok();
                    // The daemon's watcher passes over renames here, which are mostly its own.
                    return file.set_modified(SystemTime::now()).map(|()| true);
                }
            }
            replace(&place, HISTORY, &state.history, None)?;
            state.unsaved.history = false;
            Ok(true)
        };
        let outcome = stall::guard(&format!("a write to {name}"), write);
        outcome.map_err(|error| anyhow!("cannot write to {name}: {error}"))
    }
}

fn parse(bytes: &[u8]) -> Option<Baseline> {
    let baseline = serde_json::from_slice::<Baseline>(bytes).ok()?;
    let is_usable = (1..=VERSION).contains(&baseline.version) && baseline.key.len() == 64;
    is_usable.then_some(Baseline { version: VERSION, ..baseline })
}

/// The lock lasts as long as the file, and so never outlives a process.
fn lock(directory: &Path, timeout: Duration) -> io::Result<File> {
    let (file, start) = (File::open(directory)?, Instant::now());
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if start.elapsed() > timeout => {
                return Err(io::Error::other("another nodevet holds its lock"));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
        }
    }
}

/// The new file has a fixed name until it is whole, so that killed writers leave one at most.
fn replace(
    directory: &Path,
    name: &str,
    content: &impl Serialize,
    set_aside: Option<&Path>,
) -> io::Result<File> {
    let mut bytes = serde_json::to_vec_pretty(content)?;
    bytes.push(b'\n');
    if bytes.len() > LARGEST {
        return Err(io::Error::other("the state would pass 32 MiB; watch fewer files"));
    }
    let (new, target) = (directory.join(format!("{name}.new")), directory.join(name));
    let write = || {
        fs::remove_file(&new).ok();
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&new)?;
        // A daemon that is not root must be able to read what root has accepted.
        let owner = fs::metadata(directory)?.uid();
        if owner != file.metadata()?.uid() {
            fchown(&file, Some(owner), None).ok();
        }
        file.write_all(&bytes)?;
        // The history is not worth keeping a finding from the journal for.
        if name == BASELINE {
            file.sync_all()?;
        }
        set_aside.map_or(Ok(()), |old| fs::rename(&target, old))?;
        fs::rename(&new, &target).map(|()| file)
    };
    write().inspect_err(|_| drop(fs::remove_file(&new)))
}
