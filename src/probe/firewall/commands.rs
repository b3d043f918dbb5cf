//! Calls of `nft`, `iptables` and `iptables-restore` in units and scripts.

use super::{Boot, Loaded};
use crate::{
    facts::{
        boot_scripts::{Command, Starter},
        firewall::Kind,
    },
    model::{
        Gap,
        firewall::{Stop, nft},
    },
    probe::systemd,
    root::{Root, Watch},
    syntax::{Format, Origin},
};

const MAX_COMMANDS: usize = 2000;
const FIREWALLS: [&str; 5] = ["ufw", "nftables", "firewalld", "iptables", "netfilter-persistent"];

impl Boot<'_> {
    pub(super) fn scripts(&mut self, commands: &[Command]) -> Result<(), Gap> {
        let services = Vec::from_iter(self.loaded.iter().map(|loaded| loaded.kind.clone()));
        let mut seen = Vec::new();
        for command in commands.iter().filter(|command| touches_rules(command)).take(MAX_COMMANDS) {
            let path = &command.origin.path;
            let kind = match &command.starter {
                Starter::Service(name) => Kind::Service(name.clone()),
                _ => Kind::Script(path.clone()),
            };
            if services.contains(&kind) {
                continue;
            }
            if !seen.contains(&path) {
                seen.push(path);
                if matches!(command.starter, Starter::Timer(_)) || has_branches(self.root, path) {
                    self.script = Some(command.origin.clone());
                }
            }
            let earlier = self.loaded.iter().position(|loaded| loaded.kind == kind);
            let mut loaded = earlier.map_or_else(|| Loaded::by(kind), |at| self.loaded.remove(at));
            loaded.add(path);
            let outcome = self.command(&mut loaded, &command.words, &command.origin);
            self.loaded.push(loaded);
            outcome?;
        }
        Ok(())
    }

    pub(super) fn command(
        &mut self,
        loaded: &mut Loaded,
        words: &[String],
        at: &Origin,
    ) -> Result<(), Gap> {
        let Some((program, arguments)) = words.split_first() else { return Ok(()) };
        let program = plain_name(program);
        let has = |options: &[&str]| arguments.iter().any(|word| options.contains(&&**word));
        let mut operands = arguments.iter().filter(|word| !word.starts_with('-')).cloned();
        let own = if self.is_ipv6 { "ip6tables" } else { "iptables" };
        match program.strip_prefix(own) {
            Some("") => {
                if self.rules.iptables(self.family(), arguments, at).is_err() {
                    // It may rest on a chain that kube-proxy or a runtime has made by then.
                    if has(&["ACCEPT"]) {
                        self.script = Some(at.clone());
                    }
                }
            }
            Some("-restore") if has(&["-t", "--test"]) => {}
            Some("-restore") => {
                let named = operands.find(|word| word.starts_with('/'));
                match named.or_else(|| redirected(self.root, at)).filter(|it| !it.contains('$')) {
                    Some(path) => self.restore(loaded, &path, !has(&["-n", "--noflush"]))?,
                    None => self.script = Some(at.clone()),
                }
            }
            _ if program.starts_with("ip") && program.contains("tables") => {}
            _ if program == "nft" && has(&["-c", "--check"]) => {}
            _ if program == "nft" && !arguments.iter().any(|it| it == "-" || it.contains('$')) => {
                let text = Vec::from_iter(operands).join(" ");
                let is_file = has(&["-f", "--file"]);
                if !is_file {
                    loaded.add(&at.path);
                }
                loaded.is_native = true;
                let text = if is_file { format!("include \"{text}\"") } else { text };
                let outcome = self.rules.nft(&text, at, &mut Files { root: self.root, loaded });
                if outcome.is_err() && !is_file {
                    self.script = Some(at.clone());
                }
                loaded.note(outcome)?;
            }
            _ => self.script = Some(at.clone()),
        }
        Ok(())
    }

    pub(super) fn restore(
        &mut self,
        loaded: &mut Loaded,
        path: &str,
        flush: bool,
    ) -> Result<(), Gap> {
        let Some(text) = loaded.read(self.root, path, Format::Opaque)? else { return Ok(()) };
        loaded.note(self.rules.restore(self.family(), path, &text, flush))
    }
}

/// Without its directory, and whichever backend it is for.
fn plain_name(program: &str) -> String {
    program.rsplit('/').next().unwrap_or_default().replace("-nft", "").replace("-legacy", "")
}

fn touches_rules(command: &Command) -> bool {
    let has = |list: &[&str]| {
        command.words.iter().any(|word| list.contains(&word.trim_end_matches(".service")))
    };
    match &*plain_name(command.program()) {
        "nft" | "iptables" | "ip6tables" | "iptables-restore" | "ip6tables-restore" => true,
        "ufw" => has(&["disable", "reset", "allow", "default"]),
        "firewall-cmd" => true,
        "systemctl" | "service" => has(&["stop"]) && has(&FIREWALLS),
        _ => false,
    }
}

/// Whether a script may pass over commands, or runs some through a variable.
fn has_branches(root: &Root, path: &str) -> bool {
    let branches = |line: &str| {
        let first = line.split_ascii_whitespace().next().unwrap_or_default();
        ["if", "case", "for", "while", "function"].contains(&first)
            || first.trim_start_matches('"').starts_with('$')
            || first.contains("()")
    };
    root.read(path, Watch::No).map_or(true, |file| file.text().lines().any(branches))
}

/// The file that the command on a line takes as its input.
fn redirected(root: &Root, at: &Origin) -> Option<String> {
    let file = root.read(&at.path, Watch::No).ok()?;
    let text = file.text();
    let (_, rest) = text.lines().nth(at.line?.checked_sub(1)? as usize)?.split_once('<')?;
    let mut words = rest.split(|c: char| c.is_whitespace() || "\"';&|".contains(c));
    words.find(|word| !word.is_empty()).filter(|word| word.starts_with('/')).map(str::to_owned)
}

struct Files<'a> {
    root: &'a Root,
    loaded: &'a mut Loaded,
}

impl nft::Host for Files<'_> {
    fn include(&mut self, pattern: &str, at: &Origin) -> Result<Vec<(String, String)>, Stop> {
        let pattern = match pattern.strip_prefix("./") {
            Some(rest) => format!("/{rest}"),
            None if pattern.starts_with('/') => pattern.to_owned(),
            None => format!("/etc/{pattern}"),
        };
        let mut files = Vec::new();
        for path in systemd::matches(self.root, &pattern, true)? {
            let text = self.loaded.read(self.root, &path, Format::Opaque)?;
            files.push((
                path,
                text.ok_or_else(|| Stop::refused("the file that it names is missing", at))?,
            ));
        }
        Ok(files)
    }

    fn lacks_interface(&self, name: &str) -> bool {
        // Only a device's own interface is there before the network is set up.
        let has = |path: String| self.root.exists(&path) != Ok(false);
        name != "lo"
            && name.parse::<u32>().is_err()
            && has("/sys/class/net/lo".into())
            && (!has(format!("/sys/class/net/{name}"))
                || has(format!("/sys/class/net/{name}/bridge")))
    }
}
