//! What the kubelet has saved for itself, and reads back at its start.

use serde::Serialize;

use crate::model::Gap;

#[derive(Clone, Debug, Default, Serialize)]
pub struct KubeletState {
    pub damaged: Vec<Damaged>,
    /// Why a file could not be judged.
    pub gaps: Vec<Gap>,
}

/// A file on which the kubelet's start fails.
#[derive(Clone, Debug, Serialize)]
pub struct Damaged {
    pub path: String,
    pub role: Role,
    /// The rest of a sentence about the file: "is empty".
    pub problem: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Checkpoint,
    Directory,
    /// Its serving certificate or key, which it makes anew once these files are gone.
    OwnServing(Vec<String>),
    /// A certificate or key that its settings name.
    Given,
}
