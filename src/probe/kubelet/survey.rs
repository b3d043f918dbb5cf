//! What the steps of one look at the kubelet share.

use std::collections::BTreeMap;

use crate::{
    facts::{Gap, Located, Origin, kubelet::Flaw},
    probe::{Cause, File, Format, ReadError, Root, units::Units},
    syntax::{SyntaxError, hostname, shell, unit::LATEST, yaml},
};

const MAX_WARNINGS: usize = 100;

pub struct Survey<'a> {
    pub root: &'a Root,
    pub units: Units<'a>,
    pub os_release: BTreeMap<String, String>,
    /// The release of systemd.
    pub systemd: u32,
    /// The name that the kernel gives, or would give, a kubelet that starts now.
    pub hostname: Result<String, Gap>,
    pub flaws: Vec<Located<Flaw>>,
    pub flags_gap: Option<Gap>,
    /// Files that are read once, at the start, and do not show on the command line.
    pub inputs: Vec<String>,
}

/// For what cannot be worked out because of a fatal flaw.
pub fn broken() -> Gap {
    Gap::skip("the kubelet cannot start; see kubelet.args")
}

pub fn past_limit(path: &str, cause: impl std::fmt::Display) -> Gap {
    Gap::unknown(format!("cannot judge {path}: {cause}"))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A path that may be relative to the directory of a file.
pub fn beside(file: &str, path: &str) -> String {
    let directory = file.strip_suffix(file_name(file)).filter(|_| !path.starts_with('/'));
    format!("{}{path}", directory.unwrap_or_default())
}

impl<'a> Survey<'a> {
    pub fn new(root: &'a Root) -> Result<Self, Gap> {
        let file = root.read("/etc/os-release", Format::Unwatched);
        let text = file.as_ref().map(File::text).unwrap_or_default();
        let entries = shell::parse(&text).into_iter();
        let os_release = entries.filter_map(|e| Some((e.key.to_owned(), e.value?))).collect();
        let systemd = systemd_release(root, &os_release);
        Ok(Self {
            root,
            units: Units::new(root)?,
            os_release,
            systemd,
            hostname: read_hostname(root, systemd),
            flaws: Vec::new(),
            flags_gap: None,
            inputs: Vec::new(),
        })
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.exists(path) == Ok(true)
    }

    pub fn note(&mut self, flaw: Flaw, origin: &Origin) {
        if self.flaws.len() < MAX_WARNINGS + if flaw.is_fatal() { 10 } else { 0 } {
            self.flaws.push(Located { value: flaw, origin: origin.clone() });
        }
    }

    pub fn ignored(&mut self, what: &'static str, cause: impl Into<String>, origin: &Origin) {
        self.note(Flaw::Ignored { what, cause: cause.into() }, origin);
    }

    pub fn fatal(&mut self, flaw: Flaw, origin: &Origin) -> Gap {
        self.note(flaw, origin);
        broken()
    }

    /// Notes a file that the start needs, if the node lacks it and not only we.
    pub fn lacks(&mut self, what: &'static str, error: ReadError, named_at: &Origin) -> Gap {
        match error.cause {
            Cause::Absent | Cause::NotAFile(_) => {
                self.fatal(Flaw::Needs { what, problem: error.to_string() }, named_at)
            }
            _ => error.into(),
        }
    }

    /// Reads a file that the start needs.
    pub fn need(
        &mut self,
        what: &'static str,
        path: &str,
        format: Format,
        named_at: &Origin,
    ) -> Result<File, Gap> {
        self.root.read(path, format).map_err(|error| self.lacks(what, error, named_at))
    }

    pub fn rejected(&mut self, reader: &'static str, path: &str, error: SyntaxError) -> Gap {
        if error.over_limit {
            return past_limit(path, error.cause);
        }
        self.fatal(Flaw::Rejected { reader, cause: error.cause }, &Origin::line(path, error.line))
    }

    /// Parses a file that has to be a YAML map, or empty.
    pub fn yaml(&mut self, reader: &'static str, file: &File) -> Result<yaml::Node, Gap> {
        let map = yaml::parse(&file.bytes).and_then(|node| match node.value {
            yaml::Value::Map(_) | yaml::Value::Null => Ok(node),
            _ => Err(SyntaxError::new(node.line, format!("it holds {}, not a map", node.kind()))),
        });
        map.map_err(|error| self.rejected(reader, &file.path, error))
    }
}

fn read_hostname(root: &Root, systemd: u32) -> Result<String, Gap> {
    match root.read("/proc/sys/kernel/hostname", Format::Unwatched) {
        Ok(file) => Ok(file.text().trim().to_owned()),
        Err(_) if root.is_live() => nix::unistd::gethostname()
            .map(|name| name.to_string_lossy().into_owned())
            .map_err(|error| Gap::unknown(format!("cannot read the hostname: {error}"))),
        Err(_) => {
            let file = root.read_optional("/etc/hostname", Format::Hostname)?;
            let name = file.and_then(|file| Some(hostname::parse(&file.text(), systemd)?.name));
            name.ok_or_else(|| Gap::skip("this copy of the node does not give its hostname"))
        }
    }
}

/// From the distribution where that settles it, else from the name of systemd's own library.
fn systemd_release(root: &Root, os_release: &BTreeMap<String, String>) -> u32 {
    let field = |key: &str| os_release.get(key).map_or("", String::as_str);
    let major = |key| field(key).split('.').next().unwrap_or_default();
    let red_hat = field("ID") == "rhel" || field("ID_LIKE").contains("rhel");
    match (field("ID"), major("VERSION_ID")) {
        ("amzn", "2") => return 219,
        (_, "7") if red_hat => return 219,
        (_, version) if red_hat && [version, major("RHEL_VERSION")].contains(&"8") => return 239,
        ("ubuntu", "16") => return 229,
        ("ubuntu", "18") => return 237,
        ("ubuntu", "20") => return 245,
        _ => {}
    }
    let multiarch = format!("/usr/lib/{}-linux-gnu/systemd", std::env::consts::ARCH);
    let release = |name: String| {
        name.strip_prefix("libsystemd-shared-")?.split(['.', '-']).next()?.parse().ok()
    };
    let directories = [&multiarch, "/usr/lib64/systemd", "/usr/lib/systemd"].into_iter();
    let mut libraries =
        directories.flat_map(|d| root.list(d, ".so", Format::Unwatched).unwrap_or_default());
    libraries.find_map(release).unwrap_or(LATEST)
}
