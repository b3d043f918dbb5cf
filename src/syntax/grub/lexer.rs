//! The tokens of GRUB's script, as in `grub-core/script/yylex.l`.

use crate::syntax::envfile::is_variable_name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    pub line: u32,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Part {
    /// Neither quoted nor escaped, so that it may be a keyword.
    Bare(String),
    Quoted(String),
    Variable {
        name: String,
        quoted: bool,
    },
}

impl Word {
    pub fn bare(&self) -> Option<&str> {
        match &self.parts[..] {
            [Part::Bare(text)] => Some(text),
            _ => None,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Token {
    Word(Word),
    Newline,
    Semicolon,
    Open,
    Close,
    /// With the cause.
    Bad(&'static str),
    End,
}

const OPEN_QUOTE: &str = "a quote is never closed";

pub struct Lexer<'a> {
    rest: &'a str,
    line: u32,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    /// With the line on which it starts.
    pub fn token(&mut self) -> (u32, Token) {
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t']);
            if !self.rest.starts_with("\\\n") {
                break;
            }
            self.take(2);
        }
        if self.rest.starts_with('#') {
            self.skip_line();
        }
        let line = self.line;
        let token = match self.rest.chars().next() {
            None => return (line, Token::End),
            Some('\n') => Token::Newline,
            Some(';') => Token::Semicolon,
            Some('{') => Token::Open,
            Some('}') => Token::Close,
            Some('|' | '&' | '<' | '>') => Token::Bad("one of | & < > stands outside quotes"),
            Some(_) => return (line, self.word().map_or_else(Token::Bad, Token::Word)),
        };
        self.take(1);
        (line, token)
    }

    /// Up to the line's end, which is left.
    pub fn skip_line(&mut self) {
        self.rest = self.rest.trim_start_matches(|c| c != '\n');
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        self.line += taken.matches('\n').count() as u32;
        taken
    }

    fn take_until(&mut self, ends: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(ends).unwrap_or(self.rest.len()))
    }

    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.take(c.len_utf8());
        Some(c)
    }

    fn word(&mut self) -> Result<Word, &'static str> {
        const ENDS: &str = "{}|&;<> \t\n";
        let (line, mut parts) = (self.line, Vec::new());
        loop {
            let bare = self.take_until(|c| ENDS.contains(c) || "'\"\\$".contains(c));
            parts.extend((!bare.is_empty()).then(|| Part::Bare(bare.into())));
            if self.rest.chars().next().is_none_or(|c| ENDS.contains(c)) {
                return Ok(Word { line, parts });
            }
            match self.next() {
                Some('\'') => {
                    parts.push(Part::Quoted(self.take_until(|c| c == '\'').into()));
                    self.next().ok_or(OPEN_QUOTE)?;
                }
                Some('"') => self.double_quoted(&mut parts)?,
                // Text to translate.
                Some('$') if self.rest.starts_with('"') => {}
                Some('$') => parts.push(self.variable(false)?),
                _ => {
                    parts.extend(self.next().filter(|c| *c != '\n').map(|c| Part::Quoted(c.into())))
                }
            }
        }
    }

    fn double_quoted(&mut self, parts: &mut Vec<Part>) -> Result<(), &'static str> {
        loop {
            parts.push(Part::Quoted(self.take_until(|c| "\"\\$".contains(c)).into()));
            match self.next().ok_or(OPEN_QUOTE)? {
                '"' => return Ok(()),
                '$' => parts.push(self.variable(true)?),
                _ => match self.next().ok_or(OPEN_QUOTE)? {
                    '\n' => {}
                    c @ ('$' | '\\' | '"') => parts.push(Part::Quoted(c.into())),
                    c => parts.push(Part::Quoted(format!("\\{c}"))),
                },
            }
        }
    }

    /// What follows a `$`.
    fn variable(&mut self, quoted: bool) -> Result<Part, &'static str> {
        let braced = self.rest.starts_with('{');
        self.take(usize::from(braced));
        let name = match self.rest.chars().next() {
            Some('?' | '#' | '*' | '@') => self.take(1),
            Some('0'..='9') => self.take_until(|c| !c.is_ascii_digit()),
            _ => self.take_until(|c| !c.is_ascii_alphanumeric() && c != '_'),
        };
        if name.is_empty() || braced && !self.rest.starts_with('}') {
            return Err("no variable's name follows a $");
        }
        self.take(usize::from(braced));
        Ok(Part::Variable { name: name.into(), quoted })
    }
}

pub fn name_of(word: &Word) -> Option<&str> {
    word.bare().filter(|name| is_variable_name(name))
}
