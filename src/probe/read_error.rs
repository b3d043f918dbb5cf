//! Why a file could not be read, and what that says about the node.

use crate::facts::Gap;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    pub path: String,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The node has no such file.
    Absent,
    /// The copy lacks it, which says nothing about the node.
    NotCopied,
    /// Something stands there that the file's owner cannot read either: "a directory".
    NotAFile(&'static str),
    /// We could not look: permission, size, a read that hangs, an I/O error.
    Unseen(String),
}

impl ReadError {
    pub fn is_missing(&self) -> bool {
        matches!(self.cause, Cause::Absent | Cause::NotCopied)
    }
}

impl std::fmt::Display for ReadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let path = &self.path;
        match &self.cause {
            Cause::Absent => write!(f, "{path} does not exist"),
            Cause::NotCopied => write!(f, "this copy of the node leaves out {path}"),
            Cause::NotAFile(what) => write!(f, "{path} is {what}, not a file"),
            Cause::Unseen(why) => write!(f, "cannot read {path}: {why}"),
        }
    }
}

impl From<ReadError> for Gap {
    fn from(error: ReadError) -> Self {
        match error.cause {
            Cause::NotCopied => Self::Skip(error.to_string()),
            _ => Self::Unknown(error.to_string()),
        }
    }
}
