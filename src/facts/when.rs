//! The events that nodevet looks ahead to.

use serde::{Deserialize, Serialize};

/// The first event at which a fault bites.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum When {
    Now,
    Restart,
    Reboot,
    Upgrade,
}

impl When {
    /// All but the upgrade.
    pub const TODAY: &[Self] = &[Self::Now, Self::Restart, Self::Reboot];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Now => "now",
            Self::Restart => "restart",
            Self::Reboot => "reboot",
            Self::Upgrade => "upgrade",
        }
    }
}
