//! The simple commands of a shell script, with their quotes and plain variables.

use super::envfile::is_variable_name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    pub line: u32,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    Text(String),
    /// The name is `@` for the script's arguments.
    Variable {
        name: String,
        quoted: bool,
    },
    /// Only running it would tell: `$(hostname)`, `${A:-b}`.
    Opaque,
}

impl Word {
    /// Without its quotes, and with `$NAME` for a variable.
    pub fn text(&self) -> String {
        let text = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Variable { name, .. } => format!("${name}"),
            Part::Opaque => "$?".to_owned(),
        };
        self.parts.iter().map(text).collect()
    }
}

/// Every command that any script may run, up to a quote that is never closed. The file of a
/// redirection counts as a word, and the lines of a here-document as nothing.
pub fn skim(text: &str) -> Vec<Vec<Word>> {
    let mut input = Input { rest: text, line: 1 };
    let (mut commands, mut words, mut document_end) = (Vec::new(), Vec::new(), None);
    while let Some(c) = input.peek() {
        match c {
            '#' => input.rest = input.rest.trim_start_matches(|c| c != '\n'),
            '\\' if input.rest.starts_with("\\\n") => drop(input.until('\n')),
            '<' if input.rest.starts_with("<<") && !input.rest.starts_with("<<<") => {
                input.rest = input.rest.trim_start_matches(['<', '-', ' ']);
                document_end = input.word().map(|word| word.text());
            }
            '<' | '>' => input.rest = input.rest.trim_start_matches(['<', '>', '&']),
            ' ' | '\t' => drop(input.next()),
            '\n' | ';' | '&' | '|' | '(' | ')' => {
                input.next();
                commands.extend((!words.is_empty()).then(|| std::mem::take(&mut words)));
                if let Some(end) = document_end.take_if(|_| c == '\n') {
                    while input.until('\n').is_some_and(|line| line.trim() != end) {}
                }
            }
            _ => match input.word() {
                Some(word) => words.push(word),
                None => break,
            },
        }
    }
    commands.extend((!words.is_empty()).then_some(words));
    commands
}

/// The words of each command, without redirections. `None` for what goes beyond that: a subshell,
/// a function, a here-document, an open quote.
pub fn parse(text: &str) -> Option<Vec<Vec<Word>>> {
    let mut input = Input { rest: text, line: 1 };
    let (mut commands, mut words, mut redirected) = (Vec::new(), Vec::new(), false);
    while let Some(c) = input.peek() {
        let past_digit =
            input.rest.strip_prefix(|c: char| c.is_ascii_digit()).unwrap_or(input.rest);
        match c {
            '(' | ')' => return None,
            _ if past_digit.starts_with("<<") => return None,
            _ if past_digit.starts_with(['<', '>']) => {
                input.rest = past_digit.trim_start_matches(['<', '>', '&']);
                redirected = true;
            }
            '#' => input.rest = input.rest.trim_start_matches(|c| c != '\n'),
            '\\' if input.rest.starts_with("\\\n") => drop(input.until('\n')),
            ' ' | '\t' => drop(input.next()),
            '\n' | ';' | '&' | '|' => {
                input.next();
                commands.extend((!words.is_empty()).then(|| std::mem::take(&mut words)));
            }
            _ => {
                let word = input.word()?;
                if !redirected {
                    words.push(word);
                }
                redirected = false;
            }
        }
    }
    commands.extend((!words.is_empty()).then_some(words));
    Some(commands)
}

struct Input<'a> {
    rest: &'a str,
    line: u32,
}

impl Input<'_> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn next(&mut self) -> Option<char> {
        let c = self.peek()?;
        self.rest = &self.rest[c.len_utf8()..];
        self.line += u32::from(c == '\n');
        Some(c)
    }

    fn until(&mut self, end: char) -> Option<String> {
        let (text, rest) = self.rest.split_once(end)?;
        self.line += (text.matches('\n').count() + usize::from(end == '\n')) as u32;
        self.rest = rest;
        Some(text.to_owned())
    }

    fn word(&mut self) -> Option<Word> {
        let (line, mut parts, mut quoted) = (self.line, Vec::new(), false);
        while self.peek().is_some_and(|c| quoted || !" \t\n;&|()<>".contains(c)) {
            let part = match self.next()? {
                '"' => {
                    quoted = !quoted;
                    Part::Text(String::new())
                }
                '\'' if !quoted => Part::Text(self.until('\'')?),
                '`' => self.until('`').map(|_| Part::Opaque)?,
                '$' => self.expansion(quoted)?,
                '\\' => match self.next()? {
                    '\n' => continue,
                    c if quoted && !"\"\\$`".contains(c) => Part::Text(format!("\\{c}")),
                    c => Part::Text(c.into()),
                },
                c => Part::Text(c.into()),
            };
            match (parts.last_mut(), part) {
                (Some(Part::Text(text)), Part::Text(more)) => text.push_str(&more),
                (_, part) => parts.push(part),
            }
        }
        (!quoted).then_some(Word { line, parts })
    }

    /// What follows a `$`.
    fn expansion(&mut self, quoted: bool) -> Option<Part> {
        let name = match self.peek() {
            Some('(') => return self.until(')').map(|_| Part::Opaque),
            Some('{') => self.until('}')?.split_off(1),
            Some('@' | '*' | '$' | '?' | '#' | '!' | '0'..='9') => self.next()?.into(),
            _ => {
                let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
                let (name, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
                self.rest = rest;
                name.to_owned()
            }
        };
        Some(match name.as_str() {
            "" => Part::Text("$".into()),
            _ if name == "@" || is_variable_name(&name) => Part::Variable { name, quoted },
            _ => Part::Opaque,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_commands_and_drops_redirections() {
        let commands =
            parse("#!/bin/sh\nset -e; exec k \\\n 'a b'\"$C\" $(x y) >/log 2>&1\n").unwrap();
        let [_, exec] = &commands[..] else { panic!("{commands:?}") };
        let variable = Part::Variable { name: "C".into(), quoted: true };
        assert_eq!((exec.len(), exec[2].line), (4, 3));
        assert_eq!(exec[2].parts[..2], [Part::Text("a b".into()), variable]);
        assert_eq!(exec[3].parts, [Part::Opaque]);
    }

    #[test]
    fn skims_past_functions_and_documents() {
        let text = "f() {\n  cat <<-'END' >/a\n  it's\n\tEND\n}\n(echo $B >>/c)\nd 'e";
        let words = |command: &Vec<Word>| command.iter().map(Word::text).collect::<Vec<_>>();
        let commands = skim(text);
        let lines: Vec<_> = commands.iter().map(|command| words(command).join(" ")).collect();
        assert_eq!(lines, ["f", "{", "cat /a", "}", "echo $B /c", "d"]);
        assert_eq!(commands[4][0].line, 6);
    }

    #[test]
    fn gives_up_on_the_rest() {
        for text in ["f() { x; }", "cat <<EOF", "a 'b", "a \"b", "a ${b"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
