//! What `nft` makes of a file or of its arguments. Follows its `parser_bison.y`. A file is one
//! transaction: with an error anywhere, nothing of it is loaded.

mod rule;

use std::collections::BTreeMap;

use super::{Chain, Condition, Hook, Ruleset, Stop, Table, Verdict, is_listed};
use crate::{
    model::Gap,
    syntax::{
        Origin,
        nft::{self, Statement, Token},
    },
};

const FAMILIES: &str = "ip ip6 inet arp bridge netdev";
/// What a table may hold that has no say in a verdict.
const OBJECTS: &str = "comment counter counters ct flags flowtable limit quota secmark synproxy";
/// nft's own limit.
const MAX_INCLUDE_DEPTH: usize = 16;
/// Once variables and files are put in.
const MAX_TOKENS: usize = 500_000;
const MAX_NESTING: usize = 32;

/// What nft asks of the node.
pub trait Host {
    /// The path and the text of each file that an `include` names.
    fn include(&mut self, pattern: &str, at: &Origin) -> Result<Vec<(String, String)>, Stop>;
    /// Whether an interface of this name is known to be missing early in a boot.
    fn lacks_interface(&self, name: &str) -> bool;
}

/// A table's family and name.
type Key = (String, String);

#[derive(Clone, Copy)]
enum Scope<'a> {
    Top,
    Table(&'a Key),
    Chain(&'a Key, &'a str),
}

struct Loader<'a> {
    rules: Ruleset,
    host: &'a mut dyn Host,
    variables: BTreeMap<String, Vec<Token>>,
    tokens: usize,
    depth: usize,
}

impl Ruleset {
    /// Runs the commands that stand at `origin`, such as `include "/etc/nftables.conf"`.
    pub fn nft(
        &mut self,
        commands: &str,
        origin: &Origin,
        host: &mut dyn Host,
    ) -> Result<(), Stop> {
        let mut loader =
            Loader { rules: self.clone(), host, variables: BTreeMap::new(), tokens: 0, depth: 0 };
        let above = "\n".repeat(origin.line.unwrap_or(1).saturating_sub(1) as usize);
        loader.file(Scope::Top, &origin.path, &(above + commands))?;
        loader.rules.tables.values().try_for_each(Table::has_all_it_names)?;
        *self = loader.rules;
        Ok(())
    }
}

impl Table {
    fn has_all_it_names(&self) -> Result<(), Stop> {
        for rule in self.chains.values().flat_map(|chain| &chain.rules) {
            if let Verdict::Jump(name) | Verdict::Goto(name) = &rule.verdict
                && !self.chains.contains_key(name)
            {
                return Err(Stop::refused("there is no such chain", &rule.origin));
            }
            for condition in &rule.conditions {
                let Condition::Is { values, .. } = condition else { continue };
                let mut sets = values.iter().filter_map(|value| value.strip_prefix('@'));
                if sets.any(|name| !self.sets.contains_key(name)) {
                    return Err(Stop::refused("there is no such set", &rule.origin));
                }
            }
        }
        Ok(())
    }
}

impl Loader<'_> {
    fn file(&mut self, scope: Scope, path: &str, text: &str) -> Result<(), Stop> {
        let statements = nft::parse(text).map_err(|error| Stop::of_syntax(path, error))?;
        self.block(scope, path, &statements)
    }

    fn block(&mut self, scope: Scope, path: &str, statements: &[Statement]) -> Result<(), Stop> {
        for Statement { line, tokens } in statements {
            let at = Origin::line(path, *line);
            let tokens = self.expand(tokens, &at, 0)?;
            match (tokens.first().map_or("", Token::word), &tokens[..], scope) {
                ("include", [_, Token::Quoted(pattern)], _) => self.include(scope, pattern, &at)?,
                ("define" | "redefine", [_, name, equals, value @ ..], _)
                    if equals.word() == "=" =>
                {
                    self.variables.insert(name.word().to_owned(), value.to_vec());
                }
                ("undefine", [_, name], _) => drop(self.variables.remove(name.word())),
                (_, _, Scope::Top) => self.command(&tokens, &at)?,
                (kind, [_, name, rest @ ..], Scope::Table(key))
                    if is_listed("chain set map", kind) =>
                {
                    self.add(kind, key, name.text().unwrap_or_default(), rest, &at)?;
                }
                (kind, _, Scope::Table(_)) if is_listed(OBJECTS, kind) => {}
                (_, _, Scope::Table(_)) => {
                    return Err(Stop::refused("a table cannot hold this", &at));
                }
                (_, _, Scope::Chain(key, name)) => self.in_chain(key, name, &tokens, &at)?,
            }
        }
        Ok(())
    }

    fn include(&mut self, scope: Scope, pattern: &str, at: &Origin) -> Result<(), Stop> {
        self.depth += 1;
        if self.depth > MAX_INCLUDE_DEPTH {
            return Err(Stop::refused("its includes are nested too deep", at));
        }
        for (path, text) in self.host.include(pattern, at)? {
            self.file(scope, &path, &text)?;
        }
        self.depth -= 1;
        Ok(())
    }

    /// Puts in the variables. A body's own are put in as it is read, since it may define some.
    fn expand(&mut self, tokens: &[Token], at: &Origin, depth: usize) -> Result<Vec<Token>, Stop> {
        let has_body = tokens.iter().take(2).any(|token| is_listed("table chain", token.word()));
        let mut expanded = Vec::new();
        for token in tokens {
            self.tokens += 1;
            match (token, token.word().strip_prefix('$')) {
                _ if self.tokens > MAX_TOKENS || depth > MAX_NESTING => {
                    return Err(Gap::past_limit(&at.path, "it has too many rules").into());
                }
                (_, Some(name)) => {
                    let value = self.variables.get(name).cloned();
                    let value =
                        value.ok_or_else(|| Stop::refused("a variable is not defined", at))?;
                    expanded.extend(self.expand(&value, at, depth + 1)?);
                }
                (Token::Block(statements), _) if !has_body => {
                    let mut inner = Vec::new();
                    for Statement { line, tokens } in statements {
                        inner.push(Statement {
                            line: *line,
                            tokens: self.expand(tokens, at, depth + 1)?,
                        });
                    }
                    expanded.push(Token::Block(inner));
                }
                _ => expanded.push(token.clone()),
            }
        }
        Ok(expanded)
    }

    fn command(&mut self, tokens: &[Token], at: &Origin) -> Result<(), Stop> {
        let mut rest = tokens;
        let mut take = |list: &str, default: &'static str| match rest.split_first() {
            Some((first, others)) if is_listed(list, first.word()) => {
                rest = others;
                first.word().to_owned()
            }
            _ => default.to_owned(),
        };
        let verb = take("add create insert replace delete destroy flush list reset", "add");
        let kind = take(&format!("ruleset table chain rule set map element {OBJECTS}"), "rule");
        let family = take(FAMILIES, "");
        if verb == "flush" && kind == "ruleset" {
            self.rules.tables.retain(|(own, _), _| !family.is_empty() && *own != family);
            return Ok(());
        } else if is_listed("list reset", &verb) || is_listed(OBJECTS, &kind) {
            return Ok(());
        }
        let name = |index: usize| rest.get(index).and_then(Token::text).unwrap_or_default();
        let key = (if family.is_empty() { "ip".into() } else { family }, name(0).to_owned());
        let tail = rest.get(2..).unwrap_or_default();
        let table = self.rules.tables.get_mut(&key);
        match (&*verb, &*kind, table) {
            ("add" | "create", "table", _) => {
                self.rules.table(&key.0, &key.1);
                let body = body(rest.get(1..).unwrap_or_default(), at)?;
                self.block(Scope::Table(&key), &at.path, body)?;
                let is_dormant = |it: &Statement| it.tokens.iter().any(|it| it.word() == "dormant");
                if body.iter().any(is_dormant) {
                    self.rules
                        .table(&key.0, &key.1)
                        .chains
                        .values_mut()
                        .for_each(|it| it.hook = None);
                }
            }
            ("destroy", _, None) => {}
            (_, _, None) => return Err(Stop::refused("it is no command, or names no table", at)),
            ("delete" | "destroy", "table", _) => drop(self.rules.tables.remove(&key)),
            ("delete" | "destroy", "chain", Some(table)) => drop(table.chains.remove(name(1))),
            ("flush", "table" | "chain", Some(table)) => {
                let chains =
                    table.chains.iter_mut().filter(|(own, _)| kind == "table" || *own == name(1));
                chains.for_each(|(_, chain)| chain.rules.clear());
            }
            ("add" | "insert" | "replace", "rule", Some(table)) => {
                let chain = table.chains.get_mut(name(1));
                let chain = chain.ok_or_else(|| Stop::refused("there is no such chain", at))?;
                let is_placed =
                    tail.first().is_some_and(|it| is_listed("position handle index", it.word()));
                let tokens = tail.get(if is_placed { 2 } else { 0 }..).unwrap_or_default();
                let place = if verb == "add" && !is_placed { chain.rules.len() } else { 0 };
                chain.rules.splice(place..place, rule::parse(tokens, at, self.host)?);
            }
            ("add" | "create", ..) => self.add(&kind, &key, name(1), tail, at)?,
            _ => {}
        }
        Ok(())
    }

    /// Adds a chain, a set or its elements to a table.
    fn add(
        &mut self,
        kind: &str,
        key: &Key,
        name: &str,
        rest: &[Token],
        at: &Origin,
    ) -> Result<(), Stop> {
        let table = self.rules.table(&key.0, &key.1);
        if kind == "chain" {
            table.chains.entry(name.to_owned()).or_default();
            return self.block(Scope::Chain(key, name), &at.path, body(rest, at)?);
        }
        let items = table.sets.entry(name.to_owned()).or_default();
        if kind == "element" {
            items.extend(rule::items(rest));
            return Ok(());
        }
        for Statement { tokens, .. } in body(rest, at)? {
            if tokens.first().is_some_and(|first| first.word() == "elements") {
                items.extend(rule::items(tokens.get(2..).unwrap_or_default()));
            }
        }
        Ok(())
    }

    fn in_chain(
        &mut self,
        key: &Key,
        name: &str,
        tokens: &[Token],
        at: &Origin,
    ) -> Result<(), Stop> {
        let chain: &mut Chain =
            self.rules.table(&key.0, &key.1).chains.entry(name.into()).or_default();
        match Vec::from_iter(tokens.iter().map(|token| token.text().unwrap_or_default()))[..] {
            ["type", _, "hook", hook, ref rest @ ..] => {
                if !rest.contains(&"priority") || rest.contains(&"policy") {
                    return Err(Stop::refused("a hook needs a priority, and then a semicolon", at));
                }
                chain.hook = Hook::named(hook);
            }
            ["policy", policy @ ("accept" | "drop")] => {
                chain.drops = (policy == "drop").then(|| at.clone());
            }
            ["policy", ..] => return Err(Stop::refused("a policy is accept or drop", at)),
            ["comment" | "flags" | "devices", ..] => {}
            _ => chain.rules.extend(rule::parse(tokens, at, self.host)?),
        }
        Ok(())
    }
}

fn body<'a>(tokens: &'a [Token], at: &Origin) -> Result<&'a [Statement], Stop> {
    match tokens {
        [] => Ok(&[]),
        [Token::Block(statements)] => Ok(statements),
        _ => Err(Stop::refused("only a block may follow the name", at)),
    }
}
