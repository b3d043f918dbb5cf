//! One rule of nft: its matches, and its verdict or its map of verdicts.

use super::Host;
use crate::{
    model::firewall::{Condition, Field, Rule, Stop, Verdict, is_listed},
    syntax::{Origin, nft::Token},
};

/// The other words with which a match or a statement may begin.
const UNMODELLED: &str = "add ah arp cgroup comp cpu ct day dccp delete dnat dst dup ecn esp ether \
    exthdr fib flow frag fwd geneve gre gretap hbh hour ibriport ibrname icmp icmpv6 igmp iifgroup \
    iiftype ip ip6 ipsec jhash last map mark masquerade meta meter mh nftrace notrack numgen \
    obriport obrname oifgroup oiftype osf pkttype queue quota redirect reset rt rt0 rt2 rtclassid \
    sctp set skgid skuid snat socket srh symhash synproxy tcp th time tproxy udp udplite update \
    vlan vxlan (";
/// The protocols whose header a match may name, which it then implies.
const PROTOCOLS: &str = "ah comp dccp esp gre icmp icmpv6 igmp sctp tcp udp udplite";
const VERDICTS: &str = "accept drop continue return jump goto";

struct Parser<'a> {
    rest: &'a [Token],
    at: &'a Origin,
    conditions: Vec<Condition>,
    /// After a match that is not modelled, it is not known where the next one begins.
    is_adrift: bool,
}

/// One rule, or one for each entry of its `vmap`.
pub fn parse(tokens: &[Token], at: &Origin, host: &dyn Host) -> Result<Vec<Rule>, Stop> {
    let mut parser = Parser { rest: tokens, at, conditions: Vec::new(), is_adrift: false };
    while let Some(token) = parser.next() {
        match token.word() {
            word if is_listed(VERDICTS, word) => {
                let verdict = verdict(word, parser.rest.first());
                return Ok(vec![parser.rule(None, verdict)]);
            }
            "reject" => return Ok(vec![parser.rule(None, Verdict::Drop)]),
            "vmap" => return Ok(parser.map(None)),
            "queue" => return Ok(vec![parser.rule(Some(Condition::Unknown), Verdict::Accept)]),
            "xt" => return Err(Stop::refused("nft cannot load a match of iptables", at)),
            "comment" => drop(parser.next()),
            "counter" => parser.options("packets bytes name"),
            "log" => parser.log(),
            "limit" => parser.limit(),
            word => {
                let Some(field) = parser.selector(word)? else { continue };
                if parser.eat("vmap") {
                    return Ok(parser.map(Some(field)));
                }
                let condition = parser.comparison(field)?;
                // These are looked up as the file is loaded, unlike `iifname` and `oifname`.
                if let ("iif" | "oif", Condition::Is { values, .. }) = (word, &condition)
                    && values
                        .iter()
                        .any(|name| !name.starts_with('@') && host.lacks_interface(name))
                {
                    return Err(Stop::refused("its interface is not there as the boot begins", at));
                }
                parser.conditions.push(condition);
            }
        }
    }
    Ok(vec![parser.rule(None, Verdict::Continue)])
}

fn verdict(word: &str, target: Option<&Token>) -> Verdict {
    match (word, target.and_then(Token::text)) {
        ("drop", _) => Verdict::Drop,
        ("continue", _) => Verdict::Continue,
        ("return", _) => Verdict::Return,
        ("jump", Some(name)) => Verdict::Jump(name.into()),
        ("goto", Some(name)) => Verdict::Goto(name.into()),
        // A chain without a name may accept.
        _ => Verdict::Accept,
    }
}

/// The values of a list or a set. One that is not understood is empty.
pub fn items(tokens: &[Token]) -> Vec<String> {
    let item = |tokens: &[Token]| match tokens {
        [Token::Block(_), ..] => {
            entries(&tokens[0]).iter().flat_map(|entry| items(entry)).collect()
        }
        [first, dash, last, ..] if dash.word() == "-" => {
            vec![format!("{}-{}", first.word(), last.word())]
        }
        [_, dot, ..] if dot.word() == "." => vec![String::new()],
        _ => Vec::from_iter(tokens.first().and_then(Token::text).map(str::to_owned)),
    };
    tokens.split(|token| token.word() == ",").flat_map(item).collect()
}

/// What stands between the commas of a set or a map.
fn entries(token: &Token) -> Vec<&[Token]> {
    let Token::Block(statements) = token else { return Vec::new() };
    let entries = statements.iter().flat_map(|it| it.tokens.split(|token| token.word() == ","));
    entries.filter(|entry| !entry.is_empty()).collect()
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<&'a Token> {
        self.rest.split_off_first()
    }

    fn peek(&self, ahead: usize) -> &'a str {
        self.rest.get(ahead).map_or("", Token::word)
    }

    fn eat(&mut self, list: &str) -> bool {
        is_listed(list, self.peek(0)) && self.next().is_some()
    }

    /// Passes over options that each take one value.
    fn options(&mut self, list: &str) {
        while self.eat(list) {
            self.next();
        }
    }

    fn log(&mut self) {
        self.options("prefix level group snaplen queue-threshold");
        while self.eat("flags") {
            self.eat("tcp ip");
            while self.eat("sequence options skuid ether all ,") {}
            self.options("prefix level");
        }
    }

    fn limit(&mut self) {
        let is_within = self.eat("rate") && !self.eat("over");
        self.conditions.push(if is_within { Condition::WithinLimit } else { Condition::Unknown });
        let is_part = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_digit() || c == '/')
                || word.contains("bytes")
                || is_listed("burst packets second minute hour day week", word)
        };
        self.options("name");
        while is_part(self.peek(0)) {
            self.next();
        }
    }

    fn rule(&self, more: Option<Condition>, verdict: Verdict) -> Rule {
        let is_nameless = matches!(self.rest.first(), Some(Token::Block(_)));
        let more = more.or(is_nameless.then_some(Condition::Unknown));
        let conditions = self.conditions.iter().cloned().chain(more).collect();
        Rule { conditions, verdict, origin: self.at.clone() }
    }

    /// The field that a match asks about, if it is modelled and its value comes next.
    fn selector(&mut self, first: &str) -> Result<Option<Field>, Stop> {
        let (field, length) = match (first, self.peek(0)) {
            ("meta", "iif" | "iifname" | "oif" | "oifname") => return Ok(None),
            ("iif" | "iifname", _) => (Some(Field::In), 0),
            ("oif" | "oifname", _) => (Some(Field::Out), 0),
            ("ip" | "ip6", "saddr") => (Some(Field::Source), 1),
            ("ip" | "ip6", "daddr") => (Some(Field::Destination), 1),
            ("ip", "protocol") | ("ip6", "nexthdr") | ("meta", "l4proto") => {
                (Some(Field::Protocol), 1)
            }
            ("meta", "nfproto" | "protocol") => (Some(Field::Family), 1),
            ("tcp" | "udp" | "th", "sport") => (Some(Field::SourcePort), 1),
            ("tcp" | "udp" | "th", "dport") => (Some(Field::DestinationPort), 1),
            ("ct", "state") => (Some(Field::State), 1),
            ("ct", "status") if self.peek(1) == "dnat" => (Some(Field::State), 1),
            ("fib", "daddr") if self.peek(1) == "type" => (Some(Field::DestinationType), 2),
            _ => (None, 0),
        };
        // A word of an unknown match's value, or of a concatenation, implies nothing.
        if !self.is_adrift || field.is_some() {
            if is_listed(PROTOCOLS, first) {
                self.conditions.push(Condition::is(Field::Protocol, first));
            } else if is_listed("ip ip6", first) {
                self.conditions.push(Condition::is(Field::Family, first));
            }
        }
        if field.is_some() && !is_listed(". & and set map", self.peek(length)) {
            self.rest = &self.rest[length..];
            return Ok(field);
        }
        if !self.is_adrift
            && field.is_none()
            && !is_listed(UNMODELLED, first)
            && !first.starts_with('@')
        {
            return Err(Stop::refused("a rule has a word that nft does not know", self.at));
        }
        // The rest of a concatenation: its selectors, and its set.
        if self.peek(length) == "." || first == "." {
            let is_end = |it: &Token| {
                it.text().is_none()
                    || it.word().starts_with('@')
                    || is_listed(VERDICTS, it.word())
                    || it.word() == "vmap"
            };
            self.rest = &self.rest[self.rest.iter().position(is_end).unwrap_or(self.rest.len())..];
        }
        if !std::mem::replace(&mut self.is_adrift, true) {
            self.conditions.push(Condition::Unknown);
        }
        Ok(None)
    }

    fn comparison(&mut self, field: Field) -> Result<Condition, Stop> {
        let operator = self.peek(0);
        self.eat("== eq != ne < lt > gt <= le >= ge !");
        let mut length = 1;
        while is_listed(", - |", self.peek(length)) {
            length += 2;
        }
        let tokens = self.rest.split_off(..length).filter(|it| !is_listed(VERDICTS, it[0].word()));
        let tokens = tokens.ok_or_else(|| Stop::refused("a match has no value", self.at))?;
        let mut values = Vec::from_iter(tokens.split(|it| it.word() == "|").flat_map(items));
        let (first, mut negated) = (tokens[0].word(), is_listed("!= ne !", operator));
        if is_listed("<= le > gt", operator) {
            (values, negated) = (vec![format!("0-{first}")], is_listed("> gt", operator));
        } else if is_listed(">= ge < lt", operator) {
            (values, negated) = (vec![format!("{first}-65535")], is_listed("< lt", operator));
        }
        Ok(Condition::Is { field, values, negated })
    }

    fn map(&mut self, field: Option<Field>) -> Vec<Rule> {
        let entries = self.next().map(entries).unwrap_or_default();
        let one = |entry: &[Token]| {
            // The colon may stand alone, or touch the key or the verdict.
            let verdict_in = |token: &'_ Token| {
                token
                    .word()
                    .rsplit(':')
                    .next()
                    .filter(|it| is_listed(VERDICTS, it))
                    .map(str::to_owned)
            };
            let (at, word) =
                entry.iter().enumerate().find_map(|(at, it)| Some((at, verdict_in(it)?)))?;
            let key = items(entry).into_iter().next()?;
            let key = key.strip_suffix(&*word).unwrap_or(&key);
            let key = key.strip_suffix(':').unwrap_or(key);
            let condition = field.map_or(Condition::Unknown, |field| Condition::is(field, key));
            Some(self.rule(Some(condition), verdict(&word, entry.get(at + 1))))
        };
        let rules: Option<Vec<_>> = entries.into_iter().map(one).collect();
        let unknown = || vec![self.rule(Some(Condition::Unknown), Verdict::Accept)];
        rules.filter(|rules| !rules.is_empty()).unwrap_or_else(unknown)
    }
}
