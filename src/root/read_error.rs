//! Why a file could not be read, and what that says about the node.

use std::{fs::FileType, os::unix::fs::FileTypeExt};

use crate::model::Gap;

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
    /// Something stands there that the file's owner cannot read either.
    NotAFile(Special),
    /// We could not look: permission, size, a read that hangs, an I/O error.
    Unseen(String),
}

/// What stands in a regular file's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    Directory,
    Fifo,
    Socket,
    Device,
    LinkLoop,
}

impl Special {
    pub(super) fn of(kind: FileType) -> Self {
        if kind.is_dir() {
            Self::Directory
        } else if kind.is_fifo() {
            Self::Fifo
        } else if kind.is_socket() {
            Self::Socket
        } else {
            Self::Device
        }
    }

    /// The baseline stores these.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Directory => "a directory",
            Self::Fifo => "a FIFO",
            Self::Socket => "a socket",
            Self::Device => "a device",
            Self::LinkLoop => "a loop of links",
        }
    }
}

impl std::fmt::Display for Special {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.as_str())
    }
}

impl std::error::Error for Special {}

impl ReadError {
    /// Whether the file's owner cannot read it either.
    pub fn is_fault(&self) -> bool {
        matches!(self.cause, Cause::Absent | Cause::NotAFile(_))
    }

    /// Whether its owner may get text from it that nodevet did not see.
    pub fn hides_text(&self) -> bool {
        matches!(self.cause, Cause::Unseen(_) | Cause::NotAFile(Special::Fifo | Special::Device))
    }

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

impl std::error::Error for ReadError {}

impl From<ReadError> for Gap {
    fn from(error: ReadError) -> Self {
        match error.cause {
            Cause::NotCopied => Self::Skip(error.to_string()),
            _ => Self::Unknown(error.to_string()),
        }
    }
}
