//! The rules that firewalld makes of its zones. Follows `build_default_rules` and
//! `build_policy_chain_rules` in its `core/nftables.py`.

use std::collections::BTreeMap;

use super::{Chain, Condition, Field, Hook, Rule, Ruleset, Verdict};
use crate::syntax::{Located, Origin, xml::Element};

/// Services may include one another.
const MAX_INCLUDES: usize = 1;

#[derive(Default)]
pub struct Config {
    /// The root elements of the zones that are in use.
    pub zones: BTreeMap<String, Located<Element>>,
    pub default_zone: String,
    pub services: BTreeMap<String, Element>,
    /// A policy or a direct rule of the admin's, which may accept anything.
    pub more: Option<Origin>,
    /// Its backend is iptables.
    pub in_iptables: bool,
}

impl Ruleset {
    pub fn firewalld(&mut self, family: &str, config: &Config) {
        let Some(default) = config.zones.get(&config.default_zone) else { return };
        let table = match config.in_iptables {
            true => self.table(family, "filter"),
            false => self.table("inet", "firewalld"),
        };
        for (name, hook) in [("INPUT", Hook::Input), ("FORWARD", Hook::Forward)] {
            let rule = |condition, verdict, origin: &Origin| Rule {
                conditions: Vec::from_iter(condition),
                verdict,
                origin: origin.clone(),
            };
            let accept = |condition, origin| rule(Some(condition), Verdict::Accept, origin);
            let mut rules = vec![
                accept(Condition::is(Field::State, "established"), &default.origin),
                accept(Condition::is(Field::In, "lo"), &default.origin),
            ];
            rules.extend(config.more.iter().map(|origin| accept(Condition::Unknown, origin)));
            let jump = |zone: &str| Verdict::Jump(format!("{name}_{zone}"));
            // A packet's source picks its zone before its interface does.
            for (element, key, field) in
                [("source", "address", Field::Source), ("interface", "name", Field::In)]
            {
                for (zone, Located { value, origin }) in &config.zones {
                    for bound in value.all(element) {
                        let bound = bound.get(key).unwrap_or_default().replace('+', "*");
                        rules.push(rule(Some(Condition::is(field, &bound)), jump(zone), origin));
                    }
                }
            }
            rules.push(rule(None, jump(&config.default_zone), &default.origin));
            table.chains.insert(name.into(), Chain { hook: Some(hook), drops: None, rules });
            for (zone, root) in &config.zones {
                let chain = Chain { rules: config.rules(root, hook), ..Chain::default() };
                table.chains.insert(format!("{name}_{zone}"), chain);
            }
        }
    }
}

impl Config {
    fn rules(&self, zone: &Located<Element>, hook: Hook) -> Vec<Rule> {
        let rule = |conditions, verdict, element: &Element| Rule {
            conditions,
            verdict,
            origin: Origin::line(&zone.origin.path, element.line),
        };
        let (zone, mut rules) = (&zone.value, Vec::new());
        if hook == Hook::Input {
            for rich in zone.all("rule") {
                let has = |name| rich.all(name).next().is_some();
                let verdict = match (has("accept"), has("drop") || has("reject")) {
                    (true, _) => Verdict::Accept,
                    (_, true) => Verdict::Drop,
                    _ => continue,
                };
                let mut ways =
                    Vec::from_iter(rich.children.iter().flat_map(|it| self.opens(it, 0)));
                ways.extend(ways.is_empty().then(Vec::new));
                let priority: i32 =
                    rich.get("priority").and_then(|it| it.parse().ok()).unwrap_or(0);
                for way in ways {
                    rules
                        .push((priority, rule([way, scope(rich)].concat(), verdict.clone(), rich)));
                }
            }
            for element in &zone.children {
                let ways = self.opens(element, 0).into_iter();
                rules.extend(ways.map(|way| (0, rule(way, Verdict::Accept, element))));
            }
            rules.sort_by_key(|(priority, rule)| (*priority, rule.verdict == Verdict::Accept));
        } else {
            // What is forwarded differs by release, and a Service's packets always are.
            rules.push((0, rule(vec![Condition::Unknown], Verdict::Accept, zone)));
        }
        let accepts = zone.get("target") == Some("ACCEPT");
        let last = rule(Vec::new(), if accepts { Verdict::Accept } else { Verdict::Drop }, zone);
        rules.into_iter().map(|(_, rule)| rule).chain([last]).collect()
    }

    /// The conditions of each kind of packet that an element names.
    fn opens(&self, element: &Element, depth: usize) -> Vec<Vec<Condition>> {
        let is = |field, key| Condition::is(field, element.get(key).unwrap_or_default());
        let port = |field| vec![vec![is(Field::Protocol, "protocol"), is(field, "port")]];
        match &*element.name {
            "port" => port(Field::DestinationPort),
            "source-port" => port(Field::SourcePort),
            "protocol" => vec![vec![is(Field::Protocol, "value")]],
            "icmp-block" | "icmp-type" => vec![vec![Condition::is(Field::Protocol, "icmp")]],
            "service" | "include" => {
                match service_name(element).and_then(|it| self.services.get(it)) {
                    Some(service) if depth <= MAX_INCLUDES => service
                        .children
                        .iter()
                        .take(64)
                        .flat_map(|it| self.opens(it, depth + 1))
                        .collect(),
                    _ => vec![vec![Condition::Unknown]],
                }
            }
            _ => Vec::new(),
        }
    }
}

/// The service that an element of a zone or of a service refers to.
pub fn service_name(element: &Element) -> Option<&str> {
    match &*element.name {
        "service" => element.get("name"),
        "include" => element.get("service"),
        _ => None,
    }
}

/// The family and the addresses to which a rich rule applies.
fn scope(rich: &Element) -> Vec<Condition> {
    let mut conditions =
        Vec::from_iter(rich.get("family").map(|it| Condition::is(Field::Family, it)));
    for (name, field) in [("source", Field::Source), ("destination", Field::Destination)] {
        conditions.extend(rich.all(name).map(|element| {
            Condition::Is {
                field,
                values: vec![element.get("address").unwrap_or_default().to_owned()],
                negated: element
                    .get("invert")
                    .is_some_and(|it| ["true", "yes"].contains(&&*it.to_lowercase())),
            }
        }));
    }
    conditions
}
