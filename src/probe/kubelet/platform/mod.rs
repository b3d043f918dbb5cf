//! Tells the platform from the node's files. Each has a file here that says how it differs from a
//! plain kubelet.

mod aks;
mod eks;
mod generic;
mod k3s;
mod kubeadm;
mod openshift3;
mod openshift4;
mod rke2;

use super::{
    Word, environment::Environment, launch::Launch, process, service::Service, survey::Survey,
};
use crate::{
    facts::{Gap, Origin, Platform, Version},
    probe::{Root, units::Installed},
};

pub struct Profile {
    pub platform: Platform,
    /// The services that may run its kubelet.
    units: &'static [&'static str],
    /// Whether the node has its files.
    marked: fn(&Survey) -> bool,
    /// Services that start the kubelet at boot, so that the kubelet's own need not be enabled.
    starters: &'static [&'static str],
    pub launch: fn(&mut Survey, &Service, Environment) -> Result<Launch, Gap>,
    /// The kubelet's version, where the binary does not give it.
    pub version: fn(&Survey) -> Option<Version>,
    pub cloud_file: fn(&Root) -> Option<Word>,
    /// The default of `failSwapOn`.
    pub refuses_swap: bool,
    /// A launcher writes the kubelet's settings anew at each start.
    pub embedded: bool,
}

/// Those with units of their own, then those that share `kubelet.service`.
const OWN: [&Profile; 3] = [&openshift3::PROFILE, &rke2::PROFILE, &k3s::PROFILE];
const SHARED: [&Profile; 4] =
    [&openshift4::PROFILE, &aks::PROFILE, &eks::PROFILE, &kubeadm::PROFILE];

pub struct Found {
    pub profile: &'static Profile,
    pub name: String,
    /// `None` where only the platform's other files, or a process, show that there is a kubelet.
    pub unit: Option<Installed>,
    /// What shows that there was a unit, where there is none now.
    pub lost_unit: Option<Origin>,
}

/// Of several units, as a migration leaves behind, the one that is enabled counts.
pub fn find(survey: &Survey) -> Result<Found, Gap> {
    let shared = SHARED.into_iter().find(|p| (p.marked)(survey));
    let plain = shared.unwrap_or(&generic::PROFILE);
    let mut installed = Vec::new();
    for profile in OWN.into_iter().chain([plain]) {
        for &name in profile.units {
            if let Some(unit) = survey.units.find(name)? {
                let rank = (!unit.enabled, unit.masked, !(profile.marked)(survey));
                installed.push((
                    rank,
                    Found { profile, name: name.into(), unit: Some(unit), lost_unit: None },
                ));
            }
        }
    }
    let best = installed.iter().map(|(rank, _)| *rank).min();
    installed.retain(|(rank, _)| Some(*rank) == best);
    // RKE2 installs both of its units.
    let runs = |found: &Found| survey.has(&format!("/run/systemd/units/invocation:{}", found.name));
    if installed.len() > 1 {
        installed.sort_by_key(|(_, found)| !runs(found));
    }
    if let Some((_, found)) = installed.into_iter().next() {
        return Ok(found);
    }
    survey.units.watch("kubelet.service");
    let marked = OWN.into_iter().find(|p| (p.marked)(survey)).or(shared);
    let process = if survey.root.is_live() { process::scan(survey.root)? } else { None };
    if marked.is_none() && process.is_none() {
        return Err(Gap::skip("no kubelet is installed here"));
    }
    let profile = marked.unwrap_or(plain);
    let name = process.as_ref().and_then(|process| process::unit_of(survey.root, process.pid));
    let unit = name.as_ref().map(|name| survey.units.find(name)).transpose()?.flatten();
    let running = process.filter(|_| name.is_some()).map(|p| format!("/proc/{}/cgroup", p.pid));
    let joined =
        Some(kubeadm::JOINED).filter(|path| survey.has(path) && survey.root.would_hold(path));
    let lost_unit = joined.map(str::to_owned).or(running).map(Origin::file);
    Ok(Found { profile, name: name.unwrap_or_else(|| profile.units[0].into()), unit, lost_unit })
}

impl Found {
    pub fn starts_at_boot(&self, survey: &Survey) -> Result<bool, Gap> {
        let unit = self.unit.as_ref().ok_or_else(|| Gap::skip("no unit was found"))?;
        if unit.enabled {
            return Ok(true);
        }
        for starter in self.profile.starters {
            if survey.units.find(starter)?.is_some_and(|starter| starter.enabled) {
                return Ok(true);
            }
        }
        if !survey.units.shows_links() {
            return Err(Gap::skip("this copy of the node leaves out which units are enabled"));
        }
        survey.units.is_pulled_in(&self.name)
    }
}
