//! The nodes that differ from their pool, and by which setting.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    rc::Rc,
};

use serde::Serialize;

use super::{Node, saved::Saved};

pub type Settings = Vec<(Rc<str>, Rc<str>)>;

/// Thousands of nodes say much the same, so each text is kept once.
#[derive(Default)]
pub struct Words(HashSet<Rc<str>>);

impl Words {
    fn keep(&mut self, text: &str) -> Rc<str> {
        self.0.get(text).cloned().unwrap_or_else(|| {
            let word = Rc::<str>::from(text);
            self.0.insert(word.clone());
            word
        })
    }
}

/// A value of `None` is a setting that is not made.
#[derive(Serialize)]
pub struct Odd {
    pub pool: String,
    pub key: String,
    pub value: Option<String>,
    pub usual: Option<String>,
    pub nodes: Vec<String>,
    /// The nodes of the pool that were compared.
    pub of: usize,
}

pub fn settings(report: &Saved, words: &mut Words) -> Settings {
    let versions = [
        ("kubelet_version", &report.kubelet_version),
        ("runtime_version", &report.runtime),
        ("kernel", &report.kernel),
        ("os", &report.os),
    ];
    let versions = versions.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?)));
    let all = versions.chain(report.settings.iter().map(|(key, value)| (&**key, value)));
    all.map(|(key, value)| (words.keep(key), words.keep(value))).collect()
}

pub(super) fn of(nodes: &BTreeMap<String, Node>) -> Vec<Odd> {
    let mut pools = BTreeMap::<_, Vec<_>>::new();
    for (name, node) in nodes {
        pools.entry(&*node.pool).or_default().push((&**name, &node.settings));
    }
    let mut odd = Vec::from_iter(pools.iter().flat_map(|(pool, nodes)| in_pool(pool, nodes)));
    odd.sort_by(|a, b| (&a.pool, &a.key, &a.value).cmp(&(&b.pool, &b.key, &b.value)));
    odd
}

fn kind(key: &str) -> &str {
    key.split('.').next().unwrap_or(key)
}

/// A node that shows no setting of a kind was not seen to differ in it.
fn in_pool(pool: &str, nodes: &[(&str, &Settings)]) -> Vec<Odd> {
    let mut holders = HashMap::<&str, BTreeMap<Option<&str>, Vec<usize>>>::new();
    let mut compared = HashMap::<&str, Vec<usize>>::new();
    for (index, (_, settings)) in nodes.iter().enumerate() {
        for (key, value) in *settings {
            holders.entry(key).or_default().entry(Some(value)).or_default().push(index);
        }
        for same in settings.chunk_by(|a, b| kind(&a.0) == kind(&b.0)) {
            compared.entry(kind(&same[0].0)).or_default().push(index);
        }
    }
    let mut odd = Vec::new();
    for (key, mut values) in holders {
        let all = &compared[kind(key)];
        let unset = all.len().saturating_sub(values.values().map(Vec::len).sum());
        let most = values.iter().map(|(value, nodes)| (nodes.len(), *value)).max();
        let (count, usual) = most.unwrap_or_default().max((unset, None));
        // With no value that is usual, it is each node's own.
        if count * 3 < all.len() || count == 1 && all.len() > 2 {
            continue;
        }
        if usual.is_some() && unset > 0 {
            let set = HashSet::<_>::from_iter(values.values().flatten().copied());
            values.insert(None, all.iter().copied().filter(|it| !set.contains(it)).collect());
        }
        values.remove(&usual);
        odd.extend(values.into_iter().map(|(value, holders)| Odd {
            pool: pool.into(),
            key: key.into(),
            value: value.map(Into::into),
            usual: usual.map(Into::into),
            nodes: holders.into_iter().map(|index| nodes[index].0.into()).collect(),
            of: all.len(),
        }));
    }
    odd
}
