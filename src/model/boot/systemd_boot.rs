//! The entry that systemd-boot picks, as in its `src/boot/boot.c`.

use std::cmp::Reverse;

use super::{Choice, Entry, Trouble, version};
use crate::syntax::{Located, Origin};

pub struct Candidate {
    /// Such as `linux-6.1+3-1.conf`, where `+3-1` counts the tries that are left and done.
    pub file_name: String,
    pub origin: Origin,
    pub sort_key: String,
    pub machine_id: String,
    pub version: String,
    /// `None` for an EFI program that is no Linux.
    pub entry: Option<Entry>,
    /// The menu leaves out an entry whose kernel is missing.
    pub is_shown: bool,
}

impl Candidate {
    /// The file's name without its count of tries, and whether none is left.
    fn id(&self) -> (String, bool) {
        let name = self.file_name.to_lowercase();
        let counted = name.rsplit_once('.').and_then(|(stem, suffix)| {
            let (stem, tries) = stem.rsplit_once('+')?;
            let left: u32 = tries.split('-').next()?.parse().ok()?;
            Some((format!("{stem}.{suffix}"), left == 0))
        });
        counted.unwrap_or((name, false))
    }

    fn fits(&self, pattern: &str) -> bool {
        let (id, _) = self.id();
        let stem = id.rsplit_once('.').map_or(&*id, |(stem, _)| stem);
        glob::Pattern::new(&pattern.to_lowercase())
            .is_ok_and(|it| it.matches(&id) || it.matches(stem))
    }
}

/// `defaults` are patterns, the strongest first. `entries` is the directory that holds them.
pub fn choose(mut all: Vec<Candidate>, defaults: &[Located<String>], entries: Origin) -> Choice {
    all.sort_by_cached_key(|it| {
        let (id, is_spent) = it.id();
        let newest_first = |text: &str| Reverse(version::sort_key(text));
        let keyed = (!it.sort_key.is_empty())
            .then(|| (it.sort_key.clone(), it.machine_id.clone(), newest_first(&it.version)));
        (is_spent, keyed.is_none(), keyed, newest_first(&id))
    });
    let pick = |only_shown: bool| {
        let menu = || all.iter().filter(move |it| it.is_shown || !only_shown);
        let named = defaults.iter().find_map(|default| menu().find(|it| it.fits(&default.value)));
        named.or_else(|| menu().next())
    };
    let Some(meant) = pick(false) else { return Choice::stopped(Trouble::NoEntry, entries) };
    let chosen = pick(true).unwrap_or(meant);
    let Some(entry) = chosen.entry.clone() else {
        return Choice::stopped(Trouble::HandsOver, chosen.origin.clone());
    };
    let trouble = match (&meant.entry, defaults.first()) {
        (Some(Entry { kernel, .. }), _) if chosen.is_shown && !meant.is_shown => {
            Some((Trouble::FallsBack(kernel.value.clone()), &kernel.origin))
        }
        (_, Some(default)) if !chosen.fits(&default.value) => {
            Some((Trouble::LostDefault, &default.origin))
        }
        _ => None,
    };
    let troubles = trouble.map(|(value, origin)| Located { value, origin: origin.clone() });
    Choice { entry: Some(entry), troubles: Vec::from_iter(troubles) }
}
