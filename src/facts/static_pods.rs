//! The files in the kubelet's static pod path, and the host's files that they name.

use serde::Serialize;

use crate::{
    model::{
        Fact, Gap,
        static_pod::{Command, Holds, Manifest, Pod, Program},
    },
    syntax::{Located, Origin},
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct StaticPods {
    /// Whether the kubelet reads `directory`, which is otherwise only the platform's usual one.
    pub is_read: Fact<bool>,
    pub directory: String,
    /// In the kubelet's order.
    pub files: Vec<StaticPod>,
    /// What kept a manifest from being read.
    pub unread: Vec<Gap>,
    /// The same for a file that one names.
    pub unseen: Vec<Gap>,
    /// Programs that have a pod here and, on a live node, no process.
    pub stopped: Vec<Program>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct StaticPod {
    #[serde(flatten)]
    pub manifest: Manifest,
    /// The platform writes it anew by itself.
    pub is_rewritten: bool,
    /// A later file has a pod of the same name.
    pub is_overridden: bool,
    pub named: Vec<NamedFile>,
    pub lacks: Vec<Located<Lack>>,
}

/// A file that a flag names.
#[derive(Clone, Debug, Serialize)]
pub struct NamedFile {
    pub program: Program,
    pub flag: &'static str,
    pub holds: Holds,
    /// On the host.
    pub path: String,
    pub origin: Origin,
}

/// Why a pod cannot have a path that it names.
#[derive(Clone, Debug, Serialize)]
pub struct Lack {
    /// Or the outermost directory that is missing.
    pub path: String,
    /// `None` for a hostPath volume.
    pub flag: Option<&'static str>,
    pub kind: LackKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LackKind {
    Missing,
    NotMounted,
    /// Completes "the path …".
    Unusable(String),
}

impl StaticPod {
    /// The pod, if it is this file that the kubelet takes it from.
    pub fn loaded(&self) -> Option<&Pod> {
        if self.is_overridden { None } else { self.manifest.accepted() }
    }
}

impl StaticPods {
    /// Of the pods that load.
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.files.iter().filter_map(StaticPod::loaded).flat_map(|pod| &pod.commands)
    }

    pub fn named(&self) -> impl Iterator<Item = &NamedFile> {
        self.files.iter().flat_map(|file| &file.named)
    }

    /// The program that a refused file was to run, if no other file runs it.
    pub fn lost_with(&self, file: &StaticPod) -> Option<Program> {
        file.manifest.refusal.as_ref()?;
        let runs = |program| {
            self.files.iter().any(|f| f.loaded().is_some() && f.manifest.meant_for == Some(program))
        };
        file.manifest.meant_for.filter(|program| !runs(*program))
    }
}
