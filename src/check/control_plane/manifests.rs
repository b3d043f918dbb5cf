//! control-plane.manifests

use std::{collections::BTreeSet, path::Path};

use super::bites;
use crate::{
    check::{Cause, Check, Finding, Outcome, Scope, Status, shell_word},
    config::Config,
    facts::{
        Facts, Topic, When,
        static_pods::{Lack, LackKind, StaticPod, StaticPods},
    },
    model::{Gap, static_pod::REFUSED_FROM},
    syntax::{Located, Origin},
};

pub const CHECK: Check = Check {
    id: "control-plane.manifests",
    title: "Each static pod loads, once, with the files that it names",
    explain: "\
## What it looks at
Every file in the kubelet's static pod path whose name does not start with a dot,
on workers too. Each must be one valid pod, with a name that no other file has.
Its hostPath volumes must be there and of their type, and a volume must hold each
file that a flag of the API server, the controllers, the scheduler, etcd or
kube-proxy names. A fault in one of those five fails; in another pod it warns.
With `--upgrade-to`, their flags and feature gates must outlast the upgrade.

## Why it matters
The kubelet only logs a manifest that it refuses, and stops the pod within 20
seconds. It reads backups too, and the last file by name wins, so
`kube-apiserver.yaml.bak` silently undoes an edit or an upgrade. A running pod
does not miss a file until its container next starts.

## How to fix it
Keep backups outside the directory. Correct or restore the file; the kubelet
loads it by itself. `kubeadm upgrade` leaves the old manifests in
`/etc/kubernetes/tmp`.",
    scope: Scope::Start,
    needs: &[Topic::StaticPods],
    run,
};

const KUBELETS_TOO: &[Cause] = &[Cause {
    check: "kubelet.args",
    least: Status::Fail,
    events: When::TODAY,
    why: "the kubelet lacks the same file",
}];

fn run(facts: &Facts, _: &Config) -> Outcome {
    let pods = facts.static_pods.get()?;
    let is_empty = pods.files.is_empty() && pods.unread.is_empty();
    match pods.is_read.get() {
        Ok(true) if is_empty => return Err(Gap::skip(format!("{} holds no pod", pods.directory))),
        Ok(true) => {}
        Ok(false) => return not_read(facts, pods),
        // A copy that lacks the kubelet's config still shows the manifests.
        Err(Gap::Skip(_)) if !is_empty => {}
        Err(gap) => return Err(gap),
    }
    let (mut findings, mut reported) = (Vec::new(), BTreeSet::new());
    for file in &pods.files {
        findings.extend(refused(facts, pods, file).or_else(|| duplicate(pods, file)));
        if file.loaded().is_none() {
            continue;
        }
        let new = file.lacks.iter().filter(|lack| reported.insert(&lack.value.path));
        findings.extend(new.map(|lack| lacking(facts, file, lack)));
        findings.extend(file.manifest.second_pod.as_ref().map(|origin| {
            let message = "the kubelet reads only a file's first pod, so this one does not run";
            Finding::warn("several-pods", When::Now, message, "Give it a file of its own.")
                .at(origin)
        }));
        findings.extend(refused_later(facts, file));
        findings.extend(flags_refused_later(facts, file));
    }
    let gaps = pods.unread.iter().chain(&pods.unseen);
    findings.extend(gaps.filter_map(|gap| Finding::of_gap(When::Now, gap.clone())));
    Ok(findings)
}

fn not_read(facts: &Facts, pods: &StaticPods) -> Outcome {
    let Some(command) = pods.commands().next() else {
        return Err(Gap::skip("the kubelet has no static pod path"));
    };
    let message = format!(
        "the kubelet's settings name no static pod path, so it will not run {}",
        command.program
    );
    let fix = format!(
        "Set `staticPodPath: {}` in the kubelet's config, or remove the manifests if they are left \
         over.",
        pods.directory
    );
    let origin = Origin::file(&command.origin.path);
    Ok(vec![Finding::fail("no-pod-path", facts.kubelet.get()?.bites(), message, fix).at(&origin)])
}

/// The cluster can do without any pod but those of its own programs.
fn severity(file: &StaticPod) -> Status {
    if file.manifest.meant_for.is_some() { Status::Fail } else { Status::Warn }
}

fn move_away(pods: &StaticPods, path: &str) -> String {
    let outside = Path::new(&pods.directory).parent().unwrap_or(Path::new("/"));
    format!("`mv -i {} {}`", shell_word(path), shell_word(&outside.to_string_lossy()))
}

fn refused(facts: &Facts, pods: &StaticPods, file: &StaticPod) -> Option<Finding> {
    let Located { value: why, origin } = file.manifest.refusal.as_ref()?;
    let (path, lost) = (&file.manifest.path, pods.lost_with(file));
    let away = move_away(pods, path);
    let fix = match facts.platform() {
        Ok(platform) if file.is_rewritten => {
            format!("Run {away}. {}", platform.cluster.hosting.rewrite)
        }
        _ if lost.is_some() => {
            "Correct it, or restore it; the kubelet then loads it by itself.".into()
        }
        _ => format!("Correct it, or if it is not meant to run: {away}"),
    };
    let finding = match lost {
        Some(program) => Finding::fail(
            "not-run",
            When::Now,
            format!("the kubelet does not run {program}: {path} {why}"),
            fix,
        ),
        None => Finding::warn(
            "refused",
            When::Now,
            format!("the kubelet refuses {path}, which {why}"),
            fix,
        ),
    };
    Some(finding.at(origin))
}

/// Of the files with one pod, that with the shortest name is taken for the original.
fn duplicate(pods: &StaticPods, file: &StaticPod) -> Option<Finding> {
    let name = file.manifest.accepted()?.name.as_ref()?;
    let manifests = pods.files.iter().map(|other| &other.manifest);
    let mut same =
        manifests.filter(|other| other.accepted().is_some_and(|p| p.name.as_ref() == Some(name)));
    let (original, winner) = (same.clone().min_by_key(|one| one.path.len())?, same.next_back()?);
    let path = &file.manifest.path;
    let message = format!(
        "{path} has the same pod, {name}, as {}; the kubelet runs the one in {}",
        original.path, winner.path
    );
    let fix =
        format!("Keep one file for the pod. If this is the backup: {}", move_away(pods, path));
    (original.path != *path)
        .then(|| Finding::warn("doubled-pod", When::Now, message, fix).at(&Origin::file(path)))
}

fn lacking(facts: &Facts, file: &StaticPod, lack: &Located<Lack>) -> Finding {
    let Lack { path, flag, kind } = &lack.value;
    let program = file.manifest.meant_for;
    let pod = file.loaded().and_then(|pod| pod.name.as_deref()).unwrap_or_default();
    let by = flag.map_or("a hostPath volume".into(), |flag| format!("--{flag}"));
    let restore = || format!("Restore {path}, or correct the path in the manifest.");
    let (what, fix) = match kind {
        LackKind::Missing => ("does not exist", restore()),
        LackKind::Unusable(why) => (why.as_str(), restore()),
        LackKind::NotMounted => (
            "no hostPath volume of the container holds",
            format!("Add a hostPath volume and a volumeMount for {path}."),
        ),
    };
    let message = format!("the pod {pod} cannot start: {by} needs {path}, which {what}");
    let finding = Finding::new("missing-file", severity(file), bites(facts, program), message, fix)
        .at(&lack.origin);
    let kubelets = facts.kubelet.known().and_then(|kubelet| {
        kubelet.setting("client-ca-file", "authentication.x509.clientCAFile").ok()?
    });
    let is_kubelets = facts.live && kubelets.is_some_and(|own| own.value == *path);
    if is_kubelets && *kind == LackKind::Missing { finding.unless(KUBELETS_TOO) } else { finding }
}

fn refused_later(facts: &Facts, file: &StaticPod) -> Option<Finding> {
    let Located { value: what, origin } = file.loaded()?.api_reference.as_ref()?;
    let message =
        format!("this static pod names {what}, so a kubelet from 1.{REFUSED_FROM} refuses it");
    let fix = "Give the pod what it needs in a hostPath volume, or run it as a DaemonSet.";
    let kubelet = facts.kubelet.known()?;
    let gate = kubelet.next.known()?.gate("PreventStaticPodAPIReferences");
    if gate.is_some_and(|gate| !gate.value) {
        return None;
    }
    let finding = match kubelet.upgrade_to() {
        Some(target) if target.minor >= REFUSED_FROM => {
            Finding::new("api-reference", severity(file), When::Upgrade, message, fix)
        }
        _ if kubelet.version.known().is_none() => Finding::note(message),
        _ => return None,
    };
    Some(finding.at(origin))
}

fn flags_refused_later(facts: &Facts, file: &StaticPod) -> Vec<Finding> {
    let target = facts.kubelet.known().and_then(|kubelet| kubelet.upgrade_to());
    let (Some(target), Some(pod), false) = (target, file.loaded(), file.is_rewritten) else {
        return Vec::new();
    };
    let mut findings = Vec::new();
    for command in &pod.commands {
        for Located { value: (name, fate), origin } in command.refused_by(target.minor) {
            let message =
                format!("{name} {fate}, so {} 1.{} will not start", command.program, target.minor);
            let fix = format!("Remove {name} before the upgrade.");
            findings.push(Finding::fail("removed-name", When::Upgrade, message, fix).at(&origin));
        }
    }
    findings
}
