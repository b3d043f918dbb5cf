//! What a boot writes to `/proc/sys`, and in which order. Follows systemd's `sysctl.c`, and
//! `devinet_sysctl_forward` in the kernel's `net/ipv4/devinet.c`.

use std::collections::BTreeMap;

use crate::syntax::{
    Origin,
    sysctl::{Line, number},
};

pub const IP_FORWARD: &str = "net/ipv4/ip_forward";
const ALL_FORWARDING: &str = "net/ipv4/conf/all/forwarding";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    /// The path under `/proc/sys`, or a pattern.
    pub key: String,
    /// `None` only keeps patterns away from the key. It may be a secret.
    pub value: Option<String>,
    pub origin: Origin,
    pub writer: Writer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    /// The kernel, from its command line.
    Kernel,
    /// systemd-sysctl, which udev runs again for the keys of each new interface.
    Systemd,
    /// A unit's own command.
    Unit,
    /// A script, in which a condition may hold it back.
    Script,
    /// A timer or cron, perhaps long after the kubelet has started.
    Timer,
}

impl Write {
    pub fn new(line: Line, path: &str, writer: Writer) -> Self {
        Self { key: line.key, value: line.value, origin: Origin::line(path, line.number), writer }
    }

    /// `None` for what the kernel does not take as a number.
    pub fn number(&self) -> Option<i64> {
        number(self.value.as_deref()?)
    }

    pub fn is_certain(&self) -> bool {
        !matches!(self.writer, Writer::Script | Writer::Timer)
    }
}

/// Keeps one write for each key. One with a new value goes to the end, and a repeated one does not.
pub fn merged(lines: Vec<Write>) -> Vec<Write> {
    let mut by_key = BTreeMap::<String, (usize, Write)>::new();
    for (place, write) in lines.into_iter().enumerate() {
        if by_key.get(&write.key).is_none_or(|(_, earlier)| earlier.value != write.value) {
            by_key.insert(write.key.clone(), (place, write));
        }
    }
    BTreeMap::from_iter(by_key.into_values()).into_values().collect()
}

/// In the order of the boot.
#[derive(Clone, Debug, Default)]
pub struct Writes(pub Vec<Write>);

/// Whether an interface forwards, and the write that decides it.
#[derive(Clone, Copy, Default)]
pub struct Forwarding<'a> {
    pub is_on: bool,
    pub by: Option<&'a Write>,
}

impl Writes {
    /// The writes to a key, with their places. A pattern passes over a key that has a line of its own.
    fn reaching<'a>(&'a self, key: &str) -> Vec<(usize, &'a Write)> {
        let is_named = self.0.iter().any(|it| it.key == key && it.writer == Writer::Systemd);
        let options =
            glob::MatchOptions { require_literal_separator: true, ..glob::MatchOptions::new() };
        let reaches = |write: &Write| {
            write.key == key
                || !is_named
                    && write.key.contains(['*', '?', '['])
                    && glob::Pattern::new(&write.key).is_ok_and(|it| it.matches_with(key, options))
        };
        self.0.iter().enumerate().filter(|(_, it)| it.value.is_some() && reaches(it)).collect()
    }

    /// The last write to a key, whether or not the kernel takes its value.
    pub fn last(&self, key: &str) -> Option<&Write> {
        Some(self.reaching(key).pop()?.1)
    }

    /// The last number that any of these names of one setting is given.
    pub fn number(&self, keys: &[&str]) -> Option<(i64, &Write)> {
        self.numbers(keys).pop().map(|(_, number, write)| (number, write))
    }

    fn numbers<'a>(&'a self, keys: &[&str]) -> Vec<(usize, i64, &'a Write)> {
        let all = keys.iter().flat_map(|key| self.reaching(key));
        let mut all = Vec::from_iter(all.filter_map(|(at, it)| Some((at, it.number()?, it))));
        all.sort_by_key(|(at, ..)| *at);
        all
    }

    /// The switch for all interfaces, which has two names.
    pub fn ip_forward(&self) -> Forwarding<'_> {
        let last = self.number(&[IP_FORWARD, ALL_FORWARDING]);
        last.map_or_else(Forwarding::default, |(n, by)| Forwarding { is_on: n != 0, by: Some(by) })
    }

    /// That of an interface that is there from the start, or `default` for those to come. Only a
    /// change of the switch for all interfaces is passed on to each.
    pub fn forwarding(&self, interface: &str) -> Forwarding<'_> {
        let (mut all, mut changed) = (false, None);
        for (at, number, write) in self.numbers(&[IP_FORWARD, ALL_FORWARDING]) {
            if std::mem::replace(&mut all, number != 0) != all {
                changed = Some((at, number, write));
            }
        }
        let own = self.numbers(&[&forwarding_key(interface)]).pop();
        let last = changed.into_iter().chain(own).max_by_key(|(at, ..)| *at);
        last.map_or_else(Forwarding::default, |(_, n, by)| Forwarding {
            is_on: n != 0,
            by: Some(by),
        })
    }

    /// What udev writes for an interface as it appears.
    pub fn by_udev(&self, interface: &str) -> Option<&Write> {
        let own = self.numbers(&[&forwarding_key(interface)]);
        own.into_iter().map(|(.., write)| write).rfind(|write| write.writer == Writer::Systemd)
    }

    /// That of an interface that appears later, and starts from `default`.
    pub fn forwarding_of_new(&self, interface: &str) -> Forwarding<'_> {
        match self.by_udev(interface) {
            Some(by) => Forwarding { is_on: by.number() != Some(0), by: Some(by) },
            None => self.forwarding("default"),
        }
    }
}

fn forwarding_key(interface: &str) -> String {
    format!("net/ipv4/conf/{interface}/forwarding")
}
