//! Required services that have failed in this boot, for a reason that their files do not show.

use futures_util::future::join_all;
use tokio::time::timeout;

use super::{
    boot::Boot,
    needed::{Needed, Role},
};
use crate::{
    facts::boot_units::{Fault, Obstacle, Through},
    model::boot_units::Requirement,
    probe::{context::Context, health::unit},
};

const MAX_ASKED: usize = 8;

/// An obstacle for each required service that is not active, and whose failure would stop a start.
pub fn suspects(boot: &Boot, all: &[Needed]) -> Vec<Obstacle> {
    let jobs = &boot.transaction;
    let apart = Vec::from_iter(all.iter().map(|it| it.name.as_str()));
    let is_judged = |it: &&Needed| {
        it.reported_by.is_none() && matches!(it.role, Role::Kubelet | Role::Runtime | Role::Part)
    };
    let mut suspects = Vec::new();
    for Needed { name, .. } in all.iter().filter(is_judged) {
        for Requirement { unit, by } in jobs.requirements(&jobs.units[name], &apart) {
            if let Some((dependent, how)) = by
                && unit.kind() == "service"
                && !["simple", "idle", "exec"].contains(&unit.service_type())
                && boot.root.exists(&format!("/run/systemd/units/invocation:{}", unit.name))
                    != Ok(true)
            {
                let found = Obstacle::new(&unit.name, Fault::HasFailed, how.origin.as_ref());
                let is_awaited = jobs.is_after(&dependent.name, &unit.name);
                suspects.push(found.likely_unless(is_awaited).of(name, Through::Required));
            }
        }
    }
    suspects
}

/// The first whose unit systemd calls failed.
pub async fn among(context: &Context, suspects: Vec<Obstacle>) -> Option<Obstacle> {
    let bus = context.root.socket(unit::BUS).ok()?;
    let ask = async |suspect: Obstacle| {
        let Some(Through::Required(name)) = &suspect.through else { return None };
        let state = timeout(context.share(10), unit::state(&bus, name)).await.ok()?.ok()?;
        (state.active == "failed").then_some(suspect)
    };
    join_all(suspects.into_iter().take(MAX_ASKED).map(ask)).await.into_iter().flatten().next()
}
