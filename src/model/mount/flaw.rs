//! Why a mount fails, or an encrypted volume stays shut.

use serde::Serialize;

use crate::syntax::Origin;

/// Its texts are fit for a message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    Malformed,
    /// With the name that the unit must have.
    Misnamed(String),
    NoWhat,
    /// A source that is neither a tag nor a path, for a file system that needs a disk.
    NoSource,
    NoDevice(String),
    /// udev's link is left from before the file system got another label or UUID.
    Renamed {
        source: String,
        device: String,
    },
    /// It lies on a loop device, or in a volume that crypttab lacks.
    SetUpByHand {
        source: String,
        device: String,
    },
    NoFile(String),
    /// A file that is there now, on this mount, which will not hold it then.
    FileGone {
        path: String,
        point: String,
    },
    Unformatted {
        device: String,
        is_partitioned: bool,
    },
    WrongType {
        device: String,
        written: String,
        found: Option<String>,
    },
    UnknownType(String),
    /// The kernel alone cannot mount this type.
    NoHelper(String),
    BlockedModule {
        module: String,
        at: Origin,
    },
    /// `fs_type` does not know this option, or takes no such value.
    BadOption {
        option: String,
        fs_type: String,
        is_known: bool,
    },
    /// `prjquota`, on an ext4 that was made without that feature.
    NoProjectQuota,
    /// `data=` differs from the mode in which the root is first mounted.
    DataMode(String),
    PointIsFile,
    PointIsDirectory,
    /// No line and no unit defines this mount, which is required by name.
    Undefined,
    NoRootLine,
    RemountMasked,
    /// With the key file, if one is named and missing.
    AsksPassphrase(Option<String>),
    NoCryptsetup,
    InVolume {
        name: String,
        flaw: Box<Flaw>,
    },
}

impl Flaw {
    /// Whether a program that runs early in the boot could put it right.
    pub fn can_be_prepared(&self) -> bool {
        use Flaw::*;
        match self {
            InVolume { flaw, .. } => flaw.can_be_prepared(),
            AsksPassphrase(key) => key.is_some(),
            NoDevice(_) | SetUpByHand { .. } | NoFile(_) | FileGone { .. } => true,
            Unformatted { .. } | WrongType { .. } => true,
            _ => false,
        }
    }
}

/// A field that should be one plain word, and may be anything where the fields have slipped.
pub fn word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.,".contains(c);
    let length = text.find(|c| !is_plain(c)).unwrap_or(text.len()).min(40);
    format!("{}{}", &text[..length], if length < text.len() { "…" } else { "" })
}
