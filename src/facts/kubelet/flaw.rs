//! What is wrong on the way from the unit to the kubelet's command line.

use serde::Serialize;

use crate::facts::Origin;

/// No text in it comes from a value in the node's files, but for paths and names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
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
    /// Whether it keeps the kubelet from starting.
    pub fn is_fatal(&self) -> bool {
        use Flaw::*;
        matches!(self, Masked | NoExecStart | SecondExecStart | Needs { .. } | Rejected { .. })
    }
}
