//! Evaluates `[[expect]]` rules here, so that only their outcome becomes a fact.

mod file;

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
    root::{Root, Watched},
    settings::{Setting, Value},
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
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        rules.iter().for_each(|rule| by_path.entry(rule.file()).or_default().push(rule));
        let mut outcomes = Vec::new();
        for (path, rules) in by_path {
            let path = path.unwrap_or_default();
            let format = seen.files.get(path).and_then(|watch| watch.format());
            file::observe(root, path, format, &rules, &mut |rule, observed| {
                outcomes.push((rule.name.clone(), observed.map(|it| evaluate(rule, it)).into()));
            });
        }
        Ok(outcomes)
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
