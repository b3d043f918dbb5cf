//! Reads the rules that the next boot loads, and tries the node's own traffic on them.

mod commands;
mod firewalld;
mod node;
mod services;
mod state;

use super::systemd::units::Units;
use crate::{
    facts::{
        Facts,
        firewall::{Firewall, Kind, Loader, State},
    },
    model::{
        Gap,
        firewall::{Ruleset, Stop, traffic::Doubt},
    },
    root::{Root, Watch},
    syntax::{Located, Origin},
};

/// Of the files of one loader.
const MAX_FILES: usize = 256;

/// The rules, as one loader after another adds its own.
struct Boot<'a> {
    root: &'a Root,
    units: Units<'a>,
    is_ipv6: bool,
    rules: Ruleset,
    loaded: Vec<Loaded>,
    /// Something that may change the rules in a way that is not modelled.
    script: Option<Origin>,
}

/// What one loader has read.
struct Loaded {
    kind: Kind,
    files: Vec<String>,
    refusals: Vec<Located<String>>,
    /// Its rules go through `nft`, and not `iptables`.
    is_native: bool,
}

pub fn read(root: &Root, known: &Facts) -> Result<Firewall, Gap> {
    known.installation.get()?.kubelet_unit()?;
    let is_ipv6 = node::is_ipv6(known);
    let (units, rules) = (Units::new(root)?, Ruleset::default());
    let mut boot = Boot { root, units, is_ipv6, rules, loaded: Vec::new(), script: None };
    let steps = [
        boot.nftables(),
        boot.saved_iptables(),
        boot.ufw(),
        boot.firewalld(),
        known.boot_scripts.known().map_or(Ok(()), |scripts| boot.scripts(&scripts.commands)),
    ];
    let mut gaps = Vec::from_iter(steps.into_iter().filter_map(Result::err));
    if !known.unread_scripts().is_empty() {
        gaps.push(Gap::blocked("boot.units", "a script of the boot could not be read"));
    }
    if boot.loaded.is_empty() {
        return Ok(Firewall { gaps, ..Firewall::default() });
    }
    let (node, api_needs_dns) = node::read(root, known);
    // Rules that were not seen may undo those that were.
    let is_whole = !gaps.iter().any(|gap| matches!(gap, Gap::Unknown(_)));
    let mut cuts = if is_whole { node.cuts(&boot.rules)? } else { Vec::new() };
    for cut in &mut cuts {
        cut.doubt = cut.doubt.take().or(boot.script.clone().map(Doubt::Script));
    }
    let loader = |loaded: &Loaded| {
        let cuts = Vec::from_iter(cuts.extract_if(.., |cut| loaded.files.contains(&cut.at.path)));
        let state =
            if cuts.is_empty() { State::Unseen } else { state::of(root, loaded, &boot.rules) };
        let (kind, files) = (loaded.kind.clone(), loaded.files.clone());
        Loader { kind, files, state, refusals: loaded.refusals.clone(), cuts }
    };
    Ok(Firewall { loaders: boot.loaded.iter().map(loader).collect(), api_needs_dns, gaps })
}

impl Boot<'_> {
    fn family(&self) -> &'static str {
        if self.is_ipv6 { "ip6" } else { "ip" }
    }
}

impl Loaded {
    fn by(kind: Kind) -> Self {
        Self { kind, files: Vec::new(), refusals: Vec::new(), is_native: false }
    }

    fn add(&mut self, path: &str) {
        if !self.files.iter().any(|own| own == path) {
            self.files.push(path.to_owned());
        }
    }

    /// `None` where the loader cannot read it either.
    fn read(
        &mut self,
        root: &Root,
        path: &str,
        watch: impl Into<Watch>,
    ) -> Result<Option<String>, Gap> {
        if self.files.len() > MAX_FILES {
            return Err(Gap::past_limit(path, "the firewall has too many files"));
        }
        match root.read(path, watch) {
            Ok(file) => {
                self.add(path);
                Ok(Some(file.text().into_owned()))
            }
            Err(error) if error.is_fault() => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn note(&mut self, outcome: Result<(), Stop>) -> Result<(), Gap> {
        match outcome {
            Err(Stop::Unseen(gap)) => return Err(gap),
            Err(Stop::Refused(why)) if self.refusals.len() < 4 => self.refusals.push(why),
            _ => {}
        }
        Ok(())
    }
}
