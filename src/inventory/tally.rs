//! Gathers what is wrong host by host, and gives one finding for each cause.

use std::collections::{BTreeSet, HashMap};

use super::{
    Inventory,
    model::Host,
    value::{Opaque, OrOpaque, shown_host},
};
use crate::{
    check::{Finding, Outcome, Status},
    facts::When,
    syntax::Origin,
};

const MAX_NAMED: usize = 20;

/// What is wrong, less the hosts that it is wrong on.
pub struct Fault {
    status: Status,
    /// The variable to point at.
    key: String,
    message: String,
    fix: String,
    /// Stands beside the host's name.
    detail: Option<String>,
    /// Where to point, if not at what the host ends up with.
    origin: Option<Origin>,
}

pub fn fail(key: &str, message: impl Into<String>, fix: impl Into<String>) -> Fault {
    let (key, message, fix) = (key.into(), message.into(), fix.into());
    Fault { status: Status::Fail, key, message, fix, detail: None, origin: None }
}

pub fn warn(key: &str, message: impl Into<String>, fix: impl Into<String>) -> Fault {
    Fault { status: Status::Warn, ..fail(key, message, fix) }
}

pub fn unknown(key: &str, message: impl Into<String>) -> Fault {
    Fault { status: Status::Unknown, ..fail(key, message, "") }
}

impl Fault {
    /// Adds what differs from host to host, so that the cause stays one.
    pub fn with(self, detail: String) -> Self {
        Self { detail: Some(detail), ..self }
    }

    pub fn at(self, origin: Option<Origin>) -> Self {
        Self { origin, ..self }
    }
}

impl From<Opaque> for Fault {
    fn from(Opaque(key): Opaque) -> Self {
        unknown(&key, format!("{key} is a template or is vaulted, so its value cannot be judged"))
    }
}

/// What a rule makes of one host.
pub type Ruling = OrOpaque<Option<Fault>>;

pub struct Tally<'a> {
    inventory: &'a Inventory,
    findings: Vec<(Finding, BTreeSet<String>)>,
    by_message: HashMap<String, usize>,
}

impl<'a> Tally<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        Self { inventory, findings: Vec::new(), by_message: HashMap::new() }
    }

    pub fn each<'h>(
        &mut self,
        hosts: impl IntoIterator<Item = &'h Host>,
        mut rule: impl FnMut(&'h Host) -> Ruling,
    ) {
        for host in hosts {
            if let Some(fault) = rule(host).unwrap_or_else(|opaque| Some(opaque.into())) {
                self.on_host(host, fault);
            }
        }
    }

    pub fn on_host(&mut self, host: &Host, mut fault: Fault) {
        let detail = fault.detail.take().map(|detail| format!(" ({detail})"));
        let inventory = self.inventory;
        let at = self.cause(fault, |key| inventory.origin(host, key));
        self.findings[at].1.insert(shown_host(&host.name) + &detail.unwrap_or_default());
    }

    /// For a setting of the whole cluster, which the installer reads on this host.
    pub fn on_cluster(&mut self, host: &Host, fault: Fault) {
        let inventory = self.inventory;
        self.cause(fault, |key| host.raw(key).and_then(|_| inventory.origin(host, key)));
    }

    pub fn add(&mut self, finding: Finding) {
        self.findings.push((finding, BTreeSet::new()));
    }

    fn cause(&mut self, fault: Fault, origin: impl FnOnce(&str) -> Option<Origin>) -> usize {
        if let Some(at) = self.by_message.get(&fault.message) {
            return *at;
        }
        self.by_message.insert(fault.message.clone(), self.findings.len());
        let finding = Finding::new("inventory", fault.status, When::Now, fault.message, fault.fix);
        self.add(Finding { origin: fault.origin.or_else(|| origin(&fault.key)), ..finding });
        self.findings.len() - 1
    }

    pub fn finish(self) -> Outcome {
        let finish = |(mut finding, hosts): (Finding, BTreeSet<String>)| {
            let named = Vec::from_iter(hosts.iter().take(MAX_NAMED).map(|host| &**host)).join(", ");
            finding.message += &match hosts.len() {
                0 => String::new(),
                1 => format!(". Host: {named}"),
                2..=MAX_NAMED => format!(". Hosts: {named}"),
                all => format!(". {all} hosts: {named} and {} more", all - MAX_NAMED),
            };
            finding
        };
        Ok(self.findings.into_iter().map(finish).collect())
    }
}
