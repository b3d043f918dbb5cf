//! What the steps of one look at the kubelet share.

use std::collections::BTreeMap;

use crate::{
    facts::{Gap, Located, Origin, kubelet::Flaw},
    probe::{Cause, File, Format, ReadError, Root, host, os, units::Units},
    syntax::{SyntaxError, yaml},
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
    /// Where the unit puts that name into a word, with `%H`.
    pub hostname_used_at: Vec<Origin>,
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
        let os_release = os::release(root);
        let systemd = os::systemd_release(root, &os_release);
        Ok(Self {
            root,
            units: Units::new(root)?,
            os_release,
            systemd,
            hostname: host::current_name(root),
            hostname_used_at: Vec::new(),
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
