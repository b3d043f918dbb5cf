//! The finding for a change that the next boot makes to the search list.

use super::{
    DomainChange,
    cause::{Divergence, Step},
    entries, search_origin,
};
use crate::{
    check::{Finding, dns::listed, shell_word},
    facts::{Facts, When},
    model::{
        Gap,
        names::normal_domain,
        nm::{Boot, ResolverForecast},
    },
};

pub(super) fn describe(
    facts: &Facts,
    forecast: &ResolverForecast,
    cause: Divergence,
    change: &DomainChange,
) -> Result<Finding, Gap> {
    let (gained, lost) = (listed(&change.gained), listed(&change.lost));
    let effect = match (&*gained, &*lost) {
        ("", "") => format!("reorders the search list to {}", listed(&forecast.next.search)),
        (_, "") => format!("adds {gained} to the search list"),
        ("", _) => format!("drops {lost} from the search list"),
        _ => format!("drops {lost} from the search list and adds {gained}"),
    };
    let place = if let Divergence::Device(index, _) = cause { index } else { 0 };
    let (device, boot) = forecast.boots.get(place).map(|(device, boot)| (device, boot)).unzip();
    let (uuid, name) = device.map_or(("PROFILE", "DEVICE"), |device| (&device.uuid, &device.name));
    let modify = format!("nmcli connection modify {}", shell_word(uuid));
    let reapply = format!("`nmcli device reapply {}`", shell_word(name));
    let keep = match change.lost.join(",") {
        list if list.is_empty() => list,
        list => format!("To keep it, run `{modify} +ipv4.dns-search {}`. ", shell_word(&list)),
    };
    let (why, fix) = match cause {
        Divergence::Device(_, Step::NotApplied) if change.lost.is_empty() => (
            format!("the profile was modified and never applied to {name}"),
            format!("Run {reapply}."),
        ),
        Divergence::Device(_, Step::NotApplied) => (
            format!("the settings in force on {name} are not its profile's"),
            format!("{keep}To apply the profile now, run {reapply}."),
        ),
        Divergence::Device(_, Step::NotSaved) => (
            format!("the settings of {name} were never saved for the next boot"),
            format!("Run `{modify} connection.autoconnect yes`, which saves them."),
        ),
        Divergence::Device(_, Step::NotReloaded) => (
            "the file was edited and never reloaded".into(),
            format!("{keep}To apply the file now, run `nmcli connection reload`, then {reapply}."),
        ),
        Divergence::Device(_, Step::OtherProfile) => (
            format!("it gives {name} this profile, and not the one in force"),
            // Deleting this one would leave the device none, if the other is not saved.
            format!(
                "To keep the one in force, run `{modify} connection.autoconnect yes \
                 connection.autoconnect-priority {}`.",
                match boot {
                    Some(Boot::Profile(profile)) => profile.priority.clamp(0, 998) + 1,
                    _ => 1,
                }
            ),
        ),
        Divergence::Global => (
            "the global DNS settings on disk are not those in force".into(),
            "Undo the edit, or run `systemctl reload NetworkManager` to apply it now.".into(),
        ),
        Divergence::File => (
            "NetworkManager rewrites /etc/resolv.conf, which differs from its settings".into(),
            format!("{keep}To rewrite the file now, run `systemctl reload NetworkManager`."),
        ),
    };
    let origin = match (cause, boot) {
        (Divergence::Device(..), Some(Boot::Profile(profile))) => Some(search_origin(profile)),
        (Divergence::Device(..), _) => None,
        (Divergence::Global, _) => {
            facts.nm.get()?.config.get()?.global.as_ref().map(|set| set.origin.clone())
        }
        (Divergence::File, _) => {
            let is_gained = |entry: &String| change.gained.contains(&&*normal_domain(entry));
            let asks = forecast.profiles.iter().find(|p| entries(&p.settings).any(is_gained));
            // In a copy, the profile is as likely to have been edited as the resolver file.
            match asks {
                Some(profile) if !facts.live => Some(search_origin(profile)),
                _ => Some(facts.host.get()?.resolver.get()?.search_origin()),
            }
        }
    };
    // A domain that is set and missing from the file is missed already.
    let is_missed =
        cause == Divergence::File && change.lost.is_empty() && !change.gained.is_empty();
    let when = if is_missed { When::Now } else { When::Reboot };
    Ok(Finding {
        origin,
        ..Finding::warn("lost-at-boot", when, format!("the next boot {effect}: {why}"), fix)
    })
}
