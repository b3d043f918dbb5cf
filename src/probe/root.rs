//! The node's files, live or in a copy. Every read of the node goes through here, so that it is
//! bounded, stays inside the root, and is remembered for the watcher and for drift.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    fs,
    io::{self, Read},
    os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use nix::{errno::Errno, fcntl::OFlag};

use super::{Cause, Format, ReadError, stall};
use crate::facts::Origin;

const PAGE: u64 = 4096;
const MIB: u64 = 1 << 20;
const MAX_ENTRIES: usize = 100_000;
/// The kernel's own limit.
const MAX_LINKS: usize = 40;
const NULL: &str = "/dev/null";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Live,
    /// A mounted disk or an image: whole, but for what lives in memory.
    Image,
    /// A sosreport, which holds only the files that its plugins chose.
    Report,
}

/// What the probes asked for, whether or not it was there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Seen {
    pub files: BTreeMap<String, Format>,
    /// Those whose new entries matter, with the ending of the names that do. It may be empty.
    pub directories: BTreeMap<String, &'static str>,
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

/// Paths given to a `Root` are absolute, as the node sees them. Clones share one `Seen`.
#[derive(Clone)]
pub struct Root {
    base: Arc<Path>,
    kind: Kind,
    seen: Arc<Mutex<Seen>>,
}

impl Root {
    pub fn live() -> Self {
        Self { base: Path::new("/").into(), kind: Kind::Live, seen: Arc::default() }
    }

    pub fn copy(directory: &Path) -> Self {
        let report = directory.join("sos_commands").is_dir();
        let kind = if report { Kind::Report } else { Kind::Image };
        Self { base: directory.into(), kind, seen: Arc::default() }
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    pub fn is_live(&self) -> bool {
        self.kind == Kind::Live
    }

    /// The same files, with nothing seen yet.
    pub fn fresh(&self) -> Self {
        Self { seen: Arc::default(), ..self.clone() }
    }

    pub fn seen(&self) -> Seen {
        self.with_seen(|seen| seen.clone())
    }

    fn with_seen<T>(&self, action: impl FnOnce(&mut Seen) -> T) -> T {
        action(&mut self.seen.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Remembers a path that matters without being read, such as a link that enables a unit.
    pub fn watch(&self, path: &str, format: Format) {
        if format != Format::Unwatched {
            self.with_seen(|seen| {
                let known = seen.files.entry(path.to_owned()).or_insert(format);
                *known = format.min(*known);
            });
        }
    }

    /// Reads a regular file. A link to `/dev/null` reads as empty.
    pub fn read(&self, path: &str, format: Format) -> Result<File, ReadError> {
        self.watch(path, format);
        self.access(path, true, |real| {
            let (file, meta) = open_regular(real)?;
            let limit = size_limit(format);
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
        })
    }

    /// Reads a file that the node can do without.
    pub fn read_optional(&self, path: &str, format: Format) -> Result<Option<File>, ReadError> {
        optional(self.read(path, format))
    }

    /// Works on a regular file that is too large to read whole.
    pub fn with_file<T>(
        &self,
        path: &str,
        action: impl FnOnce(fs::File, fs::Metadata) -> io::Result<T>,
    ) -> Result<T, ReadError> {
        self.access(path, true, |real| open_regular(real).and_then(|(f, meta)| action(f, meta)))
    }

    /// The sorted names in a directory that end in `suffix`; none if it is missing.
    pub fn list(
        &self,
        directory: &str,
        suffix: &'static str,
        format: Format,
    ) -> Result<Vec<String>, ReadError> {
        if format != Format::Unwatched {
            self.with_seen(|seen| {
                let known = seen.directories.entry(directory.to_owned()).or_insert(suffix);
                *known = if *known == suffix { suffix } else { "" };
            });
        }
        let names = self.access(directory, true, |real| {
            let mut names = Vec::new();
            for (count, entry) in fs::read_dir(real)?.enumerate() {
                if count == MAX_ENTRIES {
                    return Err(io::Error::other(format!("more than {MAX_ENTRIES} entries")));
                }
                let name = entry?.file_name().to_string_lossy().into_owned();
                if name.ends_with(suffix) {
                    names.push(name);
                }
            }
            names.sort_unstable();
            Ok(names)
        });
        Ok(optional(names)?.unwrap_or_default())
    }

    /// Follows links.
    pub fn metadata(&self, path: &str) -> Result<fs::Metadata, ReadError> {
        self.access(path, true, |real| fs::metadata(real))
    }

    /// Of a link itself.
    pub fn link_metadata(&self, path: &str) -> Result<fs::Metadata, ReadError> {
        self.access(path, false, |real| fs::symlink_metadata(real))
    }

    /// Whether anything stands at the path, a dangling link included.
    pub fn exists(&self, path: &str) -> Result<bool, ReadError> {
        Ok(optional(self.link_metadata(path))?.is_some())
    }

    /// The target of a link as it is written; `None` for anything else, or nothing.
    pub fn link_target(&self, path: &str) -> Result<Option<String>, ReadError> {
        let target = optional(self.access(path, false, read_link))?.flatten();
        Ok(target.map(|target| target.to_string_lossy().into_owned()))
    }

    /// Where a path leads, which need not exist, and the links on the way there.
    pub fn resolve(&self, path: &str) -> Result<Resolved, ReadError> {
        stall::guard(path, || self.walk(path, true)).map_err(|error| self.error(path, &error))
    }

    /// The place on this machine of a path that `resolve` gave, for watching and for the state.
    pub fn locate(&self, resolved: &str) -> PathBuf {
        self.base.join(resolved.trim_start_matches('/'))
    }

    fn access<T>(
        &self,
        path: &str,
        follow: bool,
        action: impl FnOnce(&Path) -> io::Result<T>,
    ) -> Result<T, ReadError> {
        let outcome = stall::guard(path, || {
            if self.is_live() {
                return action(&self.base.join(path));
            }
            match self.walk(path, follow)?.path.as_str() {
                NULL if follow => action(Path::new(NULL)),
                inside => action(&self.base.join(&inside[1..])),
            }
        });
        outcome.map_err(|error| self.error(path, &error))
    }

    /// Resolves links one by one, so that neither `/` nor `..` in a target leaves the root.
    fn walk(&self, path: &str, follow_last: bool) -> io::Result<Resolved> {
        let parts = |path: &str| path.rsplit('/').map(str::to_owned).collect::<Vec<_>>();
        let (mut done, mut pending, mut links) = (String::new(), parts(path), Vec::new());
        while let Some(part) = pending.pop() {
            match part.as_str() {
                "" | "." => continue,
                ".." => {
                    done.truncate(done.rfind('/').unwrap_or(0));
                    continue;
                }
                _ => {}
            }
            let next = format!("{done}/{part}");
            let target = match read_link(&self.base.join(&next[1..])) {
                Err(error) if is_absent(&error) => None,
                other => other?.filter(|_| follow_last || !pending.is_empty()),
            };
            let Some(target) = target else {
                done = next;
                continue;
            };
            if links.len() == MAX_LINKS {
                return Err(Errno::ELOOP.into());
            }
            links.push(next);
            if target.is_absolute() {
                done.clear();
            }
            pending.extend(parts(&target.to_string_lossy()));
        }
        Ok(Resolved { path: if done.is_empty() { "/".into() } else { done }, links })
    }

    fn error(&self, path: &str, error: &io::Error) -> ReadError {
        let cause = if is_absent(error) {
            if self.would_hold(path) { Cause::Absent } else { Cause::NotCopied }
        } else if let Some(Special(what)) = error.get_ref().and_then(|e| e.downcast_ref()) {
            Cause::NotAFile(what)
        } else if error.raw_os_error() == Some(Errno::ELOOP as i32) {
            Cause::NotAFile("a loop of links")
        } else if error.kind() == io::ErrorKind::PermissionDenied {
            Cause::Unseen("permission denied; run nodevet as root".into())
        } else {
            Cause::Unseen(error.to_string())
        };
        ReadError { path: path.to_owned(), cause }
    }

    /// Whether a path that is missing here is missing on the node.
    pub fn would_hold(&self, path: &str) -> bool {
        const IN_MEMORY: [&str; 6] = ["/run/", "/var/run/", "/proc/", "/sys/", "/dev/", "/tmp/"];
        match self.kind {
            Kind::Live => true,
            Kind::Report => false,
            Kind::Image => {
                let real = self.walk(path, true).map_or_else(|_| path.to_owned(), |real| real.path);
                !IN_MEMORY.iter().any(|prefix| real.starts_with(prefix))
            }
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Resolved {
    pub path: String,
    pub links: Vec<String>,
}

/// What stands in a regular file's place.
#[derive(Debug)]
struct Special(&'static str);

impl std::fmt::Display for Special {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Special {}

fn size_limit(format: Format) -> u64 {
    match format {
        Format::Hosts | Format::Unwatched => 32 * MIB,
        _ => 4 * MIB,
    }
}

/// Looks before it opens, since opening a device can act on it (a watchdog starts to count).
fn open_regular(path: &Path) -> io::Result<(fs::File, fs::Metadata)> {
    let meta = fs::metadata(path)?;
    let kind = meta.file_type();
    let null = kind.is_char_device() && meta.rdev() == nix::sys::stat::makedev(1, 3);
    if !kind.is_file() && !null {
        let what = match () {
            () if kind.is_dir() => "a directory",
            () if kind.is_fifo() => "a FIFO",
            () if kind.is_socket() => "a socket",
            () => "a device",
        };
        return Err(io::Error::other(Special(what)));
    }
    let flags = OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
    Ok((fs::File::options().read(true).custom_flags(flags.bits()).open(path)?, meta))
}

fn read_link(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::read_link(path) {
        Err(error) if error.raw_os_error() == Some(Errno::EINVAL as i32) => Ok(None),
        other => other.map(Some),
    }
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
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    fn cause(root: &Root, path: &str) -> Cause {
        root.read(path, Format::Opaque).err().unwrap().cause
    }

    #[test]
    fn links_stay_inside_a_copy() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("etc")).unwrap();
        fs::write(dir.path().join("etc/passwd"), "inside").unwrap();
        symlink("/etc/passwd", dir.path().join("absolute")).unwrap();
        symlink("../../../../../../etc", dir.path().join("up")).unwrap();
        symlink(NULL, dir.path().join("masked")).unwrap();
        let root = Root::copy(dir.path());
        for path in ["/absolute", "/up/passwd", "/../../etc/passwd", "/nowhere/../absolute"] {
            assert_eq!(root.read(path, Format::Opaque).unwrap().text(), "inside", "{path}");
        }
        assert_eq!(root.read("/masked", Format::Unit).unwrap().text(), "");
        assert_eq!(root.link_target("/absolute").unwrap().unwrap(), "/etc/passwd");
        assert_eq!(root.resolve("/up/passwd").unwrap().links, ["/up"]);
    }

    #[test]
    fn says_what_stands_in_a_files_place() {
        let dir = tempfile::tempdir().unwrap();
        nix::unistd::mkfifo(&dir.path().join("fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
        symlink("loop", dir.path().join("loop")).unwrap();
        fs::File::create(dir.path().join("huge")).unwrap().set_len(1 << 40).unwrap();
        let root = Root::copy(dir.path());
        assert_eq!(cause(&root, "/fifo"), Cause::NotAFile("a FIFO"));
        assert_eq!(cause(&root, "/"), Cause::NotAFile("a directory"));
        assert_eq!(cause(&root, "/loop"), Cause::NotAFile("a loop of links"));
        assert_eq!(cause(&Root::live(), "/dev/zero"), Cause::NotAFile("a device"));
        assert_eq!(cause(&root, "/huge"), Cause::Unseen("larger than 4 MiB".into()));
    }

    #[test]
    fn a_copy_does_not_prove_every_absence() {
        let dir = tempfile::tempdir().unwrap();
        symlink("run/resolv.conf", dir.path().join("link")).unwrap();
        let image = Root::copy(dir.path());
        assert_eq!(cause(&image, "/etc/hosts"), Cause::Absent);
        assert_eq!(cause(&image, "/link"), Cause::NotCopied);
        assert!(image.seen().files.contains_key("/etc/hosts"));
        fs::create_dir(dir.path().join("sos_commands")).unwrap();
        assert_eq!(cause(&Root::copy(dir.path()), "/etc/hosts"), Cause::NotCopied);
    }
}
