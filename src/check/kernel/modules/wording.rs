//! The finding for modules that the next boot goes without.

use super::Reason;
use crate::{
    check::{Finding, Status, shell_word},
    facts::{
        When,
        modules::{Modules, Need, Stage},
    },
    model::kmod::{Kind, Obstacle},
    syntax::{Origin, sysctl::swapped},
};

const MAX_NAMES: usize = 16;

pub fn finding(
    modules: &Modules,
    reason: &Reason,
    needs: &[&Need],
    (status, when): (Status, When),
    doubt: &str,
) -> Finding {
    let Need { module, user, stage, .. } = needs[0];
    let (cause, fix, origin) = match reason {
        Reason::Obstacle(obstacle) => {
            let (cause, fix) = of_obstacle(modules, obstacle, *stage);
            (cause, fix, Some(obstacle.origin.clone()))
        }
        Reason::ListMasked(origin) => {
            let fix = match origin.line {
                Some(_) => OFF_COMMAND_LINE,
                None => "Run `systemctl unmask systemd-modules-load.service`.",
            };
            ("systemd-modules-load.service is masked".into(), fix.into(), Some((*origin).clone()))
        }
        Reason::Locked(write) => (
            format!("{} stops the loading of modules on demand", swapped(&write.key)),
            "Remove this setting, or name every module that the node uses in /etc/modules-load.d."
                .into(),
            Some(write.origin.clone()),
        ),
        Reason::NoModprobe(path) => (
            format!("{path} does not exist"),
            "Install the package kmod again.".into(),
            Some(Origin::file(*path)),
        ),
        Reason::NotRequested => {
            let miss = modules.near_miss.as_ref();
            let cause = miss.map_or("no file in modules-load.d names it", |miss| miss.value);
            let fix = format!(
                "Run `echo {module} >/etc/modules-load.d/{module}.conf` and `modprobe {module}`."
            );
            (cause.into(), fix, miss.map(|miss| miss.origin.clone()))
        }
    };
    let lead = match (when, status) {
        (When::Now, Status::Warn | Status::Fail) => {
            format!("{module} is not loaded, and {user} needs it")
        }
        _ => format!("the next boot does not load {module}, which {user} needs"),
    };
    let doubt = if doubt.is_empty() { String::new() } else { format!(", {doubt}") };
    let others = Vec::from_iter(needs[1..].iter().take(MAX_NAMES).map(|need| need.module.as_str()));
    let others = match others.join(", ") {
        names if names.is_empty() => names,
        names => format!("; the same goes for {names}"),
    };
    let message = format!("{lead}{doubt}: {cause}{others}");
    if status == Status::Pass {
        return Finding::note(message);
    }
    Finding { origin, ..Finding::new("module", status, when, message, fix) }
}

const OFF_COMMAND_LINE: &str =
    "Take it off the kernel's command line, in the boot loader's config.";

fn of_obstacle(modules: &Modules, obstacle: &Obstacle, stage: Stage) -> (String, String) {
    let Obstacle { module, kind, origin } = obstacle;
    let release = modules.kmod.tree.as_ref().map_or("", |tree| &tree.release);
    let is_in_file = origin.path.contains("/modprobe.d/");
    let undo = match stage {
        _ if !is_in_file => OFF_COMMAND_LINE,
        Stage::Initrd => "Remove this line, and make the initrd anew.",
        _ => "Remove this line.",
    };
    let depmod = format!("`depmod {}`", shell_word(release));
    let (cause, fix) = match kind {
        Kind::Blacklist if is_in_file => {
            (format!("`blacklist {module}` holds it back"), undo.into())
        }
        Kind::Blacklist => (format!("`modprobe.blacklist=` names {module}"), undo.into()),
        Kind::Refused => {
            (format!("`module_blacklist=` makes the kernel refuse {module}"), undo.into())
        }
        Kind::Install => (
            format!("`install` runs a command that loads nothing in place of {module}"),
            undo.into(),
        ),
        Kind::Script => (format!("`install` runs a command in place of {module}"), undo.into()),
        Kind::Alias => (format!("`alias` makes {module} the name of something else"), undo.into()),
        Kind::BadOption(key) => (
            format!("the kernel rejects this value for {key} of {module}"),
            format!(
                "Write {key}=VALUE, with a value like that in /sys/module/{module}/parameters/{key}."
            ),
        ),
        Kind::Missing => (
            format!("kernel {release} has no such module"),
            format!(
                "Install the package that has it for that kernel and run {depmod}, or boot a kernel that has it."
            ),
        ),
        Kind::LostFile => (
            format!("the file of {module} is missing or empty"),
            format!("Install the modules of kernel {release} again."),
        ),
        Kind::LostIndex => (
            format!("this index of kernel {release}'s modules is missing or empty"),
            format!("Run {depmod}."),
        ),
    };
    (cause, fix)
}
