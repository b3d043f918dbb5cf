//! The distributions' own services that load saved rules.

use std::os::unix::fs::MetadataExt;

use super::{Boot, Loaded};
use crate::{
    facts::firewall::Kind,
    model::{Gap, firewall::ufw},
    probe::systemd::{self, StartContext},
    root::Watch,
    syntax::{Format, Origin},
};

const NFTABLES: &str = "nftables.service";
/// Each service, with the file that it restores for IPv4 and for IPv6.
const RESTORERS: [[(&str, &str); 2]; 4] = [
    [
        ("netfilter-persistent.service", "/etc/iptables/rules.v4"),
        ("netfilter-persistent.service", "/etc/iptables/rules.v6"),
    ],
    [
        ("iptables.service", "/etc/sysconfig/iptables"),
        ("ip6tables.service", "/etc/sysconfig/ip6tables"),
    ],
    [
        ("iptables.service", "/etc/iptables/iptables.rules"),
        ("ip6tables.service", "/etc/iptables/ip6tables.rules"),
    ],
    [
        ("iptables-restore.service", "/var/lib/iptables/rules-save"),
        ("ip6tables-restore.service", "/var/lib/ip6tables/rules-save"),
    ],
];

impl Boot<'_> {
    /// `look_further` tells whether it is worth reading every unit for one that wants this one.
    pub(super) fn starts(&self, name: &str, look_further: impl Fn() -> bool) -> Result<bool, Gap> {
        let Some(unit) = self.units.find(name)?.filter(|unit| !unit.masked) else {
            return Ok(false);
        };
        for target in ["sysinit", "basic", "multi-user"] {
            self.root
                .watch(&format!("/etc/systemd/system/{target}.target.wants/{name}"), Watch::Wake);
        }
        Ok(unit.enabled || look_further() && self.units.is_pulled_in(name)?)
    }

    pub(super) fn nftables(&mut self) -> Result<(), Gap> {
        let may_drop = || {
            let file = self.root.read("/etc/nftables.conf", Watch::No);
            file.is_ok_and(|file| ["drop", "reject"].iter().any(|word| file.text().contains(word)))
        };
        if !self.starts(NFTABLES, may_drop)? {
            return Ok(());
        }
        let Some(unit) = self.units.find(NFTABLES)? else { return Ok(()) };
        // The vendor's unit is no drift.
        let root = self.root.fresh();
        let mut start =
            StartContext::new(&root, Gap::skip("systemd does not load nftables.service"))?;
        let service = systemd::service(&mut start, NFTABLES, &unit)?;
        let mut loaded = Loaded::by(Kind::Service(NFTABLES.into()));
        for command in &service.start {
            let words = Vec::from_iter(command.words.iter().map(|word| word.value.clone()));
            self.command(&mut loaded, &words, &command.words[0].origin)?;
        }
        self.loaded.push(loaded);
        Ok(())
    }

    pub(super) fn saved_iptables(&mut self) -> Result<(), Gap> {
        for (unit, path) in RESTORERS.map(|pair| pair[usize::from(self.is_ipv6)]) {
            if self.root.exists(path)? && self.starts(unit, || true)? {
                let mut loaded = Loaded::by(Kind::Service(unit.into()));
                self.restore(&mut loaded, path, true)?;
                self.loaded.push(loaded);
            }
        }
        Ok(())
    }

    pub(super) fn ufw(&mut self) -> Result<(), Gap> {
        if !self.starts("ufw.service", || false)? {
            return Ok(());
        }
        let (mut loaded, mut settings) = (Loaded::by(Kind::Ufw), ufw::Settings(Vec::new()));
        for path in ufw::SETTINGS {
            match loaded.read(self.root, path, Format::Shell)? {
                Some(text) if !text.is_empty() => settings.0.push((path.into(), text)),
                _ => return Ok(()),
            }
        }
        if settings.is_on("ENABLED").is_none() {
            return Ok(());
        }
        let mut files = Vec::new();
        for path in ufw::rule_files(self.is_ipv6) {
            match loaded.read(self.root, &path, Format::Opaque)? {
                Some(text) => files.push((path, text)),
                None if self.root.is_complete() => {}
                None => return Err(Gap::skip(format!("this copy of the node leaves out {path}"))),
            }
        }
        for stop in self.rules.ufw(&settings, self.is_ipv6, &files) {
            loaded.note(Err(stop))?;
        }
        for hook in ["/etc/ufw/before.init", "/etc/ufw/after.init"] {
            if self.root.metadata(hook).is_ok_and(|meta| meta.mode() & 0o111 != 0) {
                self.script = Some(Origin::file(hook));
            }
        }
        self.loaded.push(loaded);
        Ok(())
    }
}
