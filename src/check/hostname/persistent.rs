//! hostname.persistent

use super::{joined_name, set_hostname};
use crate::{
    check::{Check, Finding, Outcome, Scope, Status},
    config::Config,
    facts::{
        Facts, Topic, When,
        host::{HOSTNAME, Host},
        kubelet::NameSource,
    },
    model::{
        Gap,
        hostname::{NextName, Source},
        names::first_label,
    },
    syntax::Origin,
};

pub const CHECK: Check = Check {
    id: "hostname.persistent",
    title: "The next boot keeps this hostname",
    explain: "\
## What it looks at
The name that the host has now, against the one that the next boot gives it:
from `/etc/hostname` as systemd reads it, the next kernel's command line,
cloud-init's config and state, and then NetworkManager or a DHCP lease. It
reads files and `uname`, asks DNS only where no name is static, and never
wakes systemd-hostnamed.

A name from cloud-init is cut to 64 characters. Plain variables in a Jinja
template are filled from the instance's data; other expressions give `unknown`.
`hostname` or `hostnamectl` in `bootcmd` or a per-boot script has the last word.
Where the script works the name out, or a condition may hold it back, it is a
note, and a change of name by the other files only warns.

It fails when the node's name would change with the hostname, and warns when
the node's name is pinned or there is no kubelet. A name from DHCP passes; one
that rests on a PTR record warns.

## Why it matters
A node that boots under another name registers as another Node, and its client
certificate no longer matches: the API server refuses it, and the old Node
stays NotReady.

## How to fix it
Run `hostnamectl set-hostname` with the name that the node joined under.
Where cloud-init renames the host, set `preserve_hostname: true` in a file under
`/etc/cloud/cloud.cfg.d` and in any user data that sets that key.",
    scope: Scope::Node,
    needs: &[Topic::Ptr, Topic::Nm],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let host = facts.host.get()?;
    let current = host.real_name()?;
    let NextName { name, source } = match facts.next_hostname() {
        Err(Gap::Unknown(why)) => return Ok(vec![Finding::unknown(When::Reboot, why)]),
        other => other?,
    };
    // DHCP clients and their hooks may keep only the first label.
    let is_kept = |next: &String| {
        next.eq_ignore_ascii_case(current) || source == Source::Dhcp && first_label(next) == current
    };
    let script = host.boot.get()?.script.as_ref().filter(|script| script.value.is_none());
    if let Some(next) = name.filter(|next| !is_kept(next)) {
        let mut findings = renamed(facts, host, current, &next, &source);
        if let (Some(script), Some(finding)) = (script, findings.first_mut()) {
            finding.status = Status::Warn;
            finding.message += &format!(", unless the command at {} puts it right", script.origin);
        }
        return Ok(findings);
    }
    if let Some(script) = script {
        let note =
            Finding::note("cloud-init runs this command at each boot, which may name the host");
        return Ok(vec![note.at(&script.origin)]);
    }
    let finding = match source {
        Source::Ptr => Finding::warn(
            "no-static-name",
            When::Reboot,
            format!(
                "the host has no static name, so at each boot NetworkManager takes {current} from \
                 a PTR record; a change in DNS or an outage renames it"
            ),
            format!("Run {}.", set_hostname(current)),
        )
        .at(&Origin::file(HOSTNAME)),
        Source::Dhcp => Finding::note("the name comes from DHCP"),
        Source::Platform(unit) => Finding::note(format!("{unit} names the host at each boot")),
        _ => return Ok(Vec::new()),
    };
    Ok(vec![finding])
}

fn renamed(facts: &Facts, host: &Host, current: &str, next: &str, source: &Source) -> Vec<Finding> {
    let file = Origin::file(HOSTNAME);
    let (cause, origin) = match source {
        Source::Static(origin) if host.static_name_cleaned => {
            (format!("that is what systemd makes of the line in {HOSTNAME}"), origin)
        }
        Source::Static(origin) => (format!("that is the static name, in {HOSTNAME}"), origin),
        Source::CommandLine(origin) => ("the kernel's command line says so".into(), origin),
        Source::CloudInit(origin) => ("cloud-init sets that name".into(), origin),
        Source::Script(origin) => ("cloud-init runs this command at each boot".into(), origin),
        Source::Dhcp => ("no name is static, and DHCP offers that one".into(), &file),
        Source::Ptr => ("no name is static, and a PTR record gives that one".into(), &file),
        Source::Platform(_) | Source::Nothing => {
            ("no name is static, and neither DHCP nor DNS gives one".into(), &file)
        }
    };
    let mut message =
        format!("the next boot changes the hostname from {current} to {next}: {cause}");
    let impact = rename_impact(facts, next);
    let keep = match &impact {
        Ok(RenameImpact::Restores) => next,
        Ok(RenameImpact::Renames { joined: Some(name) }) if !name.eq_ignore_ascii_case(current) => {
            name
        }
        _ => current,
    };
    let fix = match source {
        Source::CloudInit(_) if keep != next => format!(
            "Set `preserve_hostname: true` in a file under /etc/cloud/cloud.cfg.d (user data \
             overrides it), and run {}.",
            set_hostname(keep)
        ),
        Source::Script(_) if keep != next => {
            format!("Remove the command, and run {}.", set_hostname(keep))
        }
        Source::CommandLine(_) if keep != next => format!(
            "Remove the name from the kernel's command line, and run {}.",
            set_hostname(keep)
        ),
        _ => format!("Run {}.", set_hostname(keep)),
    };
    let mut status = Status::Warn;
    if let Ok(RenameImpact::Renames { .. }) = &impact {
        status = Status::Fail;
        message += &match facts.kubelet.known().and_then(|k| k.certified_name.known()?.as_ref()) {
            Some(name) => {
                format!("; the client certificate is for {name}, so the node cannot rejoin")
            }
            None => "; the node's name changes with it".into(),
        };
    }
    let unseen = impact.err().and_then(|gap| Finding::of_gap(When::Reboot, gap));
    [Finding::new("renamed", status, When::Reboot, message, fix).at(origin)]
        .into_iter()
        .chain(unseen)
        .collect()
}

/// What a new hostname does to the node.
enum RenameImpact<'a> {
    Nothing,
    /// It is the name that the node joined under again.
    Restores,
    Renames {
        joined: Option<&'a str>,
    },
}

fn rename_impact<'a>(facts: &'a Facts, next: &str) -> Result<RenameImpact<'a>, Gap> {
    let kubelet = facts.kubelet.get()?;
    if kubelet.node_name.get()?.source != NameSource::Hostname {
        return Ok(RenameImpact::Nothing);
    }
    Ok(match joined_name(facts) {
        Some(name) if name.eq_ignore_ascii_case(next) => RenameImpact::Restores,
        joined => RenameImpact::Renames { joined },
    })
}
