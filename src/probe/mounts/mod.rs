//! Works out the next boot's mounts, and holds them against today's.

mod attempt;
mod changes;
mod devices;
mod driver;
mod needs;
mod node;
mod places;
mod plan;
mod services;
mod table;
mod volumes;

use node::Node;
use plan::Plan;
use services::Service;
use volumes::Volumes;

use crate::{
    facts::{
        Facts,
        mounts::{Cost, Effect, Failure, Mounts},
    },
    model::{
        Gap,
        mount::{Flaw, Source},
        runtime::shown,
    },
    root::Root,
    syntax::Origin,
};

pub fn read(root: &Root, known: &Facts) -> Result<Mounts, Gap> {
    known.installation.get()?.kubelet_unit()?;
    let node = Node::read(root, known)?;
    let table = table::read(&node)?;
    let mut gaps = Vec::new();
    let volumes = Volumes::read(&node, &mut gaps);
    if !table.has_fstab && table.entries.is_empty() && volumes.is_empty() && node.now.is_empty() {
        let left_out = Gap::skip("this copy of the node has neither fstab nor its mounts");
        return Err(gaps.pop().unwrap_or(left_out));
    }
    let needs = needs::list(root, known);
    let mut services: Vec<Service> = Vec::new();
    for need in &needs {
        if !services.iter().any(|service| service.name == need.unit) {
            services.push(Service::read(&node, &need.unit)?);
        }
    }
    let mut plan = Plan::new(table.entries, services);
    attempt::all(&node, &volumes, &mut plan, &mut gaps);
    lose_images(&node, &mut plan, &mut gaps);

    let mut failures = plan.failures(&node)?;
    failures.extend(stays_read_only(&node, &plan)?);
    failures.extend(volumes.failures_beside(&failures));
    let changes = needs.iter().filter_map(|need| {
        changes::of(&node, &plan, need).map_err(|gap| gaps.push(gap)).ok().flatten()
    });
    let changes = changes.collect();
    gaps.dedup();
    Ok(Mounts { failures, changes, duplicates: table.duplicates, gaps })
}

/// Fails the mounts of image files that are there now, and will not be.
fn lose_images(node: &Node, plan: &mut Plan, gaps: &mut Vec<Gap>) {
    for index in 0..plan.steps.len() {
        let step = &plan.steps[index];
        let Source::File(path) = Source::parse(&step.entry.source) else { continue };
        if step.device.is_none() || step.flaw.is_some() {
            continue;
        }
        let real = node.root.resolve(&path).map_err(Gap::from);
        match real.and_then(|real| places::loss(node, plan, &real.path)) {
            Ok(Some(loss)) if !matches!(loss.effect, Effect::MayHide | Effect::Fails(_)) => {
                let flaw = Flaw::FileGone { path: shown(&path), point: shown(&loss.point) };
                plan.steps[index].flaw = Some(flaw);
            }
            Ok(_) => {}
            Err(gap) => gaps.push(gap),
        }
    }
}

/// A root that is mounted read-only at first is made writable only by its line in fstab.
fn stays_read_only(node: &Node, plan: &Plan) -> Result<Option<Failure>, Gap> {
    const REMOUNT: &str = "systemd-remount-fs.service";
    let is_plain = node.at("/").is_some_and(|now| {
        now.source.starts_with("/dev/") && now.root == "/" && !now.is_read_only()
    });
    if !is_plain || !node.starts_read_only() {
        return Ok(None);
    }
    let (flaw, path) = match node.units.path(REMOUNT)? {
        Some(path) if node.units.masks(&path)? => (Flaw::RemountMasked, path),
        _ if plan.steps.iter().any(|step| step.entry.point == "/") => return Ok(None),
        _ => (Flaw::NoRootLine, table::FSTAB.to_owned()),
    };
    Ok(Some(Failure {
        subject: "/".into(),
        origin: Origin::file(path),
        flaw,
        cost: Cost::ReadOnlyRoot,
        is_in_doubt: node.remounting("/").is_some(),
    }))
}
