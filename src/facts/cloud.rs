//! The cloud.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Cloud {}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Instance {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Azure,
    OpenStack,
    Aws,
    Gce,
}

impl Provider {
    /// As `--cloud-provider` spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Azure => "azure",
            Self::OpenStack => "openstack",
            Self::Aws => "aws",
            Self::Gce => "gce",
        }
    }
}
