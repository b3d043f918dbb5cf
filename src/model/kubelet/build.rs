//! One build of the kubelet, and the names that it takes. Its own word comes before the tables'.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Settings,
    catalog::{self, Basis, CONFIG, CONTROL_PLANE, Entry, FLAGS, GATES, Presence},
    member_path,
};
use crate::{
    model::Version,
    syntax::yaml::{Node, Value},
};

/// More than any real start has in doubt.
const MAX_DOUBTS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Flag,
    Gate,
    /// By its path in `data/config.txt`.
    Key,
}

pub type Name = (Kind, String);

#[derive(Clone, Debug, Default)]
pub struct Build {
    pub version: Option<Version>,
    /// It may have flags, gates and keys of its own.
    pub is_vendors: bool,
    /// It only logs a feature gate that it does not know.
    pub ignores_unknown_gates: bool,
    /// What it is known to take: a running process of it did, or its platform adds them.
    pub accepted: BTreeSet<Name>,
    /// Whether its binary holds each name that was in doubt.
    pub held: BTreeMap<Name, bool>,
    /// What the build before it took beyond the tables, as a vendor's next one may too.
    pub inherited: BTreeSet<Name>,
    /// Why its binary did not answer.
    pub unread: Option<String>,
}

impl Build {
    pub fn basis(&self) -> Option<Basis> {
        self.version.map(|version| catalog::basis(version.minor))
    }

    pub fn is_examined(&self) -> bool {
        self.basis() == Some(Basis::Examined) && !self.is_vendors
    }

    fn by_table(&self, kind: Kind, name: &str) -> Entry {
        let minor = self.version.map(|version| version.minor);
        match kind {
            Kind::Flag => catalog::flag(name, minor),
            Kind::Gate => GATES.look_up(name, minor),
            Kind::Key => CONFIG.look_up(name, minor),
        }
    }

    pub fn look_up(&self, kind: Kind, name: &str) -> Entry {
        use Presence::*;
        let (entry, key) = (self.by_table(kind, name), (kind, name.to_owned()));
        let presence = match (entry.presence, self.held.get(&key)) {
            _ if self.accepted.contains(&key) => Present,
            (Present, _) if self.is_examined() => Present,
            (Present, Some(true) | None) => Present,
            _ if kind == Kind::Gate && self.ignores_unknown_gates => Unsure,
            // The name of what was removed often stays behind, in a library or a message.
            (Removed, _) => Removed,
            (NotYet, Some(false)) => NotYet,
            (Present | Unsure, Some(false)) if entry.below.is_some() => Removed,
            (_, Some(false)) => Never,
            (Unsure, Some(true)) => Present,
            (_, Some(true)) if is_distinctive(kind, name) => Present,
            (_, None) if self.inherited.contains(&key) => Unsure,
            (NotYet, _) if self.is_vendors => Unsure,
            (Unheard, _) if self.is_vendors && self.version.is_none() => Unsure,
            (Never, _) if self.is_vendors => Unheard,
            (presence, _) => presence,
        };
        Entry { presence, ..entry }
    }

    /// The names of these settings that only the binary can settle.
    pub fn doubts(&self, settings: &Settings) -> BTreeSet<Name> {
        let is_in_doubt = |name: &Name| match self.by_table(name.0, &name.1).presence {
            _ if self.accepted.contains(name) => false,
            Presence::Removed => false,
            // An unknown key does no harm, and costs the most to look for.
            Presence::Present => name.0 != Kind::Key && self.basis() != Some(Basis::Examined),
            _ => name.0 != Kind::Key || !self.is_examined(),
        };
        names(settings).into_iter().filter(is_in_doubt).take(MAX_DOUBTS).collect()
    }

    /// The names of these settings that it takes, and that the tables deny it.
    pub fn extras(&self, settings: &Settings) -> BTreeSet<Name> {
        let is_extra = |(kind, name): &Name| {
            !matches!(self.by_table(*kind, name).presence, Presence::Present | Presence::Unsure)
                && self.look_up(*kind, name).presence == Presence::Present
        };
        names(settings).into_iter().filter(is_extra).collect()
    }
}

/// Whether a binary can hold this text for no other reason than to take it as such a name.
fn is_distinctive(kind: Kind, name: &str) -> bool {
    let is_part = |known: &str| known != name && known.contains(name);
    let humps = |name: &str| name.chars().skip(1).filter(char::is_ascii_uppercase).count();
    match kind {
        Kind::Flag => {
            let is_anothers = |known: &str| known.split_once('/').is_some_and(|it| it.1 == name);
            name.contains('-')
                && !FLAGS.names().any(is_part)
                && !CONTROL_PLANE.names().any(is_anothers)
        }
        Kind::Gate => humps(name) > 0 && !GATES.names().any(is_part),
        Kind::Key => {
            let leaf = leaf(name);
            humps(leaf) > 1 && !CONFIG.names().any(|known| known != name && known.ends_with(leaf))
        }
    }
}

pub fn leaf(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or_default()
}

fn names(settings: &Settings) -> BTreeSet<Name> {
    let flags = settings.command.flags.iter().map(|flag| (Kind::Flag, flag.name.clone()));
    let gates = settings.gates().into_keys().map(|name| (Kind::Gate, name));
    let mut names = BTreeSet::from_iter(flags.chain(gates));
    for root in settings.configs.iter().flat_map(|file| &file.content) {
        keys(root, "", &mut names);
    }
    names
}

fn keys(node: &Node, path: &str, names: &mut BTreeSet<Name>) {
    if let Value::List(items) = &node.value {
        items.iter().for_each(|item| keys(item, &format!("{path}.*"), names));
    }
    for entry in node.entries() {
        let path = member_path(path, &entry.key);
        keys(&entry.node, &path, names);
        names.extend((!path.ends_with('*')).then_some((Kind::Key, path)));
    }
}

#[cfg(test)]
mod tests {
    use super::{Kind::*, Presence::*, *};

    #[test]
    fn the_binary_outranks_the_tables_where_its_word_is_clear() {
        for (version, kind, name, held, presence) in [
            ("1.40", Flag, "max-pods", true, Present),
            ("1.40", Flag, "max-pods", false, Removed),
            ("1.40", Flag, "novel-flag", true, Present),
            ("1.40", Flag, "novel-flag", false, Never),
            ("1.40", Flag, "max-pod", true, Unheard),
            ("1.34", Flag, "debug", true, Never),
            ("1.34", Flag, "logtostderr", true, Removed),
            ("1.34", Gate, "DefaultPodSysctls", true, Present),
            ("1.37", Gate, "NodeSwap", false, Removed),
            ("1.40", Key, "authentication.cacheTTL", true, Unheard),
        ] {
            let held = BTreeMap::from([((kind, name.into()), held)]);
            let build = Build { version: version.parse().ok(), held, ..Build::default() };
            assert_eq!(build.look_up(kind, name).presence, presence, "{name} on {version}");
        }
    }

    #[test]
    fn what_a_running_process_took_is_taken() {
        let accepted = BTreeSet::from([(Flag, "cloud-config".into())]);
        let build = Build { version: "1.34".parse().ok(), accepted, ..Build::default() };
        assert_eq!(build.look_up(Flag, "cloud-config").presence, Present);
    }
}
