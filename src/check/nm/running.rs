//! nm.running

use crate::{
    check::{Check, Finding, Outcome, Scope, Status, shell_word},
    config::Config,
    facts::{Facts, Topic, When},
    model::{
        Gap,
        nm::{Boot, Device, NetworkManager, Profile, Refusal, UnitState},
    },
    syntax::Origin,
};

pub const CHECK: Check = Check {
    id: "nm.running",
    title: "NetworkManager runs the main interface, now and after a boot",
    explain: "\
## What it looks at
Whether NetworkManager runs and manages the interface with the default route,
which OpenShift needs. Wherever it does, whether the next boot brings that
interface up again: the service is enabled, its config parses and does not
leave the device alone, and a saved profile fits the device, connects by
itself, and is one that NetworkManager loads. It skips where NetworkManager is
not used.

## Why it matters
NetworkManager does not notice an edit on disk. A profile with the wrong mode,
owner or name keeps working until the next boot, and then the node comes up
with no network.

## How to fix it
Keep profiles owned by root with mode 0600, run `nmcli connection reload` after
an edit, and look for the profile in `nmcli connection show`.",
    scope: Scope::Node,
    needs: &[Topic::Platform, Topic::Host, Topic::Nm],
    run,
};

const START: &str = "Run `systemctl unmask NetworkManager; systemctl enable --now NetworkManager`.";

fn run(facts: &Facts, _: &Config) -> Outcome {
    let nm = facts.nm.get()?;
    let (needed, platform) =
        (facts.platform()?.network.needs_network_manager, facts.platform()?.title);
    let Some(service) = &nm.service else {
        if needed && facts.live {
            let fix =
                "Install NetworkManager, give it a profile for the main interface, and enable it.";
            return Ok(vec![Finding::fail(
                "not-installed",
                When::Now,
                format!("NetworkManager is not installed, and {platform} needs it"),
                fix,
            )]);
        }
        return Err(Gap::skip("NetworkManager is not installed"));
    };
    let running = nm.running.if_any()?;
    if running.is_none_or(Option::is_none) && !service.enabled && !needed {
        return Err(Gap::skip("NetworkManager is not used"));
    }
    let broken = |when| {
        let fault = nm.config.known()?.broken.as_ref()?;
        let message = format!("NetworkManager cannot start with this file: {}", fault.value);
        Some(
            Finding::fail("syntax", when, message, "Correct the file, or remove it.")
                .at(&fault.origin),
        )
    };
    let running = match running {
        Some(Some(running)) => running,
        Some(None) => {
            let status = if needed { Status::Fail } else { Status::Warn };
            let why = if needed { format!("{platform} needs it") } else { "it is enabled".into() };
            let down = Finding::new(
                "not-running",
                status,
                When::Now,
                format!("NetworkManager is not running, though {why}"),
                START,
            );
            return Ok(vec![broken(When::Now).unwrap_or(down)]);
        }
        None => {
            let fault = disabled(service).or_else(|| broken(When::Reboot));
            let findings =
                fault.map_or_else(|| refused_on_disk(nm, needed), |fault| Ok(vec![fault]))?;
            return if findings.is_empty() { Err(Gap::live_only()) } else { Ok(findings) };
        }
    };

    let routed = facts.host.get()?.main_interface.as_ref().map(|main| &main.name);
    let is_main = |device: &Device| routed.map_or(device.is_main, |name| *name == device.name);
    let devices = &running.devices;
    let main = devices.iter().find(|device| is_main(device));
    let mut findings = Vec::new();
    if main.is_none_or(|main| main.generated) && (needed || main.is_some() || routed.is_none()) {
        let meant = |p: &&Profile| p.interface.as_ref().zip(routed).is_none_or(|(a, b)| a == b);
        let profiles = nm.profiles.known().into_iter().flatten().filter(meant);
        let status = if main.is_some() { Status::Warn } else { Status::Fail };
        findings
            .extend(profiles.filter(|p| is_faulty(p)).map(|p| unused(p, status, When::Now, "")));
    }
    if main.is_none() && findings.is_empty() {
        if needed {
            let which = routed.map_or("any interface with a default route", String::as_str);
            let fix = "Remove NM_CONTROLLED=no or the unmanaged-devices entry for it, and give \
                       it a profile.";
            let message =
                format!("NetworkManager does not manage {which}, and {platform} needs it to");
            return Ok(vec![Finding::fail("unmanaged", When::Now, message, fix)]);
        } else if devices.is_empty() {
            return Err(Gap::skip("NetworkManager runs, and manages no interface"));
        }
    }
    if let Some(fault) =
        disabled(service).or_else(|| broken(When::Reboot)).or_else(|| switched_off(nm))
    {
        let status = if main.is_some() { Status::Fail } else { Status::Warn };
        return Ok(vec![Finding { status, ..fault }]);
    }
    for device in devices {
        match nm.at_boot(device, devices) {
            Ok(boot) => findings.extend(stays_down(device, &boot, is_main(device))),
            Err(gap) => {
                return Ok(findings
                    .into_iter()
                    .chain(Finding::of_gap(When::Reboot, gap))
                    .collect());
            }
        }
    }
    Ok(findings)
}

fn disabled(service: &UnitState) -> Option<Finding> {
    let state = if service.masked { "masked" } else { "disabled" };
    let message =
        format!("NetworkManager is {state}, so the next boot does not bring up its interfaces");
    let fix = "Run `systemctl unmask NetworkManager; systemctl enable NetworkManager`.";
    (!service.enabled).then(|| {
        Finding::fail("not-enabled", When::Reboot, message, fix).at(&Origin::file(&service.path))
    })
}

fn switched_off(nm: &NetworkManager) -> Option<Finding> {
    let origin = nm.config.known()?.switched_off.as_ref()?;
    let message = "networking is saved as off, so the next boot brings up no interface";
    Some(
        Finding::fail(
            "networking-off",
            When::Reboot,
            message,
            "Set NetworkingEnabled=true on this line.",
        )
        .at(origin),
    )
}

/// Refused by mistake, as a backup or another program's file is not.
fn is_faulty(profile: &Profile) -> bool {
    let by_mistake =
        matches!(profile.refused, Some(Refusal::Mode | Refusal::Owner | Refusal::Invalid { .. }));
    by_mistake && !profile.volatile
}

/// In a copy: the refused profiles of interfaces that have no other.
fn refused_on_disk(nm: &NetworkManager, needed: bool) -> Outcome {
    let profiles = nm.profiles.get()?;
    let served = profiles.iter().filter(|profile| profile.loads_at_boot() && profile.autoconnect);
    let served: std::collections::HashSet<_> = served.map(|profile| &profile.interface).collect();
    let status = if served.is_empty() { Status::Fail } else { Status::Warn };
    let matters = |profile: &&Profile| {
        let released = matches!(profile.refused, Some(Refusal::NotControlled(_)));
        let idle = profile.loads_at_boot() && !profile.autoconnect;
        let leaves_none = needed && served.is_empty() && (released || idle);
        leaves_none || is_faulty(profile) && !served.contains(&profile.interface)
    };
    Ok(profiles.iter().filter(matters).map(|p| unused(p, status, When::Reboot, "")).collect())
}

/// Another interface may be meant to last only until the next boot, so only a mistake counts.
fn stays_down(device: &Device, boot: &Boot, is_main: bool) -> Option<Finding> {
    let lead = format!("{} stays down at the next boot: ", device.name);
    let save = format!(
        "Run `nmcli connection modify {} connection.autoconnect yes`, which saves the profile in \
         force.",
        shell_word(&device.uuid)
    );
    match boot {
        Boot::Down(Some(profile)) if is_main || is_faulty(profile) => {
            let status = if is_main { Status::Fail } else { Status::Warn };
            let finding = unused(profile, status, When::Reboot, &lead);
            Some(if profile.volatile { Finding { fix: save, ..finding } } else { finding })
        }
        Boot::Down(None) if is_main => {
            let finding = Finding::fail(
                "unsaved-profile",
                When::Reboot,
                lead + "its profile is not on disk",
                save,
            );
            Some(Finding { origin: device.file.as_ref().map(Origin::file), ..finding })
        }
        Boot::Unmanaged(origin) if is_main => {
            let fix = "Take the device out of this setting.";
            Some(
                Finding::fail(
                    "unmanaged",
                    When::Reboot,
                    lead + "this setting makes it unmanaged",
                    fix,
                )
                .at(origin),
            )
        }
        _ => None,
    }
}

/// Says why NetworkManager does not bring a profile up.
fn unused(profile: &Profile, status: Status, when: When, lead: &str) -> Finding {
    let path = shell_word(&profile.path);
    let refuses = |why: &str| format!("NetworkManager refuses this profile because {why}");
    let (why, fix, line) = match &profile.refused {
        Some(Refusal::Mode) => {
            (refuses("its mode gives others permission"), format!("Run `chmod 600 {path}`."), None)
        }
        Some(Refusal::Owner) => {
            (refuses("its owner is not root"), format!("Run `chown root {path}`."), None)
        }
        Some(Refusal::Name) => (
            refuses("it is named like a backup"),
            "Rename it to end in .nmconnection.".into(),
            None,
        ),
        Some(Refusal::NoPlugin) => (
            refuses("the ifcfg-rh plugin is off"),
            "Add ifcfg-rh to `plugins` in NetworkManager.conf.".into(),
            None,
        ),
        Some(Refusal::Invalid { line, cause }) => {
            (refuses(cause), "Correct it, then run `nmcli connection reload`.".into(), *line)
        }
        Some(Refusal::NotControlled(line)) => (
            "NM_CONTROLLED=no keeps NetworkManager off the interface".into(),
            "Remove this line.".into(),
            Some(*line),
        ),
        None if profile.volatile => {
            ("this profile is in /run, which a boot empties".into(), String::new(), None)
        }
        None if profile.shadowed => (
            "another file with this UUID hides this profile".into(),
            "Remove the other file.".into(),
            None,
        ),
        None if !profile.autoconnect => (
            "this profile does not autoconnect at boot".into(),
            "Remove this line.".into(),
            profile.autoconnect_line,
        ),
        None => (
            "this profile no longer fits the device".into(),
            "Correct its interface name, type or MAC address.".into(),
            None,
        ),
    };
    Finding::new("unusable-profile", status, when, format!("{lead}{why}"), fix)
        .at(&Origin { path: profile.path.clone(), line })
}
