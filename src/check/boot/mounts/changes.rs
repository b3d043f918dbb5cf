//! The words for what a boot's mounts do to something that the node needs.

use super::failures::explain;
use crate::{
    check::{Finding, Status, shell_word},
    facts::{
        When,
        mounts::{Change, Effect, Remedy, Role},
    },
};

pub fn finding(change: &Change) -> Finding {
    let (message, fix) = words(change);
    let (status, doubt) = weight(change);
    let finding = match status {
        Status::Pass => Finding::note(message + &doubt),
        _ => Finding::new("mount-changes", status, When::Reboot, message + &doubt, fix),
    };
    Finding { origin: change.origin.clone(), ..finding }
}

/// With a clause that says what may yet put it right.
fn weight(Change { need, effect, remedy, .. }: &Change) -> (Status, String) {
    let is_of_option = matches!(effect, Effect::ReadOnly | Effect::NoExec);
    match remedy {
        Some(Remedy::Mounted(origin)) => (Status::Pass, format!("; {origin} mounts it")),
        Some(Remedy::Proven) => (Status::Pass, "; this boot began that way too".into()),
        Some(Remedy::Script(origin)) => (Status::Warn, format!("; {origin} may see to that")),
        Some(Remedy::UnreadScript) => {
            (Status::Warn, "; a script that could not be read may see to that".into())
        }
        None if matches!(effect, Effect::Late { .. } | Effect::MayHide) => {
            (Status::Warn, String::new())
        }
        None if need.may_return && !is_of_option => {
            let maker = if need.role == Role::Credentials { "a new bootstrap" } else { "a pod" };
            (Status::Warn, format!("; {maker} may see to that"))
        }
        // The kubelet makes its directory anew, and only its pods' volumes suffer.
        None if need.role == Role::KubeletRoot && *effect != Effect::ReadOnly => {
            (Status::Warn, String::new())
        }
        None => (Status::Fail, String::new()),
    }
}

fn words(Change { need, point, origin, effect, .. }: &Change) -> (String, String) {
    let what = format!("{} ({})", noun(need.role), need.path);
    let is_unit = origin.as_ref().is_some_and(|origin| origin.path.contains(".mount"));
    let copy_first = "With the kubelet and the runtime stopped, copy what is there now to what \
                      will be mounted; or remove the entry.";
    match effect {
        Effect::ByHand => (
            format!("{point} holds {what}, and neither /etc/fstab nor a mount unit brings it back"),
            format!(
                "Add it to /etc/fstab; `findmnt -o SOURCE,UUID,FSTYPE {}` gives the values.",
                shell_word(point)
            ),
        ),
        Effect::NotStarted => (
            format!("{point} holds {what}, and the next boot does not start its mount"),
            if is_unit { "Enable this unit." } else { "Remove `noauto`." }.into(),
        ),
        Effect::Fails(flaw) => {
            let (cause, fix) = explain(flaw);
            (format!("the next boot cannot mount {point}, and so loses {what}: {cause}"), fix)
        }
        Effect::InMemory => (
            format!("{point} is in memory after the next boot, if at all, and so without {what}"),
            format!("Keep {} on a disk.", need.path),
        ),
        Effect::Hides => (
            format!("what the next boot mounts at {point} lacks {what}, and will hide it"),
            copy_first.into(),
        ),
        Effect::MayHide => (
            format!("the next boot mounts {point} over {what}, and may not bring a copy of it"),
            "Mount it elsewhere, and see that it holds a copy.".into(),
        ),
        Effect::ReadOnly => (
            format!("the next boot makes {point} read-only, and with it {what}"),
            "Remove the option `ro`.".into(),
        ),
        Effect::NoExec => (
            match need.role {
                Role::KubeletRoot => format!(
                    "the next boot makes {point} `noexec`, so pods cannot run programs from \
                     their volumes in {}",
                    need.path
                ),
                _ => format!("the next boot makes {point} `noexec`, so nothing can run {what}"),
            },
            "Put `exec` at the end of its options; `user` and `users` imply `noexec`.".into(),
        ),
        Effect::Late { is_network } => (
            format!(
                "{} may start before {point} is mounted, which holds {what}: the boot does not \
                 wait for a {} mount",
                need.unit,
                if *is_network { "network" } else { "`nofail`" }
            ),
            format!("Add `RequiresMountsFor={point}` under [Unit] in a drop-in of {}.", need.unit),
        ),
    }
}

fn noun(role: Role) -> &'static str {
    match role {
        Role::EtcdData => "etcd's data",
        Role::KubeletProgram => "the kubelet",
        Role::KubeletConfig => "the kubelet's config",
        Role::Credentials => "the kubelet's credentials",
        Role::StaticPods => "a static pod",
        Role::ControlPlaneFile => "a file of the control plane",
        Role::RuntimeProgram => "the runtime",
        Role::RuntimeRoot => "the runtime's images",
        Role::RuntimeConfig => "the runtime's config",
        Role::CniPlugins => "the CNI plugins",
        Role::CniConfig => "the CNI config",
        Role::KubeletRoot => "the kubelet's directory",
        Role::RuntimeState => "the runtime's state",
        Role::CniState => "the CNI's state",
        Role::PodLogs => "the pods' logs",
    }
}
