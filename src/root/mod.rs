//! The node's files, live or in a copy. Every read of the node goes through here, so that it is
//! bounded, stays inside the root, and is remembered for the watcher and for drift.

mod ledger;
mod live;
mod masks;
mod names;
mod namespaces;
mod read_error;
mod recall;
pub mod stall;
mod stamp;
mod unmounted;
mod walk;
mod watched;

use std::{
    borrow::Cow,
    ffi::OsString,
    fs,
    io::{self, Read},
    os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use ledger::Question;
pub use ledger::{Ledger, digest};
pub use live::Live;
pub use namespaces::Namespace;
use nix::{errno::Errno, fcntl::OFlag};
pub use read_error::{Cause, ReadError, Special};
pub use stamp::{Stamp, identity};
pub use walk::Resolved;
pub use watched::{Watch, Watched};

use crate::{
    model::Gap,
    platform,
    syntax::{Format, Origin, secret::scrub_text},
};

const PAGE: u64 = 4096;
const MIB: u64 = 1 << 20;
const MAX_ENTRIES: usize = 100_000;
const NULL: &str = "/dev/null";

/// How far a missing file proves that the node has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// The node's own tree, with what lives in memory.
    Complete,
    /// A mounted disk or an image.
    DiskOnly,
    /// A machine image, which lacks what a join writes too.
    Unjoined,
    /// A sosreport, which holds only the files that its plugins chose.
    Partial,
}

pub struct File {
    pub path: String,
    pub bytes: Vec<u8>,
    pub meta: fs::Metadata,
}

impl File {
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }

    pub fn origin(&self, line: u32) -> Origin {
        Origin::line(&self.path, line)
    }

    /// The permission bits.
    pub fn mode(&self) -> u32 {
        self.meta.mode() & 0o7777
    }
}

/// Paths given to a `Root` are absolute, as the node sees them. Clones share one `Watched`.
#[derive(Clone)]
pub struct Root {
    /// Where the files are.
    base: Arc<Path>,
    evidence: Evidence,
    /// `None` for a copy.
    live: Option<Live>,
    seen: Arc<Mutex<Watched>>,
    met_hang: Arc<AtomicBool>,
    ledger: Option<Arc<Mutex<Ledger>>>,
}

impl Root {
    fn new(base: &Path, evidence: Evidence, live: Option<Live>) -> Self {
        Self {
            base: base.into(),
            evidence,
            live,
            seen: Arc::default(),
            met_hang: Arc::default(),
            ledger: None,
        }
    }

    pub fn this_machine() -> Self {
        Self::running_at(Path::new("/"))
    }

    /// A running node whose namespaces this process shares, wherever its files are.
    pub fn running_at(base: &Path) -> Self {
        Self::new(base, Evidence::Complete, Some(Live::at(base)))
    }

    /// A running node, from a container that has the node's root at `base`.
    pub fn from_container(base: &Path) -> Self {
        let has_mounts = base.join("proc/1").exists();
        let evidence = if has_mounts { Evidence::Complete } else { Evidence::Partial };
        Self::new(base, evidence, Some(Live::from_container(base.into())))
    }

    /// The same node, with its hostname from another source than the kernel.
    pub fn told(&self, hostname: Option<String>) -> Self {
        Self { live: self.live.clone().map(|live| live.told(hostname)), ..self.clone() }
    }

    pub fn copy(directory: &Path) -> Self {
        let is_report = directory.join("sos_commands").is_dir();
        Self::new(directory, if is_report { Evidence::Partial } else { Evidence::DiskOnly }, None)
    }

    pub fn image(directory: &Path) -> Self {
        Self::new(directory, Evidence::Unjoined, None)
    }

    pub fn evidence(&self) -> Evidence {
        self.evidence
    }

    /// Whether whatever is missing here, a program or a key too, is missing on the node.
    pub fn is_complete(&self) -> bool {
        self.evidence == Evidence::Complete
    }

    /// Whether the node runs, so that its processes can be seen and its sockets opened.
    pub fn is_live(&self) -> bool {
        self.live.is_some()
    }

    /// Skips in a copy.
    pub fn live(&self) -> Result<&Live, Gap> {
        self.void_ledger();
        self.live.as_ref().ok_or_else(Gap::live_only)
    }

    /// Where to connect to one of the node's sockets.
    pub fn socket(&self, path: &str) -> Result<PathBuf, Gap> {
        let live = self.live()?;
        if !live.is_from_container() {
            return Ok(self.locate(path));
        }
        // Followed by the kernel, a link such as `/var/run` would lead into the container.
        let real = self.resolve(path)?.path;
        live.require_own(&real).map(|()| self.locate(&real))
    }

    /// The same files, with nothing seen yet.
    pub fn fresh(&self) -> Self {
        Self { seen: Arc::default(), ..self.clone() }
    }

    /// The same files, with a `met_hang` of its own.
    pub fn for_probe(&self) -> Self {
        Self { met_hang: Arc::default(), ..self.clone() }
    }

    /// Whether it was asked for a file that hangs.
    pub fn met_hang(&self) -> bool {
        self.met_hang.load(Ordering::Relaxed)
    }

    pub fn seen(&self) -> Watched {
        self.with_seen(|seen| seen.clone())
    }

    fn with_seen<T>(&self, action: impl FnOnce(&mut Watched) -> T) -> T {
        action(&mut self.seen.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Remembers a path that matters without being read, such as a link that enables a unit.
    pub fn watch(&self, path: &str, watch: impl Into<Watch>) {
        let watch = watch.into();
        if watch != Watch::No {
            self.with_seen(|seen| seen.file(path, watch));
        }
    }

    /// Reads a regular file. A link to `/dev/null` reads as empty.
    pub fn read(&self, path: &str, watch: impl Into<Watch>) -> Result<File, ReadError> {
        let watch = watch.into();
        self.read_up_to(path, watch, size_limit(watch))
    }

    /// For a file whose parser needs many times its size.
    pub fn read_small(&self, path: &str) -> Result<File, ReadError> {
        self.read_up_to(path, Watch::No, MIB)
    }

    fn read_up_to(&self, path: &str, watch: Watch, limit: u64) -> Result<File, ReadError> {
        self.watch(path, watch);
        tracing::debug!(path = ?scrub_text(path), "reading");
        let file = self.access(path, Question::Content, |real| {
            let (file, meta) = open_regular(real)?;
            let too_large = || io::Error::other(format!("larger than {} MiB", limit / MIB));
            if meta.len() > limit {
                return Err(too_large());
            }
            // Files in /proc give their size as 0.
            let mut bytes = Vec::with_capacity(meta.len().max(PAGE) as usize);
            if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
                return Err(too_large());
            }
            Ok(File { path: path.to_owned(), bytes, meta })
        })?;
        let holds_names = matches!(watch.format(), Some(Format::Hosts | Format::ResolvConf))
            || path.ends_with("resolv.conf");
        let file = if holds_names { names::scrubbed(file) } else { file };
        if self.evidence == Evidence::Partial { masks::settle(file) } else { Ok(file) }
    }

    /// Reads a file that the node can do without.
    pub fn read_optional(
        &self,
        path: &str,
        watch: impl Into<Watch>,
    ) -> Result<Option<File>, ReadError> {
        optional(self.read(path, watch))
    }

    /// Works on a regular file that is too large to read whole.
    pub fn with_file<T>(
        &self,
        path: &str,
        action: impl FnOnce(fs::File, fs::Metadata) -> io::Result<T>,
    ) -> Result<T, ReadError> {
        self.access(path, Question::Content, |real| {
            open_regular(real).and_then(|(f, meta)| action(f, meta))
        })
    }

    /// The first bytes of a disk or an image. A device in a copy would be one of this machine's,
    /// and is not opened.
    pub fn head(&self, path: &str, length: u64) -> Result<Vec<u8>, ReadError> {
        tracing::debug!(path = ?scrub_text(path), "reading");
        self.void_ledger();
        self.access(path, Question::Metadata, |real| {
            let file = match fs::metadata(real)?.file_type().is_block_device() && self.is_live() {
                true => open(real)?,
                false => open_regular(real)?.0,
            };
            let mut bytes = Vec::new();
            file.take(length).read_to_end(&mut bytes)?;
            Ok(bytes)
        })
    }

    /// The sorted names in a directory that end in `suffix`; none if it is missing.
    pub fn list(
        &self,
        directory: &str,
        suffix: &'static str,
        watch: impl Into<Watch>,
    ) -> Result<Vec<String>, ReadError> {
        let is_watched = watch.into() != Watch::No;
        if is_watched {
            self.with_seen(|seen| seen.directory(directory, suffix));
        }
        let names = self.access(directory, Question::Names, |real| {
            let mut names = Vec::new();
            for (count, entry) in fs::read_dir(real)?.enumerate() {
                if count == MAX_ENTRIES {
                    return Err(io::Error::other(format!("more than {MAX_ENTRIES} entries")));
                }
                let name = entry?.file_name();
                if name.as_encoded_bytes().ends_with(suffix.as_bytes()) {
                    names.push(text_of(name)?);
                }
            }
            names.sort_unstable();
            Ok(names)
        });
        let names = optional(names);
        if let (Err(error), true) = (&names, is_watched) {
            self.with_seen(|seen| seen.unlisted.insert(directory.into(), error.to_string()));
        }
        Ok(names?.unwrap_or_default())
    }

    /// Follows links.
    pub fn metadata(&self, path: &str) -> Result<fs::Metadata, ReadError> {
        self.access(path, Question::Metadata, |real| fs::metadata(real))
    }

    /// Of a link itself.
    pub fn link_metadata(&self, path: &str) -> Result<fs::Metadata, ReadError> {
        self.access(path, Question::LinkMetadata, |real| fs::symlink_metadata(real))
    }

    /// Whether anything stands at the path, a dangling link included.
    pub fn exists(&self, path: &str) -> Result<bool, ReadError> {
        Ok(optional(self.link_metadata(path))?.is_some())
    }

    /// The target of a link as it is written; `None` for anything else, or nothing.
    pub fn link_target(&self, path: &str) -> Result<Option<String>, ReadError> {
        Ok(optional(self.access(path, Question::LinkMetadata, read_link))?.flatten())
    }

    /// Where a path leads, which need not exist, and the links on the way there.
    pub fn resolve(&self, path: &str) -> Result<Resolved, ReadError> {
        self.note(path, Question::Way);
        stall::guard(path, || self.walk(path, true)).map_err(|error| self.error(path, &error))
    }

    /// The place on this machine of a path that `resolve` gave, for watching and for the state.
    pub fn locate(&self, resolved: &str) -> PathBuf {
        self.base.join(resolved.trim_start_matches('/'))
    }

    fn access<T>(
        &self,
        path: &str,
        question: Question,
        action: impl FnOnce(&Path) -> io::Result<T>,
    ) -> Result<T, ReadError> {
        self.note(path, question);
        self.reach(path, question, action).map_err(|error| self.error(path, &error))
    }

    fn reach<T>(
        &self,
        path: &str,
        question: Question,
        action: impl FnOnce(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let follow = question != Question::LinkMetadata;
        stall::guard(path, || {
            // Only under `/` does the kernel follow links as the node would.
            if &*self.base == Path::new("/") {
                return action(&self.base.join(path));
            }
            // This link leads to the very file that the process runs, whatever its text says.
            let is_program = self.is_live() && path.starts_with("/proc/") && path.ends_with("/exe");
            let inside = self.walk(path, follow && !is_program)?.path;
            if let Some(live) = &self.live {
                live.require_own(&inside).map_err(|gap| io::Error::other(gap.to_string()))?;
            }
            match inside.as_str() {
                NULL if follow => action(Path::new(NULL)),
                inside => action(&self.base.join(&inside[1..])),
            }
        })
    }

    fn error(&self, path: &str, error: &io::Error) -> ReadError {
        if error.kind() == io::ErrorKind::TimedOut {
            self.met_hang.store(true, Ordering::Relaxed);
        }
        let cause = if is_absent(error) {
            if self.would_hold(path) { Cause::Absent } else { Cause::NotCopied }
        } else if let Some(what) = error.get_ref().and_then(|e| e.downcast_ref()) {
            Cause::NotAFile(*what)
        } else if error.raw_os_error() == Some(Errno::ELOOP as i32) {
            Cause::NotAFile(Special::LinkLoop)
        } else if error.kind() == io::ErrorKind::PermissionDenied {
            Cause::Unseen("permission denied; run nodevet as root".into())
        } else {
            Cause::Unseen(error.to_string())
        };
        if matches!(cause, Cause::Unseen(_)) {
            self.void_ledger();
        }
        ReadError { path: path.to_owned(), cause }
    }

    /// Whether a path that is missing here is missing on the node.
    pub fn would_hold(&self, path: &str) -> bool {
        const IN_MEMORY: [&str; 6] = ["/run/", "/var/run/", "/proc/", "/sys/", "/dev/", "/tmp/"];
        match self.evidence {
            Evidence::Complete => true,
            Evidence::Partial => false,
            Evidence::Unjoined
                if platform::WRITTEN_AT_JOIN.iter().any(|it| path.starts_with(it)) =>
            {
                false
            }
            Evidence::DiskOnly | Evidence::Unjoined => {
                let real = self.walk(path, true).map_or_else(|_| path.to_owned(), |real| real.path);
                !IN_MEMORY.iter().any(|prefix| real.starts_with(prefix))
            }
        }
    }
}

fn size_limit(watch: Watch) -> u64 {
    match watch {
        Watch::Drift(Format::Hosts) | Watch::No => 32 * MIB,
        _ => 4 * MIB,
    }
}

/// Looks before it opens, since opening a device can act on it (a watchdog starts to count).
fn open_regular(path: &Path) -> io::Result<(fs::File, fs::Metadata)> {
    let meta = fs::metadata(path)?;
    let kind = meta.file_type();
    let null = kind.is_char_device() && meta.rdev() == nix::sys::stat::makedev(1, 3);
    if !kind.is_file() && !null {
        return Err(io::Error::other(Special::of(kind)));
    }
    Ok((open(path)?, meta))
}

fn open(path: &Path) -> io::Result<fs::File> {
    let flags = OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
    fs::File::options().read(true).custom_flags(flags.bits()).open(path)
}

fn read_link(path: &Path) -> io::Result<Option<String>> {
    match fs::read_link(path) {
        Err(error) if error.raw_os_error() == Some(Errno::EINVAL as i32) => Ok(None),
        other => text_of(other?.into()).map(Some),
    }
}

/// A name that was made lossily would lead to no file, and so pass for one that is not there.
fn text_of(name: OsString) -> io::Result<String> {
    name.into_string().map_err(|name| io::Error::other(format!("the name {name:?} is not UTF-8")))
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn optional<T>(result: Result<T, ReadError>) -> Result<Option<T>, ReadError> {
    match result {
        Err(error) if error.is_missing() => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests;
