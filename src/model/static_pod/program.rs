//! The programs that a cluster cannot do without, and what their flags name.

use serde::Serialize;
use strum::{Display, IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    #[strum(to_string = "kube-apiserver")]
    ApiServer,
    #[strum(to_string = "kube-controller-manager")]
    ControllerManager,
    #[strum(to_string = "kube-scheduler")]
    Scheduler,
    #[strum(to_string = "etcd")]
    Etcd,
    #[strum(to_string = "kube-proxy")]
    Proxy,
}

/// What is in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Holds {
    Certificate,
    Key,
    Kubeconfig,
    /// Something else that must not be blank.
    Text,
    Anything,
}

/// A flag whose file the program opens at its start, or exits.
#[derive(Clone, Copy, Debug)]
pub struct FileFlag {
    pub name: &'static str,
    pub holds: Holds,
    /// The flag of a certificate's key.
    pub key: Option<&'static str>,
}

const fn file(name: &'static str, holds: Holds) -> FileFlag {
    FileFlag { name, holds, key: None }
}

const fn pair(name: &'static str, key: &'static str) -> FileFlag {
    FileFlag { name, holds: Holds::Certificate, key: Some(key) }
}

/// No two of the programs give one name different meanings.
const FILE_FLAGS: &[FileFlag] = &[
    pair("tls-cert-file", "tls-private-key-file"),
    pair("etcd-certfile", "etcd-keyfile"),
    pair("kubelet-client-certificate", "kubelet-client-key"),
    pair("proxy-client-cert-file", "proxy-client-key-file"),
    pair("cluster-signing-cert-file", "cluster-signing-key-file"),
    pair("cert-file", "key-file"),
    pair("peer-cert-file", "peer-key-file"),
    file("client-ca-file", Holds::Certificate),
    file("etcd-cafile", Holds::Certificate),
    file("kubelet-certificate-authority", Holds::Certificate),
    file("oidc-ca-file", Holds::Certificate),
    file("requestheader-client-ca-file", Holds::Certificate),
    file("root-ca-file", Holds::Certificate),
    file("trusted-ca-file", Holds::Certificate),
    file("peer-trusted-ca-file", Holds::Certificate),
    file("service-account-signing-key-file", Holds::Key),
    file("service-account-private-key-file", Holds::Key),
    file("kubeconfig", Holds::Kubeconfig),
    file("authentication-kubeconfig", Holds::Kubeconfig),
    file("authorization-kubeconfig", Holds::Kubeconfig),
    file("service-account-key-file", Holds::Text),
    file("audit-policy-file", Holds::Text),
    file("audit-webhook-config-file", Holds::Text),
    file("authentication-config", Holds::Text),
    file("authentication-token-webhook-config-file", Holds::Text),
    file("authorization-config", Holds::Text),
    file("authorization-webhook-config-file", Holds::Text),
    file("egress-selector-config-file", Holds::Text),
    file("encryption-provider-config", Holds::Text),
    file("config", Holds::Text),
    file("admission-control-config-file", Holds::Anything),
    file("authorization-policy-file", Holds::Anything),
    file("config-file", Holds::Anything),
    file("token-auth-file", Holds::Anything),
    file("tracing-config-file", Holds::Anything),
];

impl FileFlag {
    /// With those of the certificates' keys.
    pub fn all() -> impl Iterator<Item = Self> {
        let keys = FILE_FLAGS.iter().filter_map(|flag| Some(file(flag.key?, Holds::Key)));
        FILE_FLAGS.iter().copied().chain(keys)
    }
}

impl Program {
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// By its binary's name, or its subcommand of hyperkube.
    pub(super) fn named(word: &str) -> Option<Self> {
        let fits =
            |own: &Self| [own.as_str(), own.as_str().trim_start_matches("kube-")].contains(&word);
        // Too many other programs are called so.
        let is_vague = matches!(word, "proxy" | "scheduler");
        if is_vague { None } else { Self::VARIANTS.iter().copied().find(fits) }
    }

    /// By the names that installers give the manifests.
    pub(super) fn of_manifest(name: &str) -> Option<Self> {
        match name.split('.').next()?.trim_end_matches("-pod") {
            "controller" => Some(Self::ControllerManager),
            stem => Self::named(stem),
        }
    }

    /// By a word of a manifest that does not parse.
    pub(super) fn in_text(text: &str) -> Option<Self> {
        let (_, command) = text.split_once("command")?;
        let mut words = command.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
        words.by_ref().take(16).find_map(Self::named)
    }
}
