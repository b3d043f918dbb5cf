//! The vocabulary that facts and findings share.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why there is no value. `?` in a check turns it into that check's `skip` or `unknown`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Gap {
    /// It does not apply here.
    Skip(String),
    /// It applies, and could not be seen.
    Unknown(String),
}

impl Gap {
    pub fn skip(reason: impl Into<String>) -> Self {
        Self::Skip(reason.into())
    }

    pub fn unknown(reason: impl Into<String>) -> Self {
        Self::Unknown(reason.into())
    }

    /// For what a copy under `--root` cannot show.
    pub fn live_only() -> Self {
        Self::skip("only a live node can show this")
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Skip(reason) | Self::Unknown(reason)) = self;
        f.write_str(reason)
    }
}

/// A value, or the reason that it is missing.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Fact<T> {
    Known(T),
    Missing(Gap),
}

impl<T> Fact<T> {
    pub fn get(&self) -> Result<&T, Gap> {
        match self {
            Self::Known(value) => Ok(value),
            Self::Missing(gap) => Err(gap.clone()),
        }
    }

    /// The value, for a caller that can do without it. A check that cannot uses `get`.
    pub fn known(&self) -> Option<&T> {
        match self {
            Self::Known(value) => Some(value),
            Self::Missing(_) => None,
        }
    }

    /// Like `get`, for a caller to whom "does not apply" is an answer, and "not seen" is not.
    pub fn if_any(&self) -> Result<Option<&T>, Gap> {
        match self {
            Self::Missing(Gap::Skip(_)) => Ok(None),
            _ => self.get().map(Some),
        }
    }
}

/// A fact that no probe has looked for is unknown, so it can never read as a pass.
impl<T> Default for Fact<T> {
    fn default() -> Self {
        Gap::unknown("not looked at").into()
    }
}

impl<T> From<Gap> for Fact<T> {
    fn from(gap: Gap) -> Self {
        Self::Missing(gap)
    }
}

impl<T> From<Result<T, Gap>> for Fact<T> {
    fn from(result: Result<T, Gap>) -> Self {
        result.map_or_else(Self::Missing, Self::Known)
    }
}

/// The first event at which a fault bites.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum When {
    Now,
    Restart,
    Reboot,
    Upgrade,
}

impl When {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Now => "now",
            Self::Restart => "restart",
            Self::Reboot => "reboot",
            Self::Upgrade => "upgrade",
        }
    }
}

/// A place in a file, by the path that the node sees.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Origin {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl Origin {
    pub fn file(path: impl Into<String>) -> Self {
        Self { path: path.into(), line: None }
    }

    pub fn line(path: impl Into<String>, line: u32) -> Self {
        Self { path: path.into(), line: Some(line) }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.path),
            None => f.write_str(&self.path),
        }
    }
}

/// A value, and where it was set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Located<T> {
    pub value: T,
    pub origin: Origin,
}
