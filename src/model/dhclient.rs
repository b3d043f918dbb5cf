//! What dhclient makes of a lease's options, as in its `dhclient.c` and `dhclient-script`.

use crate::syntax::{Located, Origin, dhclient::Statement};

/// A file's statements.
pub struct Statements<'a> {
    pub path: &'a str,
    pub all: Vec<Statement<'a>>,
}

impl Statements<'_> {
    /// An option of the last lease in this file. `None` if the interface has no lease here.
    pub fn leased(&self, interface: &str, option: &str) -> Option<Vec<Located<String>>> {
        let names = |own: &Statement, name: Option<&str>| matches!(own.words[..], ["interface", its] if name.is_none_or(|name| name == its));
        let start = self.all.iter().rposition(|own| names(own, Some(interface)))?;
        let mut lease = self.all[start + 1..].iter().take_while(|own| !names(own, None));
        let found = lease.find(|own| own.words.starts_with(&["option", option]));
        Some(found.map_or(Vec::new(), |own| self.values(own)))
    }

    /// The option after this config has had its say. `None` while it rests on a lease not seen.
    pub fn apply(
        &self,
        interface: &str,
        option: &str,
        leased: Option<Vec<Located<String>>>,
    ) -> Option<Vec<Located<String>>> {
        let mut result = leased;
        for statement in &self.all {
            let [verb, name, ..] = statement.words[..] else { continue };
            let applies = statement.block.is_empty() || statement.block == ["interface", interface];
            if !applies || !name.eq_ignore_ascii_case(option) {
                continue;
            }
            let own = self.values(statement);
            result = match &*verb.to_ascii_lowercase() {
                "supersede" => Some(own),
                "prepend" => result.map(|rest| [own, rest].concat()),
                "append" => result.map(|rest| [rest, own].concat()),
                "default" => result.map(|rest| if rest.is_empty() { own } else { rest }),
                _ => result,
            };
        }
        result
    }

    /// One string may hold several domains.
    fn values(&self, statement: &Statement) -> Vec<Located<String>> {
        let origin = Origin::line(self.path, statement.line);
        let words = statement.words[2..].iter().flat_map(|word| word.split_ascii_whitespace());
        words.map(|word| Located { value: word.to_owned(), origin: origin.clone() }).collect()
    }
}
