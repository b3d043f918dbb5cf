//! The network that the runtime's next start gives to pods.

use serde::Serialize;

use crate::model::{
    Gap,
    runtime::{Fault, cni::Datapath},
};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Cni {
    /// The config files that it takes.
    pub files: Vec<String>,
    /// That of the first network.
    pub datapath: Datapath,
    pub faults: Vec<Fault>,
    pub gaps: Vec<Gap>,
    /// One of its plugins may ask the API server about a pod, as Calico and Multus do.
    pub may_call_api: bool,
    /// The faults are those of directories that only its next start turns to.
    pub is_elsewhere: bool,
}
