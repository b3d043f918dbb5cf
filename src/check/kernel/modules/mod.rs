//! kernel.modules

mod wording;

use crate::{
    check::{Check, Finding, Outcome, Scope, Status},
    config::Config,
    facts::{
        Facts, Topic, When,
        modules::{Modules, Need, Stage, Unseen},
    },
    model::{
        Gap,
        kmod::{Kind, Obstacle, Route},
        sysctl::{Write, Writer},
    },
    syntax::Origin,
};

pub const CHECK: Check = Check {
    id: "kernel.modules",
    title: "The next kernel has, and loads, the modules that this node uses",
    explain: "\
## What it looks at
The modules of the runtime's storage, the pod network, the netfilter rules of kube-proxy and the
CNI that are in force, the interface with the default route, the disks of `/`, the kubelet and the
runtime, and the file systems that `/etc/fstab` requires.

Each must be built into the next kernel, or be in its `modules.dep` with its file and all that it
needs. Nothing may stop it: `install`, `alias` or a value of the wrong type in `modprobe.d`,
`module_blacklist=` on the next command line, or `kernel.modules_disabled`. `blacklist` and
`modprobe.blacklist=` stop only systemd-modules-load and a request for an alias, so they do no harm
where a unit runs `modprobe`, or another module needs the one that they name.

Most modules load on demand. `br_netfilter`, which a bridge of pods needs, does not:
`modules-load.d`, `modules_load=`, the initrd, a unit, a script or the platform must load it.

nodevet does not open the initrd. A fault of a driver that is newer than the initrd is a warning,
since the initrd may load its own copy. What a pod loads, and a module's signature, are not seen.
A container is skipped, and `boot.kernel` reports a kernel with no modules at all.

## Why it matters
A module stays loaded whatever becomes of its files. A `modprobe` by hand, a hardening rule or a
kernel that was installed in part shows only after the next boot, often on a node that is Ready
and whose pods reach no Service.

## How to fix it
Remove the rule, name the module in a `.conf` file in `/etc/modules-load.d`, or install the next
kernel's modules again. `modprobe -n -v -S RELEASE NAME` shows what a request by name would do.",
    scope: Scope::Node,
    needs: &[Topic::Modules, Topic::Sysctl],
    run,
};

/// Why the next boot goes without a module.
#[derive(Clone, PartialEq)]
enum Reason<'a> {
    Obstacle(Obstacle),
    ListMasked(&'a Origin),
    /// `kernel.modules_disabled`, or a `kernel.modprobe` that loads nothing.
    Locked(&'a Write),
    NoModprobe(&'a str),
    NotRequested,
}

impl Reason<'_> {
    /// Whether one fix mends both.
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Obstacle(a), Self::Obstacle(b)) => {
                a.kind == b.kind && (a.origin == b.origin || a.kind == Kind::LostFile)
            }
            _ => self == other,
        }
    }
}

fn run(facts: &Facts, _: &Config) -> Outcome {
    let modules = facts.modules.get()?;
    let lock = facts.sysctl.known().and_then(|sysctl| {
        let disabled = sysctl.writes.number(&["kernel/modules_disabled"]);
        let is_other = |it: &&Write| !it.value.as_ref().is_some_and(|it| it.ends_with("/modprobe"));
        let helper = sysctl.writes.last("kernel/modprobe").filter(is_other);
        disabled.filter(|(value, _)| *value == 1).map(|(_, write)| write).or(helper)
    });
    let mut groups: Vec<(Reason, Vec<&Need>)> = Vec::new();
    for need in &modules.needs {
        let Some(reason) = reason(modules, lock, need) else { continue };
        match groups.iter_mut().find(|(known, _)| known.is_like(&reason)) {
            Some((_, needs)) => needs.push(need),
            None => groups.push((reason, vec![need])),
        }
    }
    let mut findings = Vec::new();
    for (reason, needs) in &mut groups {
        // The one that is most certain to be missed speaks for the rest.
        needs.sort_by_key(|need| need.stage == Stage::Initrd);
        let (status, when, doubt) = weight(modules, reason, needs[0]);
        findings.push(wording::finding(modules, reason, needs, (status, when), &doubt));
    }
    let unread = matches!(facts.sysctl.get(), Err(Gap::Unknown(_)))
        .then(|| Gap::blocked("kernel.sysctl", "`kernel.modules_disabled` was not read"));
    let gaps = modules.gaps.iter().cloned().chain(unread);
    findings.extend(gaps.filter_map(|gap| Finding::of_gap(When::Reboot, gap)));
    Ok(findings)
}

fn reason<'a>(modules: &'a Modules, lock: Option<&'a Write>, need: &Need) -> Option<Reason<'a>> {
    let (name, kmod) = (need.module.as_str(), &modules.kmod);
    let is_shut = lock.is_some_and(|write| write.key == "kernel/modules_disabled");
    let runs_modprobe = !is_shut && modules.lost_modprobe.is_none();
    if modules.is_requested(name, |request| request.is_early || runs_modprobe) {
        return None;
    }
    let request = modules.requests.iter().find(|request| request.module == name);
    let route = need.route.or(request.map(|request| request.route));
    if let Some(obstacle) = kmod.obstacle(name, route.unwrap_or(Route::Name)) {
        return Some(Reason::Obstacle(obstacle));
    }
    match (route, lock, &modules.lost_modprobe) {
        (None, ..) => Some(Reason::NotRequested),
        (Some(Route::List), ..) => modules.list_masked_at.as_ref().map(Reason::ListMasked),
        // udev and the mounts may well be ahead of systemd-sysctl.
        _ if need.stage != Stage::Pods => None,
        (_, Some(write), _) => Some(Reason::Locked(write)),
        (.., Some(path)) => Some(Reason::NoModprobe(path)),
        _ => None,
    }
}

/// How sure the loss is, when it bites, and a clause that says what may yet prevent it.
fn weight(modules: &Modules, reason: &Reason, need: &Need) -> (Status, When, String) {
    let is_absent = modules.kmod.loaded.is_some() && !modules.kmod.is_loaded(&need.module);
    let warn = |doubt: &str| (Status::Warn, When::Reboot, doubt.to_owned());
    match reason {
        Reason::Obstacle(Obstacle { kind: Kind::Script, .. }) => {
            warn("unless that command loads it")
        }
        Reason::Obstacle(Obstacle { origin, .. })
            if need.stage == Stage::Initrd && modules.newer_than_initrd.contains(&origin.path) =>
        {
            warn("unless the initrd, which is older than this, loads it")
        }
        Reason::Locked(write) if !matches!(write.writer, Writer::Systemd | Writer::Kernel) => {
            warn("unless the first pod starts before that")
        }
        Reason::NotRequested if is_absent => (Status::Warn, When::Now, String::new()),
        Reason::NotRequested => match &modules.unseen_loader {
            Some(loader @ Unseen::Service(_)) => {
                (Status::Pass, When::Now, format!("unless {loader} does"))
            }
            Some(loader) => warn(&format!("unless {loader} does")),
            None if modules.kmod.loaded.is_none() => warn("unless a pod does"),
            None => (Status::Fail, When::Reboot, String::new()),
        },
        Reason::Obstacle(Obstacle { origin, .. })
            if is_absent && need.stage == Stage::Pods && origin.path.contains("/modprobe.d/") =>
        {
            (Status::Fail, When::Now, String::new())
        }
        _ => (Status::Fail, When::Reboot, String::new()),
    }
}
