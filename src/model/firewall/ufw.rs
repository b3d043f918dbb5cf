//! What ufw loads as it starts. Follows `ufw_start` in its `ufw-init-functions`.

use super::{Ruleset, Stop};
use crate::syntax::{Located, Origin, shell};

/// A shell reads them in this order.
pub const SETTINGS: [&str; 2] = ["/etc/default/ufw", "/etc/ufw/ufw.conf"];
const DIRECTIONS: [&str; 3] = ["input", "output", "forward"];
/// The chains that each built-in one jumps to, in order.
const STAGES: [&str; 6] = ["before-logging", "before", "after", "after-logging", "reject", "track"];

/// The path and the text of each file of settings.
pub struct Settings(pub Vec<(String, String)>);

impl Settings {
    pub fn get(&self, key: &str) -> Option<Located<String>> {
        self.0.iter().rev().find_map(|(path, text)| {
            let entries = shell::parse(text);
            let entry = entries.iter().rfind(|entry| entry.key == key)?;
            // The shell keeps a carriage return in the value.
            let value = entry.value.clone().filter(|_| !entry.raw.ends_with('\r'));
            Some(Located {
                value: value.unwrap_or_default(),
                origin: Origin::line(path, entry.line),
            })
        })
    }

    /// Where a switch is on.
    pub fn is_on(&self, key: &str) -> Option<Origin> {
        self.get(key).filter(|it| ["yes", "YES"].contains(&&*it.value)).map(|it| it.origin)
    }
}

/// The files of rules, in the order in which they are loaded.
pub fn rule_files(is_ipv6: bool) -> [String; 3] {
    let six = if is_ipv6 { "6" } else { "" };
    ["before", "after", "user"].map(|name| format!("/etc/ufw/{name}{six}.rules"))
}

impl Ruleset {
    /// `files` are the paths and texts of `rule_files`. A file that is refused stops neither the
    /// others nor the policies, so each refusal is returned.
    pub fn ufw(
        &mut self,
        settings: &Settings,
        is_ipv6: bool,
        files: &[(String, String)],
    ) -> Vec<Stop> {
        let (family, ufw) = if is_ipv6 { ("ip6", "ufw6") } else { ("ip", "ufw") };
        // The script goes on after a command that fails.
        let run = |rules: &mut Self, command: String, origin: &Origin| {
            let words = Vec::from_iter(command.split(' ').map(str::to_owned));
            rules.iptables(family, &words, origin).ok();
        };
        let own = Origin::file(SETTINGS[0]);
        if is_ipv6 && settings.is_on("IPV6").is_none() {
            let origin = settings.get("IPV6").map_or(own, |it| it.origin);
            for direction in DIRECTIONS {
                run(self, format!("-P {} DROP", direction.to_uppercase()), &origin);
            }
            run(self, "-A INPUT -i lo -j ACCEPT".into(), &origin);
            run(self, "-A OUTPUT -o lo -j ACCEPT".into(), &origin);
            return Vec::new();
        }
        if settings.is_on("MANAGE_BUILTINS").is_some() {
            self.table(family, "filter").chains.clear();
        }
        for name in ["logging-deny", "logging-allow", "user-limit", "user-limit-accept"] {
            run(self, format!("-N {ufw}-{name}"), &own);
        }
        let mut policies = Vec::new();
        for direction in DIRECTIONS {
            let built_in = direction.to_uppercase();
            for stage in STAGES.into_iter().chain(["skip-to-policy", "user", "user-logging"]) {
                run(self, format!("-N {ufw}-{stage}-{direction}"), &own);
            }
            for stage in STAGES {
                run(self, format!("-A {built_in} -j {ufw}-{stage}-{direction}"), &own);
            }
            let policy = settings.get(&format!("DEFAULT_{built_in}_POLICY"));
            let Some(Located { value, origin }) = policy else { continue };
            run(self, format!("-A {ufw}-skip-to-policy-{direction} -j {value}"), &origin);
            if value == "REJECT" {
                run(self, format!("-A {ufw}-reject-{direction} -j REJECT"), &origin);
            }
            policies.push((built_in, value.replace("REJECT", "DROP"), origin));
        }
        let load = |(path, text): &(String, String)| self.restore(family, path, text, false).err();
        let stops = files.iter().filter_map(load).collect();
        for direction in DIRECTIONS {
            run(self, format!("-A {ufw}-before-{direction} -j {ufw}-user-{direction}"), &own);
        }
        // The three are committed together, or not at all.
        let valid = policies.iter().filter(|(_, value, _)| ["ACCEPT", "DROP"].contains(&&**value));
        if valid.count() == DIRECTIONS.len() {
            for (built_in, value, origin) in policies {
                run(self, format!("-P {built_in} {value}"), &origin);
            }
        }
        stops
    }
}
