//! Where a platform keeps its control plane's files, and how they are renewed. A relative path
//! starts at the launcher's data directory.

use crate::model::static_pod::Program;

#[derive(Debug)]
pub struct Hosting {
    /// Where its static pods are, if it runs any.
    pub manifests: Option<&'static str>,
    /// Manifests that the platform writes anew by itself, as when it renews a certificate.
    pub rewritten: &'static [&'static str],
    /// How to have it write one, as a sentence that follows its removal.
    pub rewrite: &'static str,
    /// Where etcd's addresses stand, other than in a static pod.
    pub etcd_config: Option<EtcdConfig>,
    /// How to bring the control plane to a new address, as a sentence.
    pub move_address: &'static str,
    /// `None` where the platform's own operators see to the certificates, or they are elsewhere.
    pub pki: Option<Pki>,
}

/// Of a platform whose control plane is out of sight.
pub const ELSEWHERE: Hosting = Hosting {
    manifests: None,
    rewritten: &[],
    rewrite: "",
    etcd_config: None,
    move_address: MOVE_BY_HAND,
    pki: None,
};

pub const MOVE_BY_HAND: &str = "To move instead, change it in every manifest and kubeconfig, \
    reissue the certificates that name it, and run `etcdctl member update`.";

#[derive(Clone, Copy, Debug)]
pub enum EtcdConfig {
    /// As for `--config-file`.
    Yaml(&'static str),
    /// `ETCD_…` variables.
    Environment(&'static str),
}

#[derive(Debug)]
pub struct Pki {
    pub entries: &'static [PkiEntry],
    /// A start of the kubelet's service replaces what is near its end, or is not from its CA.
    pub renews_at_start: bool,
    pub advise: fn(&Repair) -> String,
}

#[derive(Clone, Copy, Debug)]
pub struct PkiEntry {
    /// Stands in a metric, so it never changes.
    pub name: &'static str,
    pub role: Role,
    /// A certificate, with its key beside it, if it ends in `.crt`; else a kubeconfig.
    pub path: &'static str,
    /// The entries of which one must have signed it.
    pub issuers: &'static [&'static str],
    /// A static pod's flags that give its real path.
    pub flags: &'static [(Program, &'static str)],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Authority,
    /// The API server's own, which must hold its address.
    ApiServer,
    /// A part of the control plane needs it.
    Component,
    /// Only people and their tools use it.
    Operator,
}

impl PkiEntry {
    pub const fn new(
        name: &'static str,
        role: Role,
        path: &'static str,
        issuers: &'static [&'static str],
    ) -> Self {
        Self { name, role, path, issuers, flags: &[] }
    }

    pub const fn by_flag(self, flags: &'static [(Program, &'static str)]) -> Self {
        Self { flags, ..self }
    }

    pub fn is_kubeconfig(&self) -> bool {
        !self.path.ends_with(".crt")
    }
}

/// What a fix has to do.
pub struct Repair<'a> {
    pub need: Need,
    /// At least one.
    pub entries: &'a [&'static PkiEntry],
    /// The first entry's files, quoted for a shell.
    pub files: &'a str,
    /// The service that runs the kubelet, quoted for a shell.
    pub unit: &'a str,
    /// Whether the kubelet is known to be older than this minor version.
    pub is_before: &'a dyn Fn(u32) -> bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// The same certificate with new dates.
    Renew,
    /// A new one from nothing.
    Reissue,
    RenewAuthority,
}
