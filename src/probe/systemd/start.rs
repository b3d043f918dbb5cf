//! What the steps of working out one service's next start share.

use super::units::Units;
use crate::{
    model::{
        Gap,
        systemd::{Flaw, Flaws, Manager},
    },
    probe::{host, os},
    root::{File, ReadError, Root, Watch},
    syntax::{Origin, SyntaxError, yaml},
};

pub struct StartContext<'a> {
    pub root: &'a Root,
    pub units: Units<'a>,
    pub systemd: Manager<'a>,
    pub flaws: Flaws,
    /// Why the command line may lack words: a copy leaves out a file that gives some.
    pub flags_gap: Option<Gap>,
    /// Files that are read once, at the start, and do not show on the command line.
    pub inputs: Vec<String>,
}

impl<'a> StartContext<'a> {
    /// `blocked` names the check that reports this service's fatal flaws.
    pub fn new(root: &'a Root, blocked: Gap) -> Result<Self, Gap> {
        let os_release = os::release(root)?;
        let systemd = Manager {
            release: os::systemd_release(root, &os_release),
            os_release,
            hostname: host::current_name(root),
            read: Box::new(|path| Ok(root.read(path, Watch::No)?.text().trim().to_owned())),
        };
        let flaws = Flaws { list: Vec::new(), blocked };
        Ok(Self {
            root,
            units: Units::new(root)?,
            systemd,
            flaws,
            flags_gap: None,
            inputs: Vec::new(),
        })
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.exists(path) == Ok(true)
    }

    /// Notes a file that the start needs, if the node lacks it and not only we.
    pub fn lacks(&mut self, what: &'static str, error: ReadError, named_at: &Origin) -> Gap {
        if !error.is_fault() {
            return error.into();
        }
        self.flaws.fatal(Flaw::Needs { what, problem: error.to_string() }, named_at)
    }

    /// Reads a file that the start needs.
    pub fn need(
        &mut self,
        what: &'static str,
        path: &str,
        watch: impl Into<Watch>,
        named_at: &Origin,
    ) -> Result<File, Gap> {
        self.root.read(path, watch).map_err(|error| self.lacks(what, error, named_at))
    }

    /// Parses a file that has to be a YAML map, or empty.
    pub fn yaml(&mut self, reader: &'static str, file: &File) -> Result<yaml::Node, Gap> {
        let map = yaml::parse(&file.bytes).and_then(|node| match node.value {
            yaml::Value::Map(_) | yaml::Value::Null => Ok(node),
            _ => Err(SyntaxError::new(node.line, format!("it holds {}, not a map", node.kind()))),
        });
        map.map_err(|error| self.flaws.rejected(reader, &file.path, error))
    }
}
