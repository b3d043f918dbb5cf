//! Evaluates `[[expect]]` rules here, so that only their outcome becomes a fact.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::{StreamExt, stream};

use super::Context;
use crate::{
    config::expect::{Rule, Subject, Test, regex},
    facts::{
        Facts,
        drift::{Expectation, Found},
    },
    model::{
        Fact, Gap,
        kubelet::{Settings, catalog},
    },
    root::{Cause, Root, Watch, Watched},
    settings::{self, Setting, Value},
    syntax::{Format, Located, Origin, secret::HIDDEN, yaml},
};

/// What a rule is about, as it was found.
struct Observed {
    value: Result<Value, NoValue>,
    harmless: bool,
    origin: Option<Origin>,
}

/// Why a rule's subject has no value. That is an answer, and no error.
struct NoValue(String);

type Outcomes = BTreeMap<String, Fact<Expectation>>;

/// Directories whose files are read at the same time.
const AT_ONCE: usize = 4;

pub async fn probe(context: &Context, known: &Facts) -> Outcomes {
    let (mut outcomes, mut by_place) = (Outcomes::new(), BTreeMap::<_, Vec<Rule>>::new());
    for rule in &context.config.expect {
        match &rule.subject {
            Subject::Fact(fact, name) => {
                let outcome = of_fact(known, fact, name, &rule.test).map(|it| evaluate(rule, it));
                outcomes.insert(rule.name.clone(), outcome.into());
            }
            Subject::File { path, .. } => {
                by_place.entry(place_of(path)).or_default().push(rule.clone())
            }
        }
    }
    let seen = Arc::new(context.root.seen());
    let places =
        stream::iter(by_place).map(|(place, rules)| of_files(context, seen.clone(), place, rules));
    outcomes.extend(places.buffer_unordered(AT_ONCE).concat().await);
    outcomes
}

/// Such as `/srv/nfs`. The files of one place share a thread, so a dead mount holds up no others.
fn place_of(path: &str) -> String {
    let directory = path.rsplit_once('/').map_or("", |(directory, _)| directory);
    Vec::from_iter(directory.split('/').take(3)).join("/")
}

async fn of_files(
    context: &Context,
    seen: Arc<Watched>,
    place: String,
    rules: Vec<Rule>,
) -> Vec<(String, Fact<Expectation>)> {
    let names = Vec::from_iter(rules.iter().map(|rule| rule.name.clone()));
    let read = move |root: &Root| {
        let outcome = |rule: &Rule| {
            let Subject::File { path, key } = &rule.subject else { return None };
            let format = seen.files.get(path).and_then(|watch| watch.format());
            let observed = of_file(root, path, format, key.as_deref(), &rule.test);
            Some((rule.name.clone(), observed.map(|it| evaluate(rule, it)).into()))
        };
        Ok(rules.iter().filter_map(outcome).collect())
    };
    let what = format!("the files of the rules under {place}/");
    let outcomes = context.read(&what, context.last_deadline(), read).await;
    outcomes
        .unwrap_or_else(|gap| names.into_iter().map(|name| (name, gap.clone().into())).collect())
}

fn evaluate(rule: &Rule, Observed { value, harmless, origin }: Observed) -> Expectation {
    let (test, quotable) = (&rule.test, wants_harmless(rule));
    let value = match value {
        Ok(value) => value,
        Err(NoValue(why)) => {
            return Expectation {
                holds: *test == Test::Absent,
                origin,
                found: Found::Nothing(why),
                quotable,
            };
        }
    };
    let (joined, is_list) = (value.items().join(" "), matches!(value, Value::List(_)));
    let items = if is_list { value.items() } else { vec![joined.as_str()] };
    let holds = match test {
        Test::Equals(wanted) => items == *wanted || value.items() == *wanted,
        Test::Contains(wanted) if is_list => items.contains(&wanted.as_str()),
        Test::Contains(wanted) => joined.contains(wanted),
        Test::Matches(pattern) => {
            regex(pattern).is_ok_and(|r| items.iter().any(|item| r.is_match(item)))
        }
        Test::Present => true,
        Test::Absent => false,
    };
    let found = if harmless { Found::Harmless(value.render()) } else { Found::Hidden };
    // An empty value is harmless under any key, and so says nothing about its key.
    let quotable = quotable || harmless && !joined.is_empty();
    Expectation { holds, origin, found, quotable }
}

/// Whether the rule's own value would be shown if the node had it.
fn wants_harmless(rule: &Rule) -> bool {
    let wanted = match &rule.test {
        Test::Equals(items) => Value::list(items),
        Test::Contains(text) | Test::Matches(text) => Value::list([text]),
        Test::Present | Test::Absent => return true,
    };
    let key = match &rule.subject {
        Subject::Fact("kubelet.flag.", name) => format!("--{name}"),
        Subject::Fact("kubelet.config.", key) | Subject::File { key: Some(key), .. } => key.clone(),
        Subject::Fact(..) => return true,
        Subject::File { key: None, .. } => return false,
    };
    Setting::new(key.split(['.', ' ']), wanted).is_harmless(Format::Yaml)
}

fn asks_only_presence(test: &Test) -> bool {
    matches!(test, Test::Present | Test::Absent)
}

fn of_fact(known: &Facts, fact: &str, name: &str, test: &Test) -> Result<Observed, Gap> {
    let text = |text: &str| Some(Value::Text(text.into()));
    let located =
        |it: Option<Located<String>>| it.map(|it| (Value::Text(it.value), it.origin)).unzip();
    let (host, kubelet) = (|| known.host.get(), || known.kubelet.get());
    let next = || kubelet()?.next.get();
    let (value, origin) = match fact {
        "platform" => (text(kubelet().and(known.platform())?.name), None),
        "node.name" => (text(&kubelet()?.node_name.get()?.name), None),
        "host.name" => (text(host()?.current_name()?), None),
        "host.static_name" => located(host()?.static_name.get()?.clone()),
        "host.addresses" => {
            (Some(Value::list(host()?.addresses.get()?.iter().map(ToString::to_string))), None)
        }
        "dns.search" => {
            let file = host()?.resolver.get()?;
            (Some(Value::list(file.search_list(host()?.name()))), Some(file.search_origin()))
        }
        "dns.nameservers" => {
            let servers = &host()?.resolver.get()?.nameservers;
            let list = Value::list(servers.iter().map(|server| server.address.to_string()));
            (Some(list), servers.first().map(|server| server.origin.clone()))
        }
        "kubelet.version" => (text(&kubelet()?.version.get()?.to_string()), None),
        "kubelet.label." => located(next()?.labels().remove(name)),
        "kubelet.gate." => located(next()?.gates().remove(name)),
        "kubelet.flag." => flag(next()?, &name.trim_start_matches('-').replace('_', "-")).unzip(),
        _ => configured(next()?, name).unzip(),
    };
    let value = value.filter(|value| *value != Value::List(Vec::new()));
    let is_hidden = |value: &Value| value.items().iter().any(|item| item.contains(HIDDEN));
    if value.as_ref().is_some_and(is_hidden) && !asks_only_presence(test) {
        return Err(Gap::unknown(format!(
            "{fact}{name} may be a secret, so it is no fact; name its file and key"
        )));
    }
    let harmless = match (fact, &value) {
        ("kubelet.flag.", Some(value)) => {
            Setting::new([format!("--{name}")], value.clone()).is_harmless(Format::Unit)
        }
        ("kubelet.config.", Some(value)) => {
            Setting::new(name.split('.'), value.clone()).is_harmless(Format::Yaml)
        }
        _ => true,
    };
    Ok(Observed { value: value.ok_or_else(|| NoValue("it is not set".into())), harmless, origin })
}

fn flag(next: &Settings, name: &str) -> Option<(Value, Origin)> {
    let last = next.command.all(name).next_back()?;
    let value = match last.pairs().is_some() || matches!(last.kind, "strings" | "taints") {
        true => Value::list(next.command.meaning().remove(name)?.split_terminator(',')),
        false => Value::Text(last.value.clone()),
    };
    Some((value, last.origin.clone()))
}

/// The value in force of a config key, which its flag overrides.
fn configured(next: &Settings, key: &str) -> Option<(Value, Origin)> {
    catalog::flag_for_key(key).and_then(|name| flag(next, name)).or_else(|| {
        let Located { value: node, origin } = next.configured(key)?;
        let pair = |(name, it): (String, Located<String>)| format!("{name}={}", it.value);
        let value = match &node.value {
            yaml::Value::Map(_) => Value::list(next.configured_pairs(key).into_iter().map(pair)),
            yaml::Value::List(items) => {
                Value::list(items.iter().map(|item| item.scalar().unwrap_or(HIDDEN.into())))
            }
            _ => Value::Text(node.scalar()?),
        };
        Some((value, origin))
    })
}

/// `format` is the one in which a probe read the file, if any did.
fn of_file(
    root: &Root,
    path: &str,
    format: Option<Format>,
    key: Option<&str>,
    test: &Test,
) -> Result<Observed, Gap> {
    let format = format.filter(|format| *format != Format::Opaque).unwrap_or(settings::guess(path));
    let of_kernel = path.starts_with("/proc/") || path.starts_with("/sys/");
    let whole = |value, harmless| Observed { value, harmless, origin: Some(Origin::file(path)) };
    let bytes = if key.is_none() && asks_only_presence(test) {
        root.watch(path, if of_kernel { Watch::No } else { Watch::Wake });
        root.metadata(path).map(|_| Vec::new())
    } else {
        root.read(path, if of_kernel { Watch::No } else { format.into() }).map(|file| file.bytes)
    };
    let bytes = match bytes {
        Err(error) if error.cause == Cause::Absent => {
            return Ok(whole(Err(NoValue("the file does not exist".into())), false));
        }
        other => other?,
    };
    let Some(key) = key else {
        let text =
            String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim_end().to_owned();
        let is_tunable = of_kernel && text.parse::<i64>().is_ok();
        return Ok(whole(Ok(Value::Text(text)), is_tunable));
    };
    let format = if format == Format::Opaque { Format::Ini } else { format };
    let (mut found, mut is_section, mut has_keys) = (Vec::new(), false, true);
    let outcome = settings::read(format, path, &bytes, &mut |setting| {
        has_keys &= !(format == Format::Ini && setting.key == ["(text)"]);
        match fit(&setting, key, format) {
            Fit::Exact => found.push(setting),
            Fit::Below => is_section = true,
            Fit::Above => found.extend(
                setting.pieces().into_iter().filter(|piece| fit(piece, key, format) == Fit::Exact),
            ),
            Fit::Apart => {}
        }
    });
    match outcome {
        Err(error) if error.over_limit || *test == Test::Absent => {
            Err(Gap::unknown(format!("cannot look into {path}: {error}")))
        }
        Err(error) => Ok(whole(Err(NoValue(format!("the file does not parse ({error})"))), false)),
        Ok(()) if !has_keys => {
            Err(Gap::unknown(format!("{path} is in no format that has keys; leave `key` out")))
        }
        Ok(()) if !found.is_empty() => Ok(Observed {
            harmless: found.iter().all(|setting| setting.is_harmless(format)),
            origin: Some(Origin::line(path, found[0].line)),
            value: Ok(Value::one_or_list(found.into_iter().map(|setting| setting.value).collect())),
        }),
        Ok(()) if !is_section => Ok(whole(Err(NoValue("it is not set".into())), false)),
        Ok(()) if asks_only_presence(test) => Ok(whole(Ok(Value::List(Vec::new())), false)),
        Ok(()) => Ok(whole(Err(NoValue("it holds keys, not a value".into())), false)),
    }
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
    let plain = |name: &str| match format {
        Format::Gcfg | Format::Hosts => name.replace('"', "").to_lowercase(),
        _ => name.replace('"', ""),
    };
    let (name, key) = (plain(&settings::join(&setting.key)), plain(key));
    // Without an index, a key stands for its values in every table of an array.
    let is_index = |part: &&String| part.parse::<usize>().is_ok();
    let unindexed = || plain(&settings::join(setting.key.iter().filter(|part| !is_index(part))));
    if format == Format::Toml && unindexed() == key && !setting.key.last().iter().any(is_index) {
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
