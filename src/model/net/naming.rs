//! The name that udev gives an interface at boot, as in systemd's `link-config.c`.
//!
//! udev may see an interface twice: in the initrd, with the files that were there when that was
//! built, and again on the real root.

use super::{Interface, config::Config, is_like};
use crate::syntax::{Located, Origin, udev::Rule};

/// What one run of udev goes by.
#[derive(Default)]
pub struct Udev {
    /// In the order of their names.
    pub links: Vec<Config>,
    /// Those that give a name, each with its file.
    pub rules: Vec<(String, Rule)>,
}

pub struct Naming {
    pub initrd: Udev,
    /// The initrd is known to hold the drivers of the network.
    pub initrd_has_drivers: bool,
    pub root: Udev,
    /// False with `net.ifnames=0`.
    pub has_policy: bool,
    /// Where the next command line differs in that from today's.
    pub policy_changed_at: Option<Origin>,
}

#[derive(Clone)]
struct Named {
    name: String,
    is_kernels: bool,
    alternatives: Vec<String>,
    /// The line that spells the name out.
    given_at: Option<Origin>,
    link: Option<String>,
}

impl Naming {
    /// `kernel_name` is such as `eth0`. A name changes only where a cause shows, since other programs
    /// than udev rename interfaces too.
    pub fn apply(&self, interface: &mut Interface, kernel_name: &str) {
        let fresh = Named {
            name: kernel_name.to_owned(),
            is_kernels: true,
            alternatives: Vec::new(),
            given_at: None,
            link: None,
        };
        let early = self.pass(&self.initrd, interface, fresh.clone());
        let twice = self.pass(&self.root, interface, early);
        let once = (!self.initrd_has_drivers).then(|| self.pass(&self.root, interface, fresh));

        let link_now = interface.properties.get("ID_NET_LINK_FILE");
        let other_link = link_now.filter(|now| twice.link.as_deref().map(bare) != Some(bare(now)));
        let by_link = other_link.map(|now| Origin::file(twice.link.as_ref().unwrap_or(now)));
        let is_foreseeable = !interface.properties.is_empty() || !self.has_policy;
        let by_policy = self.policy_changed_at.clone().filter(|_| is_foreseeable);
        let cause = twice.given_at.clone().or(by_policy).or(by_link);

        let mut names = twice.alternatives;
        names.extend(
            once.into_iter().flat_map(|once| once.alternatives.into_iter().chain([once.name])),
        );
        // The initrd may still hold a file that has gone from the disk.
        let has_gone = |now: &String| !self.root.links.iter().any(|link| link.path == *now);
        if other_link.is_some_and(|now| now.starts_with("/etc/") && has_gone(now)) {
            names.push(interface.name.clone());
        }
        if let Some(origin) = cause.filter(|_| twice.name != interface.name) {
            interface.renamed = Some(Located { value: twice.name, origin });
        }
        names.retain(|name| name != interface.next_name());
        names.sort();
        names.dedup();
        interface.alternative_names = names;
    }

    fn pass(&self, udev: &Udev, interface: &Interface, before: Named) -> Named {
        let link = udev.links.iter().find(|link| {
            link.matches(interface, "OriginalName", &[&before.name]).unwrap_or_else(|| {
                interface.properties.get("ID_NET_LINK_FILE") == Some(&link.path)
                    || link.last("Link", "Name").is_some_and(|name| name.value == interface.name)
            })
        });
        let by_policy = link.filter(|_| self.has_policy).and_then(|link| {
            link.words("Link", "NamePolicy").iter().find_map(|policy| match *policy {
                "keep" => (!before.is_kernels).then(|| before.name.clone()),
                policy => predictable(interface, policy),
            })
        });
        let by_link =
            link.and_then(|link| link.last("Link", "Name")).filter(|_| by_policy.is_none());
        let by_link = by_link.map(|name| (name.value.clone(), name.origin.clone()));
        let by_rule = udev.rules.iter().rfind(|(_, rule)| fits(rule, interface, &before.name));
        let by_rule =
            by_rule.map(|(path, rule)| (rule.name.clone(), Origin::line(path, rule.line)));

        let mut after = Named { link: link.map(|link| link.path.clone()), ..before.clone() };
        match (by_rule.or(by_link).filter(|(name, _)| is_valid(name)), by_policy) {
            (Some((name, origin)), _) => (after.name, after.given_at) = (name, Some(origin)),
            (None, Some(name)) => after.name = name,
            (None, None) => {}
        }
        after.is_kernels &= after.name == before.name;
        if let Some(link) = link {
            let policies = link.words("Link", "AlternativeNamesPolicy");
            let given = link.words("Link", "AlternativeName").into_iter().map(str::to_owned);
            let all =
                policies.iter().filter_map(|policy| predictable(interface, policy)).chain(given);
            after.alternatives.extend(all.filter(|name| *name != after.name));
        }
        after
    }
}

/// `/lib` is `/usr/lib`.
fn bare(path: &str) -> &str {
    path.trim_start_matches("/usr")
}

fn is_valid(name: &str) -> bool {
    (1..16).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_graphic() && !":/%$".contains(c))
}

fn predictable(interface: &Interface, policy: &str) -> Option<String> {
    // Without udev's database, today's name is the best guess at each.
    if interface.properties.is_empty() {
        return interface.name.starts_with("en").then(|| interface.name.clone());
    }
    let suffix = if policy == "database" { "FROM_DATABASE".into() } else { policy.to_uppercase() };
    interface.properties.get(&format!("ID_NET_NAME_{suffix}")).cloned()
}

/// A rule that asks for what was not seen fits if it gives today's name.
fn fits(rule: &Rule, interface: &Interface, name: &str) -> bool {
    rule.conditions.iter().all(|condition| {
        let value = match &*condition.key {
            "SUBSYSTEM" => Some("net"),
            "ACTION" => Some("add"),
            "KERNEL" => Some(name),
            "NAME" => Some(""),
            "ATTR{type}" => Some("1"),
            "ATTR{dev_id}" => Some("0x0"),
            "ATTR{address}" | "ATTRS{address}" => interface.permanent_mac.as_deref(),
            "DRIVERS" if condition.pattern == "?*" => Some("any"),
            "DRIVERS" => interface.driver.as_deref().filter(|own| is_like(&condition.pattern, own)),
            key => (key.strip_prefix("ENV{").and_then(|key| key.strip_suffix('}')))
                .and_then(|key| interface.properties.get(key).map(String::as_str)),
        };
        value.map_or(rule.name == interface.name, |value| {
            condition.pattern.split('|').any(|pattern| is_like(pattern, value))
                != condition.is_negated
        })
    })
}
