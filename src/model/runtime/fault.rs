//! What stops a runtime or its pods, and what the node must have so that nothing does.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Serialize, de::IgnoredAny};

use crate::{
    model::Gap,
    syntax::{Origin, SyntaxError, secret, toml, yaml},
};

pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// What a fault costs, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// The runtime does not start.
    Exits,
    /// Its unit is active, and the kubelet gets no answer.
    NoCri,
    /// It answers, and no pod starts or none has a network.
    NoPods,
    /// The same, once a boot has taken away what the kernel still holds.
    NoPodsAfterBoot,
    /// It passes over settings that someone wrote.
    Ignored,
    /// It has no settings at all, which matters only if the defaults do not suit.
    Defaults,
    /// It works, unless something that cannot be seen from here is amiss.
    Risk,
}

impl Effect {
    pub fn is_fatal(self) -> bool {
        self <= Self::NoPodsAfterBoot
    }
}

/// Its texts quote no value from a file but through [`shown`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Fault {
    pub code: &'static str,
    pub effect: Effect,
    pub origin: Origin,
    pub problem: String,
    pub fix: String,
}

impl Fault {
    pub fn new(code: &'static str, effect: Effect, origin: &Origin) -> Self {
        Self { code, effect, origin: origin.clone(), problem: String::new(), fix: String::new() }
    }

    pub fn says(self, problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { problem: problem.into(), fix: fix.into(), ..self }
    }

    /// For a file that its reader refuses, or a gap if it is only past a limit of ours.
    pub fn unparsed(
        effect: Effect,
        path: &str,
        bytes: &[u8],
        error: &SyntaxError,
    ) -> Result<Self, Gap> {
        if error.over_limit {
            return Err(Gap::past_limit(path, &error.cause));
        }
        let restore = "Restore it from a backup or from a node like this one.";
        let (problem, fix) = if let Some(blank) = blankness(bytes) {
            (format!("{path} {blank}"), restore)
        } else if bytes.contains(&0) {
            (format!("{path} holds zero bytes, as after a power cut or in UTF-16"), restore)
        } else if bytes.starts_with(BOM) && error.line == 1 {
            (format!("{path} starts with a byte order mark"), "Save it as UTF-8 without a BOM.")
        } else if !bytes.ends_with(b"\n")
            && error.line as usize >= bytes.split(|b| *b == b'\n').count()
        {
            let fix = "Restore it if it is cut off; otherwise correct its last line.";
            (format!("{path} does not parse, and may be cut off: {}", error.cause), fix)
        } else {
            (format!("{path} does not parse: {}", error.cause), "Correct the file at this line.")
        };
        Ok(Self::new("syntax", effect, &Origin::line(path, error.line.max(1))).says(problem, fix))
    }

    /// Makes it the fault of a node that lacks something. Its problem is that thing's name so far.
    pub fn unless(self, thing: Thing) -> Need {
        Need { thing, fault: self }
    }
}

/// What to say of a file with nothing in it.
pub fn blankness(bytes: &[u8]) -> Option<&'static str> {
    if bytes.trim_ascii().is_empty() {
        return Some("is empty");
    }
    let is_zeroed = bytes.iter().all(|byte| *byte == 0 || byte.is_ascii_whitespace());
    is_zeroed.then_some("is empty but for zero bytes, as after a power cut")
}

/// A tree, the fault of a file that its reader refuses, or a gap.
type Parsed = Result<Result<yaml::Node, Fault>, Gap>;

pub fn parse_toml(effect: Effect, path: &str, bytes: &[u8]) -> Parsed {
    match toml::parse(bytes) {
        Ok(tree) => Ok(Ok(tree)),
        Err(error) => Fault::unparsed(effect, path, bytes, &error).map(Err),
    }
}

/// An object, as Go's `encoding/json` reads it, which takes less than YAML does.
pub fn parse_json(effect: Effect, path: &str, bytes: &[u8]) -> Parsed {
    let error = match serde_json::from_slice::<IgnoredAny>(bytes) {
        Ok(_) => match yaml::parse(bytes.trim_ascii_end()) {
            Ok(tree) if matches!(tree.value, yaml::Value::Map(_)) => return Ok(Ok(tree)),
            Ok(tree) => SyntaxError::new(1, format!("it holds {}, not an object", tree.kind())),
            Err(error) => SyntaxError::limit(error.line, error.cause),
        },
        Err(error) => {
            let text = error.to_string();
            let cause = text.split(" at line ").next().unwrap_or_default();
            let cause = if error.is_eof() { "it ends too early" } else { cause };
            SyntaxError::new(error.line() as u32, cause)
        }
    };
    Fault::unparsed(effect, path, bytes, &error).map(Err)
}

/// A name, path or address from a file, fit for a message.
pub fn shown(value: &str) -> String {
    secret::scrub(value).chars().take(200).collect()
}

/// Something that the node must have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Thing {
    /// A path, or a name in the service's `PATH`.
    Program(String),
    /// One of these names in the service's `PATH`.
    AnyProgram(&'static [&'static str]),
    /// The first of these places that has it counts.
    ProgramIn {
        name: String,
        directories: Vec<String>,
    },
    /// A CNI plugin that knows version 1.1.0 of the specification.
    RecentPlugin {
        name: String,
        directories: Vec<String>,
    },
    File(String),
    JsonFile(String),
    /// Anything at this path. Only a live node can lack it.
    Path(String),
    NoPath(String),
    MountPoint(String),
    /// A directory that is there, or can be made.
    Directory(String),
    /// A directory on a file system of this type.
    DirectoryOn {
        path: String,
        filesystem: &'static str,
    },
    Socket(String),
    /// A TCP address that the runtime can listen on.
    Listener {
        host: String,
        port: u16,
    },
    /// A bbolt database, if there is one.
    Database(String),
    /// A directory whose programs are all named as NRI plugins.
    NriPlugins(String),
    /// A cgroup that is there, or that can be made.
    Cgroup {
        path: String,
        is_made: bool,
    },
    Unit(String),
    Group(String),
    KernelModule(String),
    Interface(String),
    /// A bridge that can take this address, for pods of this subnet.
    Bridge {
        name: String,
        gateway: IpAddr,
        subnet: IpNet,
        replaces: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Need {
    pub thing: Thing,
    pub fault: Fault,
}
