//! The cloud provider's config file, and what the cloud says of this instance.

use std::{collections::BTreeMap, net::IpAddr};

use serde::Serialize;

use crate::{model::Fact, syntax::SyntaxError};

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

    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Azure, Self::OpenStack, Self::Aws, Self::Gce];
        all.into_iter().find(|provider| provider.as_str() == name)
    }
}

/// Who speaks to the cloud for this node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    None,
    /// The kubelet itself.
    InTree,
    /// A cloud controller and storage drivers, in pods.
    External,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cloud {
    pub mode: Mode,
    /// By the kubelet's flag, else by DMI, else by the config file.
    pub provider: Option<Provider>,
    pub dmi: Option<Provider>,
    /// There may be one that nothing uses.
    pub config: Option<ConfigFile>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ConfigFile {
    pub path: String,
    /// Whose format it is read in.
    pub provider: Provider,
    /// Its permission bits, if they and its directories' let other users read it.
    pub exposed: Fact<Option<u32>>,
    pub content: Fact<Content>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// Why the provider cannot open it.
    Missing(String),
    Rejected {
        error: SyntaxError,
        mentions_secret: bool,
    },
    Read(Keys),
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Keys {
    /// The known keys in force, by their documented spelling. An empty value is left out.
    pub set: BTreeMap<&'static str, Setting>,
    /// Values that the provider cannot convert.
    pub mistyped: Vec<SyntaxError>,
    /// Keys and sections that the in-tree OpenStack provider does not know.
    pub foreign: Vec<SyntaxError>,
    /// The file holds nothing at all.
    pub is_empty: bool,
}

impl Keys {
    pub fn has(&self, key: &str) -> bool {
        self.set.contains_key(key)
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.set.get(key)?.value.as_deref()
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.value(key) == Some("true")
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Setting {
    pub line: u32,
    /// Only for a key that is known to be harmless.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// It holds a real secret.
    pub sensitive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flaw: Option<Flaw>,
}

/// What is wrong with a value that its provider reads without complaint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    Placeholder,
    CutByComment,
    SingleQuotes,
    NotAUrl,
    NotAGuid,
    NoSuchFile,
}

#[derive(Clone, Debug, Serialize)]
pub struct Instance {
    /// "the metadata service", or a file's path.
    pub source: String,
    #[serde(flatten)]
    pub machine: CloudVm,
    /// Of an OpenStack instance's name, where the platform needs it to resolve.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub addresses: Option<Fact<Vec<IpAddr>>>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "provider", rename_all = "lowercase")]
pub enum CloudVm {
    Azure(AzureVm),
    OpenStack { name: String },
}

/// What the metadata leaves out is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct AzureVm {
    pub name: String,
    pub computer_name: String,
    pub scale_set: String,
    pub location: String,
    pub zone: String,
    pub resource_group: String,
    pub subscription: String,
    pub managed_disks: Option<bool>,
}
