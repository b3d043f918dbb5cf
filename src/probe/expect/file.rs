//! What the rules about one file find in it, in one reading.

use std::collections::HashMap;

use super::{NoValue, Observed, asks_only_presence};
use crate::{
    config::expect::{Rule, Subject, Test},
    model::Gap,
    root::{Cause, Root, Watch},
    settings::{self, Setting, Value},
    syntax::{Format, Origin},
};

fn key_of(rule: &Rule) -> Option<&str> {
    if let Subject::File { key, .. } = &rule.subject { key.as_deref() } else { None }
}

/// Tells each rule's result. `format` is the one in which a probe read the file, if any did.
pub(super) fn observe(
    root: &Root,
    path: &str,
    format: Option<Format>,
    rules: &[&Rule],
    tell: &mut dyn FnMut(&Rule, Result<Observed, Gap>),
) {
    let format = format.filter(|format| *format != Format::Opaque).unwrap_or(settings::guess(path));
    let of_kernel = path.starts_with("/proc/") || path.starts_with("/sys/");
    let whole = |value, harmless| Observed { value, harmless, origin: Some(Origin::file(path)) };
    let nothing = |why: &str| Ok(whole(Err(NoValue(why.into())), false));
    let needs_content = |rule: &&Rule| key_of(rule).is_some() || !asks_only_presence(&rule.test);
    root.watch(path, if of_kernel { Watch::No } else { Watch::Wake });
    let there = root.metadata(path).map(|_| Vec::new());
    let content = match rules.iter().any(needs_content) {
        true => {
            root.read(path, if of_kernel { Watch::No } else { format.into() }).map(|it| it.bytes)
        }
        false => Ok(Vec::new()),
    };
    let format = if format == Format::Opaque { Format::Ini } else { format };
    let mut search = Search::new(format, rules.iter().filter_map(|rule| key_of(rule)));
    let outcome = match &content {
        Ok(bytes) if !search.found.is_empty() => {
            settings::read(format, path, bytes, &mut |setting| search.take(&setting))
        }
        _ => Ok(()),
    };
    for rule in rules {
        let found = key_of(rule).map(|key| &search.found[key]);
        let observed = match (if needs_content(rule) { &content } else { &there }, found, &outcome)
        {
            (Err(error), ..) if error.cause == Cause::Absent => nothing("the file does not exist"),
            (Err(error), ..) => Err(error.clone().into()),
            (Ok(bytes), None, _) => {
                let text = String::from_utf8_lossy(bytes);
                let text = text.trim_start_matches('\u{feff}').trim_end();
                let is_tunable = of_kernel && text.parse::<i64>().is_ok();
                Ok(whole(Ok(Value::Text(text.into())), is_tunable))
            }
            (_, _, Err(error)) if error.over_limit || rule.test == Test::Absent => {
                Err(Gap::unknown(format!("cannot look into {path}: {error}")))
            }
            (_, _, Err(error)) => nothing(&format!("the file does not parse ({error})")),
            _ if !search.has_keys => {
                Err(Gap::unknown(format!("{path} is in no format that has keys; leave `key` out")))
            }
            (_, Some(Hits { exact, .. }), _) if !exact.is_empty() => Ok(Observed {
                harmless: exact.iter().all(|setting| setting.is_harmless(format)),
                origin: Some(Origin::line(path, exact[0].line)),
                value: Ok(Value::one_or_list(exact.iter().map(|it| it.value.clone()).collect())),
            }),
            (_, Some(Hits { is_section: false, .. }), _) => nothing("it is not set"),
            _ if asks_only_presence(&rule.test) => Ok(whole(Ok(Value::List(Vec::new())), false)),
            _ => nothing("it holds keys, not a value"),
        };
        tell(rule, observed);
    }
}

#[derive(Default)]
struct Hits {
    exact: Vec<Setting>,
    is_section: bool,
}

struct Search<'a> {
    format: Format,
    /// The keys, by the name of a setting that may hold each.
    by_name: HashMap<String, Vec<&'a str>>,
    found: HashMap<&'a str, Hits>,
    has_keys: bool,
}

impl<'a> Search<'a> {
    fn new(format: Format, keys: impl Iterator<Item = &'a str>) -> Self {
        let found = HashMap::from_iter(keys.map(|key| (key, Hits::default())));
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for &key in found.keys() {
            let name = plain(key, format);
            let holder = name.split_once(" --").map(|(holder, _)| holder.to_owned());
            holder
                .into_iter()
                .chain([name])
                .for_each(|it| by_name.entry(it).or_default().push(key));
        }
        Self { format, by_name, found, has_keys: true }
    }

    fn take(&mut self, setting: &Setting) {
        let format = self.format;
        self.has_keys &= !(format == Format::Ini && setting.key == ["(text)"]);
        let (name, unindexed) = (plain(&settings::join(&setting.key), format), unindexed(setting));
        let sections = name.match_indices('.').map(|(at, _)| &name[..at]);
        let names = sections.chain([&*name, &*unindexed]);
        let mut keys =
            Vec::from_iter(names.filter_map(|it| self.by_name.get(it)).flatten().copied());
        keys.sort_unstable();
        keys.dedup();
        for key in keys {
            let hits = self.found.entry(key).or_default();
            let is_exact = |piece: &Setting| fit(piece, key, format) == Fit::Exact;
            match fit(setting, key, format) {
                Fit::Exact => hits.exact.push(setting.clone()),
                Fit::Below => hits.is_section = true,
                Fit::Above => {
                    hits.exact.extend(setting.clone().pieces().into_iter().filter(is_exact))
                }
                Fit::Apart => {}
            }
        }
    }
}

fn plain(name: &str, format: Format) -> String {
    match format {
        Format::Gcfg | Format::Hosts => name.replace('"', "").to_lowercase(),
        _ => name.replace('"', ""),
    }
}

fn is_index(part: &&String) -> bool {
    part.parse::<usize>().is_ok()
}

/// Without an index, a key stands for its values in every table of an array.
fn unindexed(setting: &Setting) -> String {
    plain(&settings::join(setting.key.iter().filter(|part| !is_index(part))), Format::Toml)
}

/// Where a setting stands to the key that a rule names.
#[derive(PartialEq, Eq)]
enum Fit {
    Exact,
    Below,
    /// It may be a command line that holds the flag.
    Above,
    Apart,
}

fn fit(setting: &Setting, key: &str, format: Format) -> Fit {
    let (name, key) = (plain(&settings::join(&setting.key), format), plain(key, format));
    if format == Format::Toml
        && unindexed(setting) == key
        && !setting.key.last().iter().any(is_index)
    {
        return Fit::Exact;
    }
    match (name.strip_prefix(&key), key.strip_prefix(&name)) {
        (Some(""), _) => Fit::Exact,
        (Some(rest), _)
            if rest.starts_with('.') && format != Format::Hosts && rest != ".(reset)" =>
        {
            Fit::Below
        }
        (_, Some(rest)) if rest.starts_with(" --") => Fit::Above,
        _ => Fit::Apart,
    }
}
