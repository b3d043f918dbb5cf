//! What each version of the kubelet accepts, from the tables in `data/`.

use std::sync::LazyLock;

use crate::model::Version;

/// Lines of `NAME REST`, sorted by name.
pub struct Table(LazyLock<Vec<(&'static str, &'static str)>>);

macro_rules! table {
    ($file:literal) => {
        Table(LazyLock::new(|| {
            let text = include_str!(concat!("../../../data/", $file));
            text.lines().filter_map(|line| line.split_once(' ')).collect()
        }))
    };
}

pub static FLAGS: Table = table!("flags.txt");
pub static GATES: Table = table!("gates.txt");
/// By dotted path, with `*` for a list's item or a map's value.
pub static CONFIG: Table = table!("config.txt");
pub static CIPHERS: Table = table!("ciphers.txt");
static REMOVED: Table = table!("removed.txt");
static FLAG_FOR_KEY: Table = table!("twins.txt");

/// The minors whose binaries the tables come from, in order.
pub static EXAMINED: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let versions = include_str!("../../../data/versions.txt").lines();
    versions.filter_map(|line| Some(line.parse::<Version>().ok()?.minor)).collect()
});

/// The nearest examined minors at or below, and at or above, this one.
pub fn neighbours(minor: u32) -> (Option<u32>, Option<u32>) {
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
    /// The data does not say.
    Unsure,
}

impl Presence {
    pub fn is_absent(self) -> bool {
        !matches!(self, Self::Present | Self::Unsure)
    }
}

/// What the data says of one name under one version.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub presence: Presence,
    /// Its type or state in the nearest examined version at or below this one.
    pub below: Option<&'static str>,
    /// Likewise, at or above.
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
}

impl Table {
    fn line(&self, name: &str) -> Option<&'static str> {
        self.0.binary_search_by_key(&name, |(name, _)| name).ok().map(|at| self.0[at].1)
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|(name, _)| *name)
    }

    /// The name as the table spells it, whatever its letter case.
    pub fn respelled(&self, name: &str) -> Option<&'static str> {
        self.names().find(|known| known.eq_ignore_ascii_case(name))
    }

    /// Whether any version has it.
    pub fn knows(&self, name: &str) -> bool {
        self.line(name).is_some()
    }

    /// The first minor, the last, and the type or state in between.
    fn spans(&self, name: &str) -> impl Iterator<Item = (u32, u32, &'static str)> + use<> {
        self.line(name).unwrap_or_default().split(' ').filter_map(|span| {
            let (range, what) = span.split_once(':')?;
            let (first, last) = range.split_once('-')?;
            Some((first.parse().ok()?, last.parse().ok()?, what))
        })
    }

    pub fn look_up(&self, name: &str, minor: Option<u32>) -> Entry {
        let Some(minor) = minor else {
            let [below, above] = [self.spans(name).next(), self.spans(name).last()];
            let (below, above) = (below.map(|span| span.2), above.map(|span| span.2));
            return Entry { presence: Presence::Unsure, below, above };
        };
        let at = |minor: u32| {
            self.spans(name).find(|span| (span.0..=span.1).contains(&minor)).map(|span| span.2)
        };
        let (lower, upper) = neighbours(minor);
        let (below, above) = (lower.and_then(at), upper.and_then(at));
        let presence = match (below, above, self.spans(name).next()) {
            (Some(_), Some(_), _) => Presence::Present,
            (None, None, Some((first, ..))) if first < minor => Presence::Removed,
            (None, None, Some(_)) if lower.is_some() => Presence::NotYet,
            (None, None, None) if lower == upper => Presence::Never,
            _ => Presence::Unsure,
        };
        Entry { presence, below, above }
    }
}

/// A flag's removal, from the list that is kept by hand.
pub struct Removal {
    /// The first minor without it.
    pub minor: u32,
    /// False where the date is second-hand.
    pub confirmed: bool,
    /// What to do instead; may be empty.
    pub advice: &'static str,
}

pub fn removal(flag: &str) -> Option<Removal> {
    let line = REMOVED.line(flag)?;
    let (date, advice) = line.split_once(' ').unwrap_or((line, ""));
    let minor = date.trim_end_matches('?').parse().ok()?;
    Some(Removal { minor, confirmed: !date.ends_with('?'), advice })
}

/// Like `FLAGS.look_up`, with the removals that fall in versions that were not examined.
pub fn flag(name: &str, minor: Option<u32>) -> Entry {
    let entry = FLAGS.look_up(name, minor);
    let presence = match (removal(name).filter(|removal| removal.confirmed), minor) {
        (Some(removal), Some(minor)) if minor >= removal.minor => Presence::Removed,
        (Some(_), Some(_)) if entry.below.is_some() => Presence::Present,
        _ => entry.presence,
    };
    Entry { presence, ..entry }
}

/// The flag that sets the same thing as a config key.
pub fn flag_for_key(key: &str) -> Option<&'static str> {
    FLAG_FOR_KEY.line(key)
}

/// Every config key that has a flag, with that flag.
pub fn keys_with_flags() -> impl Iterator<Item = (&'static str, &'static str)> {
    FLAG_FOR_KEY.0.iter().copied()
}

#[cfg(test)]
mod tests {
    use super::{Presence::*, *};

    #[test]
    fn the_tables_are_sorted_and_fit_together() {
        for table in [&FLAGS, &GATES, &CONFIG, &CIPHERS, &REMOVED, &FLAG_FOR_KEY] {
            assert!(table.0.is_sorted_by(|a, b| a.0 < b.0));
        }
        for (key, flag) in keys_with_flags() {
            assert!(CONFIG.knows(key) && FLAGS.knows(flag), "{key} {flag}");
        }
    }

    #[test]
    fn the_removals_agree_with_the_binaries() {
        for name in FLAGS.names().chain(REMOVED.names()) {
            let gone = removal(name).map_or(u32::MAX, |removal| removal.minor);
            let last = FLAGS.spans(name).last().map(|span| span.1);
            assert_eq!(last, neighbours(gone - 1).0, "{name}");
        }
    }

    #[test]
    fn claims_only_what_the_data_shows() {
        for (name, minor, presence) in [
            ("container-runtime", 26, Present),
            ("container-runtime", 27, Removed),
            ("allow-privileged", 11, Unsure),
            ("allow-privileged", 15, Removed),
            ("config-dir", 25, NotYet),
            ("config-dir", 27, Unsure),
            ("network-plugin", 99, Removed),
            ("max-pods", 27, Present),
            ("max-pods", 99, Unsure),
            ("novelty", 34, Never),
            ("novelty", 27, Unsure),
            ("novelty", 99, Unsure),
        ] {
            assert_eq!(flag(name, Some(minor)).presence, presence, "{name} on 1.{minor}");
        }
    }
}
