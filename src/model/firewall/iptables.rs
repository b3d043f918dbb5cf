//! What `iptables` and `iptables-restore` make of their input. Follows `do_parse` in `xshared.c`.

use super::{Chain, Condition, Field, Hook, Rule, Ruleset, Stop, Table, Verdict, is_listed};
use crate::syntax::{
    Origin,
    iptables::{self, Line},
};

const BUILT_IN: [&str; 5] = ["PREROUTING", "INPUT", "FORWARD", "OUTPUT", "POSTROUTING"];
/// The targets that neither accept nor drop.
const PASSING: &str = "AUDIT CHECKSUM CLASSIFY CONNMARK CONNSECMARK CT DSCP ECN HL HMARK IDLETIMER \
    LED LOG MARK NFLOG NOTRACK RATEEST SECMARK SET TCPMSS TCPOPTSTRIP TEE TOS TRACE TTL ULOG";
/// Those that may let a packet through.
const DIVERTING: &str = "DNAT MASQUERADE NETMAP NFQUEUE QUEUE REDIRECT SNAT SYNPROXY TPROXY";
/// The matches that only bring options.
const PLAIN_MATCHES: &str = "addrtype comment conntrack iprange multiport state tcp udp";

impl Ruleset {
    /// `iptables-restore`, which without `--noflush` empties each table that it is given. The
    /// tables before an error stay in force.
    pub fn restore(
        &mut self,
        family: &str,
        path: &str,
        text: &str,
        flush: bool,
    ) -> Result<(), Stop> {
        let (tables, error) = iptables::parse(text);
        for saved in tables {
            let mut table =
                if flush { Table::default() } else { self.table(family, &saved.name).clone() };
            for (line, entry) in &saved.lines {
                let origin = Origin::line(path, *line);
                let applied = match entry {
                    Line::Chain { name, policy } => table.declare(name, policy, &origin),
                    Line::Command(words) => table.command(words, &origin),
                };
                applied.map_err(|cause| Stop::refused(cause, &origin))?;
            }
            *self.table(family, &saved.name) = table;
        }
        error.map_or(Ok(()), |error| Err(Stop::of_syntax(path, error)))
    }

    /// One call of `iptables`, with these arguments.
    pub fn iptables(&mut self, family: &str, words: &[String], at: &Origin) -> Result<(), Stop> {
        let named = words.windows(2).find(|pair| ["-t", "--table"].contains(&&*pair[0]));
        let table = self.table(family, named.map_or("filter", |pair| &pair[1]));
        table.command(words, at).map_err(|cause| Stop::refused(cause, at))
    }
}

impl Table {
    fn chain(&mut self, name: &str) -> Result<&mut Chain, &'static str> {
        if BUILT_IN.contains(&name) {
            let chain = self.chains.entry(name.to_owned()).or_default();
            chain.hook = Hook::named(&name.to_ascii_lowercase());
        }
        self.chains.get_mut(name).ok_or("there is no such chain")
    }

    fn declare(&mut self, name: &str, policy: &str, origin: &Origin) -> Result<(), &'static str> {
        match policy {
            _ if !BUILT_IN.contains(&name) => {
                drop(self.chains.insert(name.into(), Chain::default()))
            }
            "ACCEPT" | "DROP" => {
                self.chain(name)?.drops = (policy == "DROP").then(|| origin.clone())
            }
            "-" => {}
            _ => return Err("a policy is ACCEPT or DROP"),
        }
        Ok(())
    }

    fn command(&mut self, words: &[String], origin: &Origin) -> Result<(), &'static str> {
        const COMMANDS: &str = "-A --append -I --insert -D --delete -R --replace -P --policy -N \
            --new --new-chain -F --flush -X --delete-chain -C --check -L --list -S --list-rules -Z";
        let at = words.iter().position(|word| is_listed(COMMANDS, word));
        let at = at.ok_or("it holds no command")?;
        let operands = words[at + 1..].iter().take_while(|word| !word.starts_with(['-', '!']));
        let operands = Vec::from_iter(operands.map(String::as_str));
        let options = [&words[..at], &words[at + 1 + operands.len()..]].concat();
        let number =
            |text: &str| text.parse::<usize>().ok()?.checked_sub(1).filter(|n| *n < 1 << 20);
        match (&*words[at], &operands[..]) {
            ("-A" | "--append", [name]) => {
                let rule = self.rule(&options, origin)?;
                self.chain(name)?.rules.push(rule);
            }
            ("-I" | "--insert" | "-R" | "--replace", [name, place @ ..]) => {
                let rule = self.rule(&options, origin)?;
                let rules = &mut self.chain(name)?.rules;
                let place = place.first().and_then(|it| number(it)).unwrap_or(0).min(rules.len());
                let replaced = usize::from(matches!(&*words[at], "-R" | "--replace"));
                rules.splice(place..rules.len().min(place + replaced), [rule]);
            }
            ("-D" | "--delete", [name, place @ ..]) => {
                let like = self.rule(&options, origin)?;
                let rules = &mut self.chain(name)?.rules;
                let is_it =
                    |it: &Rule| it.conditions == like.conditions && it.verdict == like.verdict;
                let place = place.first().map_or(rules.iter().position(is_it), |it| number(it));
                rules.remove(place.filter(|it| *it < rules.len()).ok_or("there is no such rule")?);
            }
            ("-P" | "--policy", [name, policy]) if BUILT_IN.contains(name) => {
                self.declare(name, policy, origin)?;
            }
            ("-N" | "--new" | "--new-chain", [name]) => {
                self.chains.entry((*name).to_owned()).or_default();
            }
            ("-F" | "--flush", [name]) => self.chain(name)?.rules.clear(),
            ("-F" | "--flush", []) => self.chains.values_mut().for_each(|it| it.rules.clear()),
            ("-A" | "--append" | "-I" | "--insert" | "-P" | "--policy", _) => {
                return Err("the command has the wrong arguments");
            }
            // The others remove only empty chains, or change nothing.
            _ => {}
        }
        Ok(())
    }

    fn rule(&self, words: &[String], origin: &Origin) -> Result<Rule, &'static str> {
        let mut rule =
            Rule { conditions: vec![], verdict: Verdict::Continue, origin: origin.clone() };
        let mut words = words.iter().map(String::as_str).peekable();
        // An extension may bring any option.
        let (mut has_extension, mut has_protocol) = (false, false);
        while let Some(word) = words.next() {
            let negated = word == "!";
            let option = if negated { words.next().unwrap_or_default() } else { word };
            let mut value = || words.next().ok_or("an option has no value");
            if let Some(field) = field_of(option) {
                has_protocol |= field == Field::Protocol;
                if !has_protocol && matches!(field, Field::SourcePort | Field::DestinationPort) {
                    return Err("a port needs a protocol");
                }
                let values = value()?.split(',').map(|item| spelled(field, item)).collect();
                rule.conditions.push(Condition::Is { field, values, negated });
                continue;
            }
            match option {
                "-t" | "--table" | "--comment" => drop(value()?),
                "-m" | "--match" => match value()? {
                    name if is_listed(PLAIN_MATCHES, name) => {}
                    name => {
                        has_extension = true;
                        let is_limit = name == "limit";
                        rule.conditions.push(if is_limit {
                            Condition::WithinLimit
                        } else {
                            Condition::Unknown
                        });
                    }
                },
                "-j" | "--jump" | "-g" | "--goto" => {
                    let name = value()?;
                    rule.verdict = match name {
                        "ACCEPT" => Verdict::Accept,
                        "DROP" | "REJECT" => Verdict::Drop,
                        "RETURN" => Verdict::Return,
                        _ if is_listed(PASSING, name) => Verdict::Continue,
                        _ if is_listed(DIVERTING, name) || name.contains('$') => {
                            rule.conditions.push(Condition::Unknown);
                            Verdict::Accept
                        }
                        _ if !self.chains.contains_key(name) => {
                            return Err("there is no such target");
                        }
                        _ if option.contains('g') => Verdict::Goto(name.into()),
                        _ => Verdict::Jump(name.into()),
                    };
                    has_extension |= !["ACCEPT", "DROP", "RETURN"].contains(&name);
                }
                _ => {
                    while words.next_if(|word| !word.starts_with(['-', '!'])).is_some() {}
                    let is_of_match = is_listed(UNMODELLED, option) || option.starts_with("--ct");
                    if is_of_match || option.contains('$') {
                        rule.conditions.push(Condition::Unknown);
                    } else if !has_extension && !is_listed("-w --wait -W -c -v -4 -6", option) {
                        return Err("it has an unknown option");
                    }
                }
            }
        }
        Ok(rule)
    }
}

/// The other options of the plain matches, and of protocols.
const UNMODELLED: &str = "-f --fragment --syn --tcp-flags --tcp-option --icmp-type --icmpv6-type \
    --ports --src-type --limit-iface-in --limit-iface-out";

fn field_of(option: &str) -> Option<Field> {
    Some(match option {
        "-p" | "--protocol" | "--proto" => Field::Protocol,
        "-s" | "--source" | "--src" | "--src-range" => Field::Source,
        "-d" | "--destination" | "--dst" | "--dst-range" => Field::Destination,
        "-i" | "--in-interface" => Field::In,
        "-o" | "--out-interface" => Field::Out,
        "--sport" | "--sports" | "--source-port" | "--source-ports" => Field::SourcePort,
        "--dport" | "--dports" | "--destination-port" | "--destination-ports" => {
            Field::DestinationPort
        }
        "--state" | "--ctstate" => Field::State,
        "--dst-type" => Field::DestinationType,
        _ => return None,
    })
}

/// A value as nft spells it.
fn spelled(field: Field, value: &str) -> String {
    match (field, value.split_once(':')) {
        (Field::In | Field::Out, _) => value.replace('+', "*"),
        (Field::SourcePort | Field::DestinationPort, Some((first, last))) => {
            format!("0{first}-{}", if last.is_empty() { "65535" } else { last })
        }
        _ => value.to_owned(),
    }
}
