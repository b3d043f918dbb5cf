//! Command lines inside values: each flag is a setting of its own, so that it is named, and shown
//! or hidden, by itself.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use super::{Setting, Value, exposure::plain_name};
use crate::syntax::unit::{LATEST, Split, split};

/// Keys whose items, in a list or between commas, have no order.
const SETS: &str = "allowedunsafesysctls disable disableadmissionplugins enableadmissionplugins \
    enforcenodeallocatable evictionhard evictionminimumreclaim evictionsoft \
    evictionsoftgraceperiod featuregates kubereserved nodelabel nodelabels nodetaint noproxy \
    registerwithtaints systemreserved tlsciphersuites tlssan";

/// The words of a value that is a command line.
pub fn of(setting: &Setting) -> Option<Vec<String>> {
    let is_flag = |word: &str| word.starts_with("--") && !word.starts_with("---");
    let items = setting.value.items().into_iter();
    let name = setting.key.last()?.trim_end_matches('+');
    match &setting.value {
        Value::Words(words) => Some(words.clone()),
        // k3s and RKE2 leave the dashes out.
        _ if name.starts_with("kube") && name.ends_with("-arg") => {
            Some(items.map(|item| format!("--{}", item.trim_start_matches('-'))).collect())
        }
        Value::List(_) if items.clone().any(is_flag) => Some(items.map(str::to_owned).collect()),
        Value::Text(text) if is_flag(text.trim_start()) && !text.contains('\n') => {
            Some(split(text, Split::Variable, LATEST).words.into_iter().map(|w| w.1).collect())
        }
        _ => None,
    }
}

impl Setting {
    /// The settings that drift compares: a command line taken apart, and sets sorted.
    pub fn pieces(self) -> Vec<Self> {
        let Some(words) = of(&self) else { return vec![self.sorted()] };
        let (mut flags, mut others) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix("--") else {
                others.push(word);
                continue;
            };
            if flag.is_empty() {
                others.extend([word].into_iter().chain(words));
                break;
            }
            // A switch takes no value after a space, so there `false` is a stray word.
            let is_value = |next: &String| {
                !next.starts_with(['-', '$']) && !matches!(next.as_str(), "true" | "false")
            };
            let (name, value) = match flag.split_once('=') {
                Some((name, value)) => (name, value.to_owned()),
                None => (flag, words.next_if(is_value).unwrap_or_else(|| "true".into())),
            };
            let name = format!("--{}", name.replace('_', "-"));
            flags.entry(name).or_default().push(Value::Text(value));
        }
        let flag = |(name, values)| {
            let key = self.key.iter().cloned().chain([name]).collect();
            Self { key, value: Value::one_or_list(values), line: self.line, bare: false }.sorted()
        };
        let mut pieces = Vec::from_iter(flags.into_iter().map(flag));
        pieces.push(Self { bare: others.is_empty(), value: Value::Words(others), ..self });
        pieces
    }

    fn sorted(self) -> Self {
        static SORTED: LazyLock<BTreeSet<&str>> = LazyLock::new(|| SETS.split(' ').collect());
        if !self.key.last().is_some_and(|name| SORTED.contains(plain_name(name).as_str())) {
            return self;
        }
        let items = self.value.items().into_iter().flat_map(|item| item.split(','));
        let mut items = Vec::from_iter(items.filter(|item| !item.is_empty()));
        // Stable, since of two with one name the last wins.
        items.sort_by_key(|item| item.split('=').next());
        Self { value: Value::list(items), ..self }
    }
}
