//! Where a path leads after the next boot, against where it leads now.

use super::{
    node::Node,
    plan::{Plan, Step},
};
use crate::{
    facts::mounts::Effect,
    model::{
        Gap,
        mount::{is_in_memory, is_under, moved},
    },
    root::Watch,
    syntax::{
        Origin,
        mountinfo::{self, Mount},
    },
};

/// Of bind mounts that lead to one another.
const MAX_HOPS: usize = 8;
/// A system that keeps anything else in memory fills it again too.
const SCRATCH: [&str; 3] = ["/run", "/tmp", "/dev/shm"];

/// A path within a file system.
#[derive(PartialEq, Eq)]
struct Place {
    device: String,
    path: String,
}

impl Place {
    fn on(mount: &Mount, path: &str) -> Self {
        Self { device: mount.device.clone(), path: moved(path, &mount.point, &mount.root) }
    }

    fn now(node: &Node, path: &str) -> Option<Self> {
        mountinfo::holding(&node.now, path).map(|mount| Self::on(mount, path))
    }

    /// A path that leads there now.
    fn path_now(&self, node: &Node) -> Option<String> {
        let above =
            node.now.iter().filter(|it| it.device == self.device && is_under(&self.path, &it.root));
        let mut paths = above.map(|mount| moved(&self.path, &mount.root, &mount.point));
        paths.find(|path| Self::now(node, path).as_ref() == Some(self))
    }
}

enum End {
    At(Place),
    Memory,
    /// A file system that is new.
    Empty,
    Unseen,
}

/// A mount of the next boot that a path passes through.
pub struct Hop<'a> {
    path: String,
    point: &'a str,
    /// `None` for one that the system brings.
    pub step: Option<&'a Step>,
}

pub struct Loss {
    pub point: String,
    pub origin: Option<Origin>,
    pub effect: Effect,
}

impl Loss {
    pub fn by(step: &Step, effect: Effect) -> Self {
        Self { point: step.entry.point.clone(), origin: Some(step.entry.origin.clone()), effect }
    }
}

/// The mount that will hold a path without links, then for a bind mount that of its source.
pub fn route<'a>(node: &'a Node, plan: &'a Plan, path: &str) -> Result<Vec<Hop<'a>>, Gap> {
    Ok(trace(node, plan, path)?.0)
}

fn trace<'a>(node: &'a Node, plan: &'a Plan, path: &str) -> Result<(Vec<Hop<'a>>, End), Gap> {
    let mut hops: Vec<Hop> = Vec::new();
    // A plain bind mount leaves the mounts below its source behind, so only those above it count.
    let (mut path, mut top) = (path.to_owned(), path.to_owned());
    while hops.len() < MAX_HOPS {
        let holds = |step: &&Step| {
            let is_passed = hops.iter().any(|hop| hop.point == step.entry.point);
            is_under(&top, &step.entry.point)
                && !is_passed
                && step.is_tried
                && plan.blocker(step).is_none()
        };
        let step = plan.steps.iter().filter(holds).max_by_key(|step| step.entry.point.len());
        let stays = staying(node, &top)?;
        let step =
            step.filter(|step| stays.is_none_or(|it| it.point.len() <= step.entry.point.len()));
        let point = step.map(|step| &step.entry.point).or(stays.map(|mount| &mount.point));
        let point = point.map_or("/", String::as_str);
        hops.push(Hop { path: path.clone(), point, step });
        let is_there = stays.is_some_and(|mount| mount.point == point && node.is_early(mount));
        let end = match (step.filter(|step| !step.entry.is_remount() && !is_there), stays) {
            (Some(step), _) if step.entry.is_bind() => {
                top = node.root.resolve(&step.entry.source)?.path;
                path = moved(&path, point, &top);
                if step.entry.has("rbind") {
                    top.clone_from(&path);
                }
                continue;
            }
            (Some(step), _) => end(node, step, &path),
            (None, Some(mount)) if is_in_memory(&mount.fs_type) && SCRATCH.contains(&point) => {
                End::Memory
            }
            (None, Some(mount)) => End::At(Place::on(mount, &path)),
            (None, None) => End::Unseen,
        };
        return Ok((hops, end));
    }
    Ok((hops, End::Unseen))
}

/// The deepest mount above a path that the system brings back.
fn staying<'a>(node: &'a Node, path: &str) -> Result<Option<&'a Mount>, Gap> {
    let mut above = Vec::from_iter(node.now.iter().filter(|mount| is_under(path, &mount.point)));
    above.sort_by_key(|mount| mount.point.len());
    for mount in above.into_iter().rev() {
        if node.brings_back(mount)? {
            return Ok(Some(mount));
        }
    }
    Ok(None)
}

fn end(node: &Node, step: &Step, path: &str) -> End {
    let (entry, device) = (&step.entry, step.device.as_ref());
    let as_now = || node.at(&entry.point).map_or(End::Unseen, |now| End::At(Place::on(now, path)));
    if entry.is_in_memory() {
        return End::Memory;
    }
    let Some(device) = device else { return as_now() };
    match &device.mounted {
        // Which subvolume it brings is not worked out.
        Some(mount) if mount.fs_type == "btrfs" => as_now(),
        Some(mount) => {
            End::At(Place { device: mount.device.clone(), path: moved(path, &entry.point, "/") })
        }
        // A copy does not tell which file is behind a loop device.
        None if device.fs_type.is_none()
            || !device.path.starts_with("/dev/") && node.at(&entry.point).is_some() =>
        {
            as_now()
        }
        None if device.fs_type.as_deref() == Some("") => End::Empty,
        None if device.known_superblock().is_some_and(|it| it.is_empty) => End::Empty,
        None => End::Unseen,
    }
}

/// Why what is at a path now will not be there after the boot. Only its last part may be a link.
pub fn loss(node: &Node, plan: &Plan, path: &str) -> Result<Option<Loss>, Gap> {
    let (hops, end) = trace(node, plan, path)?;
    let effect = match end {
        End::Memory => Effect::InMemory,
        _ if node.now.is_empty() => return Ok(None),
        End::Empty => Effect::Hides,
        End::Unseen => Effect::MayHide,
        End::At(place) if Place::now(node, path).as_ref() == Some(&place) => return Ok(None),
        End::At(place) => match place.path_now(node) {
            Some(copy) if holds_something(node, &copy)? => return Ok(None),
            Some(_) => Effect::Hides,
            None => Effect::MayHide,
        },
    };
    if let Some(gone) = hops.iter().find_map(|hop| gone(node, hop)) {
        let step = plan.steps.iter().find(|step| step.entry.point == gone.point);
        let blocker = step.and_then(|step| plan.blocker(step));
        return Ok(Some(match (step, blocker.and_then(|it| Some((it, it.flaw.clone()?)))) {
            (_, Some((blocker, flaw))) => Loss::by(blocker, Effect::Fails(flaw)),
            (Some(step), None) => Loss::by(step, Effect::NotStarted),
            (None, None) => {
                let effect =
                    if is_in_memory(&gone.fs_type) { Effect::InMemory } else { Effect::ByHand };
                Loss { point: gone.point.clone(), origin: None, effect }
            }
        }));
    }
    let arriving = hops.iter().find(|hop| node.at(hop.point).is_none());
    let cause = if effect == Effect::InMemory { hops.last() } else { arriving.or(hops.first()) };
    Ok(cause.map(|hop| Loss {
        point: hop.point.to_owned(),
        origin: hop.step.map(|step| step.entry.origin.clone()),
        effect,
    }))
}

/// The mount that holds a hop's path now, if the boot leaves it out.
fn gone<'a>(node: &'a Node, hop: &Hop) -> Option<&'a Mount> {
    let holder = mountinfo::holding(&node.now, &hop.path)?;
    let is_gone = |mount: &&Mount| {
        mount.device == holder.device
            && mount.point.len() > hop.point.len()
            && is_under(&hop.path, &mount.point)
    };
    node.now.iter().filter(is_gone).min_by_key(|mount| mount.point.len())
}

/// A file, a link, or a directory that is not empty.
pub fn holds_something(node: &Node, path: &str) -> Result<bool, Gap> {
    match node.root.link_metadata(path) {
        Ok(meta) if meta.is_dir() => {
            Ok(node.root.list(path, "", Watch::No)?.iter().any(|name| name != "lost+found"))
        }
        Ok(_) => Ok(true),
        Err(error) if error.is_missing() => Ok(false),
        Err(error) => Err(error.into()),
    }
}
