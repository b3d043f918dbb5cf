//! What each version of the kubelet accepts, from the tables in `data/`.

use std::sync::LazyLock;

use crate::model::Version;

/// Lines of `NAME REST`, sorted by name.
struct Lines(LazyLock<Vec<(&'static str, &'static str)>>);

macro_rules! lines {
    ($file:literal) => {
        Lines(LazyLock::new(|| {
            let text = include_str!(concat!("../../../data/", $file));
            text.lines().filter_map(|line| line.split_once(' ')).collect()
        }))
    };
}

impl Lines {
    fn get(&self, name: &str) -> Option<&'static str> {
        self.0.binary_search_by_key(&name, |(name, _)| name).ok().map(|at| self.0[at].1)
    }
}

pub struct Table {
    /// What real binaries showed.
    examined: Lines,
    /// What source and release notes say of the minors between and after those.
    read: Lines,
}

pub static FLAGS: Table = Table { examined: lines!("flags.txt"), read: lines!("read/flags.txt") };
pub static GATES: Table = Table { examined: lines!("gates.txt"), read: lines!("read/gates.txt") };
/// By dotted path, with `*` for a list's item or a map's value.
pub static CONFIG: Table =
    Table { examined: lines!("config.txt"), read: lines!("read/config.txt") };
pub static CIPHERS: Table =
    Table { examined: lines!("ciphers.txt"), read: Lines(LazyLock::new(Vec::new)) };
/// By `PROGRAM/FLAG`.
pub static CONTROL_PLANE: Table =
    Table { examined: lines!("control-plane.txt"), read: lines!("read/control-plane.txt") };
static REMOVED: Lines = lines!("removed.txt");
static FLAG_FOR_KEY: Lines = lines!("twins.txt");

/// The minors whose binaries the tables come from, in order.
static EXAMINED: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let versions = include_str!("../../../data/versions.txt").lines();
    versions.filter_map(|line| Some(line.parse::<Version>().ok()?.minor)).collect()
});
static READ: LazyLock<Vec<(u32, Basis)>> = LazyLock::new(|| {
    let minor = |line: &str| {
        let (version, basis) =
            line.strip_suffix(" in part").map_or((line, Basis::Read), |it| (it, Basis::ReadInPart));
        Some((version.parse::<Version>().ok()?.minor, basis))
    };
    include_str!("../../../data/read/versions.txt").lines().filter_map(minor).collect()
});

/// What the data for one minor rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Examined,
    Read,
    /// Notes from before its release.
    ReadInPart,
    /// It is older than the data.
    Before,
    Beyond,
}

pub fn basis(minor: u32) -> Basis {
    match READ.iter().find(|(read, _)| *read == minor) {
        _ if EXAMINED.contains(&minor) => Basis::Examined,
        Some((_, basis)) => *basis,
        None if minor < EXAMINED[0] => Basis::Before,
        None => Basis::Beyond,
    }
}

/// The first and the last minor that the data speaks of.
pub fn range() -> (u32, u32) {
    let all = EXAMINED.iter().copied().chain(READ.iter().map(|(minor, _)| *minor));
    (EXAMINED[0], all.max().unwrap_or_default())
}

/// The nearest examined minors at or below, and at or above, this one.
fn neighbours(minor: u32) -> (Option<u32>, Option<u32>) {
    let mut examined = EXAMINED.iter().copied();
    (examined.clone().rfind(|it| *it <= minor), examined.find(|it| *it >= minor))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Present,
    /// An earlier version had it.
    Removed,
    /// It comes with a later version.
    NotYet,
    /// This version was examined, and no version has it.
    Never,
    /// No version in the data has it, and this one was not examined.
    Unheard,
    /// The data does not say.
    Unsure,
}

impl Presence {
    pub fn is_absent(self) -> bool {
        matches!(self, Self::Removed | Self::NotYet | Self::Never)
    }
}

/// What the data says of one name under one version.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub presence: Presence,
    /// Its last known type or state at or below this version.
    pub below: Option<&'static str>,
    /// That in the nearest examined version at or above.
    pub above: Option<&'static str>,
}

impl Entry {
    /// Its type, unless the examined versions on either side differ.
    pub fn kind(self) -> Option<&'static str> {
        match (self.below, self.above) {
            (Some(below), Some(above)) if below != above => None,
            (below, above) => below.or(above),
        }
    }

    /// The value that a feature gate is locked to. Only its removal lifts a lock.
    pub fn lock(self) -> Option<bool> {
        self.below?.strip_prefix("locked-").map(|state| state == "on")
    }
}

impl Table {
    pub fn names(&self) -> impl Iterator<Item = &'static str> + Clone {
        let later = self.read.0.iter().filter(|(name, _)| self.examined.get(name).is_none());
        self.examined.0.iter().chain(later).map(|(name, _)| *name)
    }

    /// The name as the table spells it, whatever its letter case.
    pub fn respelled(&self, name: &str) -> Option<&'static str> {
        self.names().find(|known| known.eq_ignore_ascii_case(name))
    }

    /// Whether any version has it.
    pub fn knows(&self, name: &str) -> bool {
        self.examined.get(name).or_else(|| self.read.get(name)).is_some()
    }

    /// The first minor, the last, and the type or state in between.
    fn spans(&self, name: &str) -> impl Iterator<Item = (u32, u32, &'static str)> + use<> {
        self.examined.get(name).unwrap_or_default().split(' ').filter_map(|span| {
            let (range, what) = span.split_once(':')?;
            let (first, last) = range.split_once('-')?;
            Some((first.parse().ok()?, last.parse().ok()?, what))
        })
    }

    /// Each minor that changed it, with its new type or state; `None` where it was removed.
    fn changes(&self, name: &str) -> impl Iterator<Item = (u32, Option<&'static str>)> + use<> {
        self.read.get(name).unwrap_or_default().split(' ').filter_map(|change| {
            let (minor, what) = change.split_once(':')?;
            Some((minor.parse().ok()?, Some(what).filter(|what| *what != "gone")))
        })
    }

    pub fn look_up(&self, name: &str, minor: Option<u32>) -> Entry {
        let Some(minor) = minor else {
            let states = || {
                let later = self.changes(name).filter_map(|(_, what)| what);
                let later = later.take(usize::from(self.examined.get(name).is_none()));
                self.spans(name).map(|span| span.2).chain(later)
            };
            let presence = if self.knows(name) { Presence::Unsure } else { Presence::Unheard };
            return Entry { presence, below: states().next(), above: states().last() };
        };
        let at = |minor: u32| {
            self.spans(name).find(|span| (span.0..=span.1).contains(&minor)).map(|span| span.2)
        };
        let (lower, upper) = neighbours(minor);
        let (mut below, mut above) = (lower.and_then(at), upper.and_then(at));
        let Some(lower) = lower else { return Entry { presence: Presence::Unsure, below, above } };
        let changes =
            || self.changes(name).filter(|(at, _)| *at > lower && upper.is_none_or(|it| *at <= it));
        let is_dated = changes().next().is_some();
        if is_dated {
            below = changes().filter(|(at, _)| *at <= minor).last().map_or(below, |it| it.1);
            above = above.filter(|above| below == Some(above));
        }
        let firsts = self.spans(name).map(|span| span.0).chain(self.changes(name).map(|it| it.0));
        let is_locked = Entry { presence: Presence::Unsure, below, above }.lock().is_some();
        let presence = match (below, firsts.min(), basis(minor)) {
            _ if upper.is_some() && !is_dated && below.is_some() != above.is_some() => {
                Presence::Unsure
            }
            (Some(_), _, Basis::Beyond) => Presence::Unsure,
            // A locked gate is the next to go.
            (Some(_), _, Basis::ReadInPart) if is_locked => Presence::Unsure,
            (Some(_), ..) => Presence::Present,
            (None, Some(first), _) if first <= minor => Presence::Removed,
            (None, Some(_), _) => Presence::NotYet,
            (None, None, Basis::Examined) => Presence::Never,
            (None, None, _) => Presence::Unheard,
        };
        Entry { presence, below, above }
    }
}

/// A flag's removal, from the list that is kept by hand.
pub struct Removal {
    /// The first minor without it.
    pub minor: u32,
    /// What to do instead; may be empty.
    pub advice: &'static str,
}

pub fn removal(flag: &str) -> Option<Removal> {
    let line = REMOVED.get(flag)?;
    let (minor, advice) = line.split_once(' ').unwrap_or((line, ""));
    Some(Removal { minor: minor.parse().ok()?, advice })
}

/// Like `FLAGS.look_up`, with the removals that fall in versions that were not examined.
pub fn flag(name: &str, minor: Option<u32>) -> Entry {
    let entry = FLAGS.look_up(name, minor);
    let presence = match (removal(name), minor) {
        (Some(removal), Some(minor)) if minor >= removal.minor => Presence::Removed,
        (Some(_), Some(_)) if entry.below.is_some() => Presence::Present,
        (Some(_), _) if entry.presence == Presence::Unheard => Presence::Unsure,
        _ => entry.presence,
    };
    Entry { presence, ..entry }
}

/// The flag that sets the same thing as a config key.
pub fn flag_for_key(key: &str) -> Option<&'static str> {
    FLAG_FOR_KEY.get(key)
}

/// Every config key that has a flag, with that flag.
pub fn keys_with_flags() -> impl Iterator<Item = (&'static str, &'static str)> {
    FLAG_FOR_KEY.0.iter().copied()
}

#[cfg(test)]
mod tests {
    use super::{Presence::*, *};

    const TABLES: [&Table; 5] = [&FLAGS, &GATES, &CONFIG, &CIPHERS, &CONTROL_PLANE];

    #[test]
    fn the_tables_are_sorted_and_fit_together() {
        let parts = TABLES.into_iter().flat_map(|table| [&table.examined, &table.read]);
        for lines in parts.chain([&REMOVED, &FLAG_FOR_KEY]) {
            assert!(lines.0.is_sorted_by(|a, b| a.0 < b.0));
        }
        for (key, flag) in keys_with_flags() {
            assert!(CONFIG.knows(key) && FLAGS.knows(flag), "{key} {flag}");
        }
        let (first, last) = range();
        assert!((first..=last).all(|minor| basis(minor) != Basis::Beyond));
    }

    #[test]
    fn the_removals_agree_with_the_binaries() {
        for (name, _) in FLAGS.examined.0.iter().chain(REMOVED.0.iter()) {
            let gone = removal(name).map_or(u32::MAX, |removal| removal.minor);
            let last = FLAGS.spans(name).last().map(|span| span.1);
            assert_eq!(last, neighbours(gone - 1).0, "{name}");
        }
    }

    #[test]
    fn what_was_read_leads_to_what_the_next_binary_showed() {
        for table in TABLES {
            for name in table.names() {
                for upper in table.changes(name).filter_map(|(minor, _)| neighbours(minor).1) {
                    let last = table.changes(name).filter(|(minor, _)| *minor <= upper).last();
                    let is_there = table.look_up(name, Some(upper)).presence == Present;
                    assert_eq!(last.unwrap().1.is_some(), is_there, "{name} on 1.{upper}");
                }
            }
        }
    }

    #[test]
    fn claims_only_what_the_data_shows() {
        for (name, minor, presence) in [
            ("container-runtime", 26, Present),
            ("container-runtime", 27, Removed),
            ("allow-privileged", 11, Unsure),
            ("allow-privileged", 15, Removed),
            ("config-dir", 27, NotYet),
            ("config-dir", 28, Present),
            ("network-plugin", 99, Removed),
            ("max-pods", 27, Present),
            ("max-pods", 37, Present),
            ("max-pods", 99, Unsure),
            ("novelty", 11, Unsure),
            ("novelty", 34, Never),
            ("novelty", 27, Unheard),
            ("novelty", 99, Unheard),
        ] {
            assert_eq!(flag(name, Some(minor)).presence, presence, "{name} on 1.{minor}");
        }
        for (name, minor, presence, lock) in [
            ("TopologyManager", 26, Present, None),
            ("TopologyManager", 27, Present, Some(true)),
            ("ComponentSLIs", 27, Unsure, None),
            ("SidecarContainers", 36, Present, Some(true)),
            ("SidecarContainers", 37, Removed, None),
            ("DefaultPodSysctls", 34, NotYet, None),
            ("NodeSwap", 38, Unsure, Some(true)),
        ] {
            let entry = GATES.look_up(name, Some(minor));
            assert_eq!((entry.presence, entry.lock()), (presence, lock), "{name} on 1.{minor}");
        }
    }
}
