//! The node's platform, and the service that runs its kubelet.

use serde::Serialize;

use crate::{
    model::{Gap, systemd::Installed},
    platform::{Platform, Rewrite},
    syntax::Origin,
};

#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Installation {
    pub platform: &'static Platform,
    /// `None` where nodevet finds no way in which a kubelet is started.
    #[serde(skip)]
    pub kubelet: Option<KubeletUnit>,
    /// What shows that there is a kubelet all the same.
    #[serde(skip)]
    pub unread_kubelet: Option<Origin>,
    /// Those of the platform's that hold on this node.
    #[serde(skip)]
    pub rewrites: Vec<&'static Rewrite>,
}

#[derive(Clone, Debug)]
pub struct KubeletUnit {
    /// Such as `kubelet.service`.
    pub name: String,
    /// `None` where only the platform's other files, or a process, show that there is a kubelet.
    pub installed: Option<Installed>,
    /// What shows that there was a unit, where there is none now.
    pub lost: Option<Origin>,
}

impl Installation {
    /// With no kubelet.
    pub fn of(platform: &'static Platform) -> Self {
        Self { platform, kubelet: None, unread_kubelet: None, rewrites: Vec::new() }
    }

    /// Skips on a host with no sign of a kubelet.
    pub fn kubelet_unit(&self) -> Result<&KubeletUnit, Gap> {
        self.kubelet.as_ref().ok_or_else(|| match self.unread_kubelet {
            Some(_) => Gap::blocked("kubelet.args", "the kubelet was not read"),
            None => Gap::skip("no kubelet is installed here"),
        })
    }

    pub fn has_sign_of_kubelet(&self) -> bool {
        self.kubelet.is_some() || self.unread_kubelet.is_some()
    }
}
