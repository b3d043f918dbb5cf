//! `expect.NAME`: the operator's own assertions.

use super::{Finding, Outcome};
use crate::{
    config::{
        Config,
        expect::{Rule, Subject, Test},
    },
    facts::{Facts, Topic, When, drift::Found},
    model::Gap,
    syntax::secret::scrub,
};

pub fn needs(rule: &Rule) -> Vec<Topic> {
    let mut topics = match rule.subject {
        Subject::Fact(fact, _) if fact.starts_with("host.") || fact.starts_with("dns.") => {
            vec![Topic::Host]
        }
        Subject::Fact(..) => vec![Topic::Kubelet],
        // A key is looked up in the format in which a probe reads the file.
        Subject::File { key: Some(_), .. } => Topic::of_files().collect(),
        Subject::File { key: None, .. } => Vec::new(),
    };
    topics.push(Topic::Expect);
    topics
}

pub fn run(rule: &Rule, facts: &Facts, config: &Config) -> Outcome {
    if rule.when == When::Upgrade && config.upgrade_to.is_none() {
        return Err(Gap::skip("it bites at an upgrade, and --upgrade-to names none"));
    }
    let unseen = || Gap::unknown("not looked at");
    let all = facts.expectations.get();
    let outcome = match all.and_then(|all| all.get(&rule.name).ok_or_else(unseen)?.get()) {
        Err(Gap::Unknown(why)) => return Ok(vec![Finding::unknown(rule.when, why)]),
        outcome => outcome?,
    };
    if outcome.holds {
        return Ok(Vec::new());
    }
    let subject = match &rule.subject {
        Subject::Fact(fact, name) => format!("{fact}{name}"),
        Subject::File { path, key: Some(key) } => format!("{key} in {path}"),
        Subject::File { path, key: None } => path.clone(),
    };
    // What a secret is held against is a secret too.
    let wanted =
        |text: &str| if outcome.quotable { scrub(text) } else { "what the rule gives".into() };
    let should = match &rule.test {
        Test::Equals(items) => format!("equal {}", wanted(&items.join(", "))),
        Test::Contains(text) => format!("contain {}", wanted(text)),
        Test::Matches(pattern) => format!("match {}", wanted(pattern)),
        Test::Present => "be present".into(),
        Test::Absent => "be absent".into(),
    };
    let but = match &outcome.found {
        Found::Nothing(why) => why.clone(),
        Found::Hidden if rule.test == Test::Absent => "it is there".into(),
        Found::Hidden => "it does not".into(),
        Found::Harmless(value) if value.is_empty() => "it is empty".into(),
        Found::Harmless(value) => format!("it is {value}"),
    };
    let usual = || format!("Correct {subject}, or change the [[expect]] rule named {}.", rule.name);
    let message = format!("{subject} should {should}, but {but}");
    let finding =
        Finding::fail("not-met", rule.when, message, rule.fix.clone().unwrap_or_else(usual));
    Ok(vec![Finding { origin: outcome.origin.clone(), ..finding }])
}
