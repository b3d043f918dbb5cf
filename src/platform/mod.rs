//! One file for each platform, with every trait stated. The rest of the crate asks for a trait,
//! and never for a platform by its name.

mod aks;
mod control_plane;
mod eks;
mod generic;
mod k3s;
mod kubeadm;
mod openshift3;
mod openshift4;
mod rke2;
mod traits;

pub use traits::*;

/// Where a node has the marks of several, the first counts.
pub const ALL: &[&Platform] = &[
    &openshift3::PLATFORM,
    &rke2::PLATFORM,
    &k3s::PLATFORM,
    &openshift4::PLATFORM,
    &aks::PLATFORM,
    &eks::PLATFORM,
    &kubeadm::PLATFORM,
    UNMARKED,
];

/// That of a node with none of the marks.
pub const UNMARKED: &Platform = &generic::PLATFORM;
