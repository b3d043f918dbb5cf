//! A value, or the reason that there is none.

use std::fmt;

use serde::Serialize;

/// Why there is no value. `?` in a check turns it into that check's `skip` or `unknown`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Gap {
    /// It does not apply here.
    Skip(String),
    /// It applies, and could not be seen.
    Unknown(String),
    /// A fault stands in the way that the check `by` reports: `skip` if it does, else `unknown`.
    Blocked { by: &'static str, why: String },
}

impl Gap {
    pub fn skip(reason: impl Into<String>) -> Self {
        Self::Skip(reason.into())
    }

    pub fn unknown(reason: impl Into<String>) -> Self {
        Self::Unknown(reason.into())
    }

    pub fn blocked(by: &'static str, why: impl Into<String>) -> Self {
        Self::Blocked { by, why: why.into() }
    }

    /// For a file past one of nodevet's limits, which its owner may well accept.
    pub fn past_limit(path: &str, cause: impl fmt::Display) -> Self {
        Self::unknown(format!("cannot judge {path}: {cause}"))
    }

    /// For what a copy under `--root` cannot show.
    pub fn live_only() -> Self {
        Self::skip("only a live node can show this")
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Skip(reason) | Self::Unknown(reason) => f.write_str(reason),
            Self::Blocked { by, why } => write!(f, "{why}; see {by}"),
        }
    }
}

impl std::error::Error for Gap {}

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
