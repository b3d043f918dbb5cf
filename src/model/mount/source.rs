//! How a table names a device.

use super::name::unescape;
use crate::{model::runtime::shown, syntax::superblock::Superblock};

const TAGS: [&str; 5] = ["UUID", "LABEL", "PARTUUID", "PARTLABEL", "ID"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// `UUID=…`, or udev's link for it.
    Tag {
        tag: &'static str,
        value: String,
    },
    /// Any other path under `/dev`.
    Node(String),
    File(String),
    /// A server's share, a pool's dataset, or a word that means nothing.
    Other,
}

impl Source {
    pub fn parse(text: &str) -> Self {
        for tag in TAGS {
            if let Some(value) = text.strip_prefix(tag).and_then(|rest| rest.strip_prefix('=')) {
                let unquoted = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
                let value = unquoted('"').or_else(|| unquoted('\'')).unwrap_or(value).to_owned();
                return Self::Tag { tag, value };
            }
            // The links by ID have escapes of their own.
            if let Some(name) = text.strip_prefix(&directory(tag)).filter(|_| tag != "ID") {
                return Self::Tag { tag, value: unescape(name) };
            }
        }
        match text {
            _ if text.starts_with("/dev/") && !text.starts_with("/dev/shm/") => {
                Self::Node(text.into())
            }
            _ if text.starts_with('/') && !text.starts_with("//") => Self::File(text.into()),
            _ => Self::Other,
        }
    }

    /// The path that systemd waits for, if it is a device.
    pub fn device(&self) -> Option<String> {
        let encode = |c: char| match c {
            _ if !c.is_ascii() || c.is_ascii_alphanumeric() || "#+-.:=@_".contains(c) => c.into(),
            _ => format!("\\x{:02x}", u32::from(c)),
        };
        match self {
            Self::Tag { tag, value } => {
                Some(directory(tag) + &value.chars().map(encode).collect::<String>())
            }
            Self::Node(path) => Some(path.clone()),
            Self::File(_) | Self::Other => None,
        }
    }

    /// Whether it names this file system; `None` where a superblock does not tell.
    pub fn names(&self, superblock: &Superblock) -> Option<bool> {
        match self {
            Self::Tag { tag: "UUID", value } => Some(*value == superblock.uuid),
            Self::Tag { tag: "LABEL", value } => Some(*value == superblock.label),
            _ => None,
        }
    }

    /// Whether it goes by what is written in a file system, which can change under udev's links.
    pub fn is_of_file_system(&self) -> bool {
        matches!(self, Self::Tag { tag: "UUID" | "LABEL", .. })
    }

    pub fn shown(&self) -> String {
        match self {
            Self::Tag { tag, value } => format!("{tag}={}", shown(value)),
            Self::Node(path) | Self::File(path) => shown(path),
            Self::Other => "its source".into(),
        }
    }
}

fn directory(tag: &str) -> String {
    format!("/dev/disk/by-{}/", tag.to_lowercase())
}
