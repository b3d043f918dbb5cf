//! A Kubernetes or OpenShift version.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: Option<u32>,
}

impl Version {
    /// The Kubernetes version in a release of OpenShift. Any other version is its own.
    pub fn kubernetes(self) -> Self {
        let minor = match (self.major, self.minor) {
            (3, minor) => minor,
            (4, minor @ 1..=2) => minor + 12,
            (4, minor @ 3..100) => minor + 13,
            _ => return self,
        };
        Self { major: 1, minor, patch: None }
    }
}

impl FromStr for Version {
    type Err = anyhow::Error;

    /// Takes `1.34`, `v1.34.3`, and a vendor's `v1.31.7+k3s1`.
    fn from_str(text: &str) -> anyhow::Result<Self> {
        let release = text.trim().trim_start_matches('v').split(['+', '-']).next().unwrap_or("");
        let numbers: Result<Vec<u32>, _> = release.split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[major, minor]) => Ok(Self { major, minor, patch: None }),
            Ok(&[major, minor, patch]) => Ok(Self { major, minor, patch: Some(patch) }),
            _ => anyhow::bail!("expected a version such as 1.34 or 1.34.3"),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        self.patch.map_or(Ok(()), |patch| write!(f, ".{patch}"))
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_spellings() {
        for (text, shown) in [("1.34", "1.34"), ("v1.31.7+k3s1", "1.31.7"), ("1.9.1-eks", "1.9.1")]
        {
            assert_eq!(text.parse::<Version>().unwrap().to_string(), shown);
        }
        for text in ["", "1", "1.x", "latest", "1.2.3.4"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }
}
