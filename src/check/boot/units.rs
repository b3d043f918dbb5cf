//! boot.units

use crate::{
    check::{Check, Finding, Outcome, Scope, shell_word},
    config::Config,
    facts::{
        Facts, Topic, When,
        boot_units::{Certainty, Fault, Obstacle, Through},
    },
    model::Gap,
};

pub const CHECK: Check = Check {
    id: "boot.units",
    title: "The next boot starts the kubelet, its runtime and the services that they need",
    explain: "\
## What it looks at
The jobs that systemd will queue for the default target, or for the one on the next kernel
command line. It follows the kubelet, the runtime, udev, D-Bus, and parts of the cluster that
run as services, such as kube-proxy, through:

- links, aliases, templates, masks, and required units that are missing;
- `Conflicts=` and ordering cycles, with the dependencies that systemd and fstab add. systemd
  breaks a cycle at a job of its own choice, so one that can cost the node fails;
- conditions and assertions on paths, mounts, the host's name and the kernel command line;
- a required unit that lacks its program, user or environment file, always fails, or has failed;
- an earlier unit that never finishes starting, and one that stops them or turns swap on;
- a kubelet that gives up before its runtime answers, or that its unit's sandbox shuts in;
- units, programs, config and credentials under `/run`, on a tmpfs or in a place that
  `tmpfiles.d` clears, unless `tmpfiles.d` or a command of the boot names them again;
- flannel's `subnet.env` on a node that runs no flanneld.

It reads shell scripts up to their first branch, and runs nothing. A command that fails for a
reason of its own and has not been tried, or that waits for another host, is not foreseen. Where a program that it cannot
read runs just before a unit, a file that the unit will lack is only a note.

## Why it matters
A service that was started by hand runs on, whatever its unit says. Order, conflicts and the
loss of `/run` count only at a boot, often months after the edit.

## How to fix it
Correct the line that the finding names, and run `systemctl daemon-reload`. Move a file that
the node needs to a disk, or have `tmpfiles.d` make it.",
    scope: Scope::Boot,
    needs: &[Topic::BootUnits],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let boot = facts.boot_units.get()?;
    let mut gaps = boot.gaps.clone();
    // A unit that cannot be read is among both.
    if !gaps.iter().any(|gap| matches!(gap, Gap::Unknown(_))) {
        gaps.extend(facts.unread_scripts());
    }
    let gaps = gaps.into_iter().filter_map(|gap| Finding::of_gap(When::Reboot, gap));
    Ok(boot.obstacles.iter().map(finding).chain(gaps).collect())
}

fn finding(obstacle: &Obstacle) -> Finding {
    let Obstacle { unit, through, fault, origin, certainty } = obstacle;
    let (subject, culprit) = match through {
        None => ("it".to_owned(), unit),
        Some(Through::Required(other)) => (format!("it requires {other}, which"), other),
        Some(Through::OrderedBefore(other)) => (format!("it waits for {other}, which"), other),
    };
    let (predicate, fix) = explain(fault, &shell_word(culprit));
    let is_sure = *certainty == Certainty::Certain && !matches!(fault, Fault::Cycle(_));
    let verb = if is_sure { "will" } else { "may" };
    let message = format!("after the next boot, {unit} {verb} not work: {subject} {predicate}");
    let finding = match certainty {
        Certainty::Certain => Finding::fail("unit-blocked", When::Reboot, message, fix),
        Certainty::Likely => Finding::warn("unit-at-risk", When::Reboot, message, fix),
        Certainty::Doubtful => {
            Finding::note(format!("{message}; a program that runs at boot may see to that"))
        }
    };
    Finding { origin: origin.clone(), ..finding }
}

/// What follows "it" in the message, and the fix. `unit` has the fault.
fn explain(fault: &Fault, unit: &str) -> (String, String) {
    let remove = "Correct or remove this line, and run `systemctl daemon-reload`.".to_owned();
    match fault {
        Fault::WrongTarget(target) => (
            format!("is no part of {target}, which the boot goes to"),
            "Run `systemctl set-default multi-user.target`, and name no other target on the kernel \
             command line."
                .into(),
        ),
        Fault::NotWanted(target) => (
            format!("is not enabled for {target}, so nothing starts it"),
            format!("Run `systemctl add-wants multi-user.target {unit}`."),
        ),
        Fault::Masked => (
            "is masked".into(),
            format!(
                "Run `systemctl unmask {unit}`, or take its `systemd.mask=` off the kernel command \
                 line."
            ),
        ),
        Fault::NotFound => {
            ("does not exist".into(), format!("Restore {unit}, or remove what names it here."))
        }
        Fault::Rejected(cause) => {
            (format!("does not load: {cause}"), "Correct the unit's file.".into())
        }
        Fault::Lost { what, path, why } => (
            format!("needs its {what}, and {path} is {why}, with nothing to write it again"),
            format!("Keep the {what} on a disk, or have it written at each boot."),
        ),
        Fault::Lacks { what, name, problem } => (
            format!("needs the {what} {name}, which {problem}"),
            format!("Restore the {what}, or correct this line."),
        ),
        Fault::Unmet { setting, why } => (format!("will not get past {setting}, as {why}"), remove),
        Fault::Fails(key) => (format!("has an {key}= command that always fails"), remove),
        Fault::HasFailed => (
            "failed at its last start".into(),
            format!("Put right what `journalctl -u {unit}` shows and start it, or write `Wants=`."),
        ),
        Fault::NeverReady(why) => (
            format!("never finishes starting: {why}"),
            format!("Make this command end. If it is the daemon of {unit}, set `Type=simple`."),
        ),
        Fault::NotStarted => (
            "is not enabled, and Requisite= starts nothing".into(),
            format!("Run `systemctl enable {unit}`, or write `Requires=`."),
        ),
        Fault::Ends => (
            "exits once it has run, and BindsTo= stops both".into(),
            format!("Set `RemainAfterExit=yes` in {unit}, or write `Requires=`."),
        ),
        Fault::Cycle(units) => (
            format!(
                "is in an ordering cycle, which systemd breaks by leaving out a unit: {} waits for {}",
                units.join(" waits for "),
                units[0]
            ),
            "Remove one `After=` or `Before=` of the cycle, and run `systemctl daemon-reload`."
                .into(),
        ),
        Fault::Conflict(other) => (
            format!("conflicts with {other}, which the boot starts in its place"),
            format!("Remove this line, or run `systemctl disable {}`.", shell_word(other)),
        ),
        Fault::StoppedBy(other) => (
            format!("is stopped by a command of {other}"),
            format!("Remove that command, or run `systemctl disable {}`.", shell_word(other)),
        ),
        Fault::SwapFrom(other) => (
            format!("refuses swap, which {other} turns on"),
            format!("Keep {other} from turning swap on, or set `failSwapOn: false`."),
        ),
        Fault::Race { runtime, starts } => (
            format!(
                "is not ordered after {runtime}, exits while that is not up, and {}",
                match starts {
                    1 => "is not restarted".to_owned(),
                    _ => format!("is given up after {starts} starts"),
                }
            ),
            format!(
                "In a drop-in, set `After={runtime}` and `StartLimitIntervalSec=0` under [Unit], \
                 and `Restart=always` under [Service]."
            ),
        ),
        Fault::Confined { setting, why } => (format!("runs under {setting}, which {why}"), remove),
        Fault::LostFlag { flag, path } => (
            format!("gets --{flag} only from {path}, which the boot takes away"),
            "Set the flag in a file under /etc.".into(),
        ),
    }
}
