use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic, When},
    model::Gap,
    syntax::Located,
};

pub const CHECK: Check = Check {
    id: "node.runtime",
    title: "The container runtime that the kubelet is told to use is on this host",
    explain: "\
## What it looks at
The runtime that `--container-runtime` and the endpoint choose: Docker, CRI-O, containerd or
cri-dockerd. Its unit must be installed, and neither masked nor empty. On a live node, a socket in
an unusual place must exist, or be the one that the runtime's config names.
Before 1.24 the kubelet uses Docker unless `--container-runtime=remote` is set,
whatever the endpoint. k3s and RKE2 start their own runtime.

## Why it matters
The kubelet exits when it cannot reach its runtime. On OpenShift 3.10 and 3.11 the node group
chooses the runtime and other variables choose what is installed, and the installer does not
compare them: a host with only CRI-O can land in a Docker group.

## How to fix it
Point the kubelet at the runtime that is installed, or install the one that it asks for. On
OpenShift, a CRI-O host needs a group whose name ends in `-crio`.",
    scope: Scope::Start,
    needs: &[Topic::Cri],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let (runtime, when) = (facts.runtime.get()?, facts.kubelet.get()?.bites());
    let socket = &runtime.socket;
    // A runtime goes on running, whatever becomes of its unit.
    let is_down = match facts.cri.get() {
        Ok(cri) => cri.is_down(),
        Err(gap) => matches!(gap, Gap::Blocked { .. }),
    };
    let next_start = if is_down { When::Now } else { When::Restart };
    if let Some(Located { value: blank, origin }) = &runtime.blank {
        let message =
            format!("{} {blank}, so nothing can start the kubelet's runtime", origin.path);
        let fix = "Restore it, as by reinstalling its package, and run `systemctl daemon-reload`.";
        return Ok(vec![Finding::fail("blank-unit", next_start, message, fix).at(origin)]);
    }
    if let Some(unit) = &runtime.lost_unit {
        let message =
            format!("the file of {unit} is gone, so nothing can start the kubelet's runtime again");
        let fix = "Restore it, as by reinstalling its package, and run `systemctl daemon-reload`.";
        return Ok(vec![Finding::fail("lost-unit", When::Restart, message, fix)]);
    }
    let listens = facts.runtime_config.known().map(|config| config.serves_endpoint);
    let finding = match (runtime.name, &runtime.unit, runtime.socket_exists) {
        _ if listens == Some(Some(true)) => return Ok(Vec::new()),
        (_, Some(unit), _) if runtime.masked => {
            let message = format!("the kubelet needs {unit}, which is masked");
            Finding::fail("masked", next_start, message, format!("Run `systemctl unmask {unit}`."))
        }
        (Some(name), None, Some(true)) => {
            let message = format!("the kubelet uses {name}, and no unit of that name starts it");
            let fix = format!("Install {name}'s unit, or make sure that something starts it.");
            Finding::warn("no-unit", When::Reboot, message, fix)
        }
        (Some(name), None, _) => {
            let others = runtime.others.join(" and ");
            let found = if others.is_empty() { "no other runtime" } else { &others };
            let message =
                format!("the kubelet is told to use {name}, which is not installed; found {found}");
            let fix = if others.is_empty() {
                format!("Install {name}.")
            } else if facts.platform()?.cluster.node_group_files.is_empty() {
                format!("Install {name}, or point the kubelet at {others}.")
            } else {
                format!(
                    "Install {name}, or choose a node group for {others}: those for CRI-O end in \
                     -crio."
                )
            };
            Finding::fail("not-installed", when, message, fix)
        }
        (_, _, Some(false)) => {
            let message = format!("the kubelet's runtime socket {socket} does not exist");
            Finding::fail("no-socket", when, message, "Correct the endpoint, or start the runtime.")
        }
        _ => return Ok(Vec::new()),
    };
    Ok(vec![Finding { origin: runtime.chosen_at.clone(), ..finding }])
}
