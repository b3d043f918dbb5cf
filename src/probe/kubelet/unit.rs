//! The kubelet's service, and whether a boot starts it.

use crate::{
    facts::installation::KubeletUnit,
    model::{
        Gap,
        systemd::{Flaw, Service},
    },
    platform::Platform,
    probe::systemd::{self, StartContext, units::Units},
};

/// An empty one on a node that never had a unit.
pub fn service(start: &mut StartContext, unit: &KubeletUnit) -> Result<Service, Gap> {
    match (&unit.installed, &unit.lost) {
        (Some(installed), _) => systemd::service(start, &unit.name, installed),
        (None, Some(sign)) => {
            let problem = format!("systemd finds no {}", unit.name);
            Err(start.flaws.fatal(Flaw::Needs { what: "unit file", problem }, sign))
        }
        (None, None) => Ok(Service::default()),
    }
}

pub fn starts_at_boot(units: &Units, platform: &Platform, unit: &KubeletUnit) -> Result<bool, Gap> {
    if unit.installed.as_ref().ok_or_else(|| Gap::skip("no unit was found"))?.enabled {
        return Ok(true);
    }
    for starter in platform.kubelet.starters {
        if units.find(starter)?.is_some_and(|starter| starter.enabled) {
            return Ok(true);
        }
    }
    if !units.shows_links() {
        return Err(Gap::skip("this copy of the node leaves out which units are enabled"));
    }
    units.is_pulled_in(&unit.name)
}
