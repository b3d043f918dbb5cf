//! What is wrong on the way from a unit to its program's command line.

use serde::Serialize;

use crate::{
    model::Gap,
    syntax::{Located, Origin, SyntaxError},
};

const MAX_WARNINGS: usize = 100;
/// Warnings leave room for what is fatal.
const MAX_FLAWS: usize = MAX_WARNINGS + 10;

/// No text in it comes from a value in the node's files, but for paths and names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    Masked,
    NoExecStart,
    SecondExecStart,
    /// The start needs a file, such as its "config file", that it cannot have.
    Needs {
        what: &'static str,
        problem: String,
    },
    /// The file's reader refuses it, and so the start fails.
    Rejected {
        reader: &'static str,
        cause: String,
    },
    /// systemd passes over a part, such as "this line", and goes on.
    Ignored {
        what: &'static str,
        cause: String,
    },
    Exported {
        name: String,
    },
    ByteOrderMark,
    UnclosedQuote {
        name: String,
    },
    Overridden {
        name: String,
        by: Origin,
    },
    /// Nothing reads the variable, and the command line has one of nearly that name.
    Misspelt {
        name: String,
        meant: String,
    },
    /// A drop-in under `/run`.
    Volatile,
}

impl Flaw {
    /// Whether it keeps the service from starting.
    pub fn is_fatal(&self) -> bool {
        use Flaw::*;
        matches!(self, Masked | NoExecStart | SecondExecStart | Needs { .. } | Rejected { .. })
    }
}

/// The flaws of one service's next start.
pub struct Flaws {
    pub list: Vec<Located<Flaw>>,
    /// For what cannot be worked out because of a fatal flaw.
    pub blocked: Gap,
}

impl Flaws {
    pub fn note(&mut self, flaw: Flaw, origin: &Origin) {
        let limit = if flaw.is_fatal() { MAX_FLAWS } else { MAX_WARNINGS };
        if self.list.len() < limit {
            self.list.push(Located { value: flaw, origin: origin.clone() });
        }
    }

    pub fn ignored(&mut self, what: &'static str, cause: impl Into<String>, origin: &Origin) {
        self.note(Flaw::Ignored { what, cause: cause.into() }, origin);
    }

    pub fn fatal(&mut self, flaw: Flaw, origin: &Origin) -> Gap {
        self.note(flaw, origin);
        self.blocked.clone()
    }

    pub fn rejected(&mut self, reader: &'static str, path: &str, error: SyntaxError) -> Gap {
        if error.over_limit {
            return Gap::past_limit(path, error.cause);
        }
        self.fatal(Flaw::Rejected { reader, cause: error.cause }, &Origin::line(path, error.line))
    }

    pub fn any_fatal(&self) -> bool {
        self.list.iter().any(|flaw| flaw.value.is_fatal())
    }
}
