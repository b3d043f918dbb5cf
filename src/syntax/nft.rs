//! The input of `nft`, as far as its `scanner.l` and its braces shape it.

use super::SyntaxError;

const MAX_DEPTH: usize = 16;
const MAX_TOKENS: usize = 200_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    Word(String),
    Quoted(String),
    /// What stands between braces: the body of a table or a chain, or the items of a set.
    Block(Vec<Statement>),
}

/// What a semicolon or the end of a line ends. It is never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statement {
    pub line: u32,
    pub tokens: Vec<Token>,
}

impl Token {
    /// Empty for anything but a bare word, so that no string is taken for a keyword.
    pub fn word(&self) -> &str {
        if let Self::Word(word) = self { word } else { "" }
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Word(text) | Self::Quoted(text) => Some(text),
            Self::Block(_) => None,
        }
    }
}

pub fn parse(text: &str) -> Result<Vec<Statement>, SyntaxError> {
    Scanner { rest: text, line: 1, count: 0 }.block(0)
}

struct Scanner<'a> {
    rest: &'a str,
    line: u32,
    count: usize,
}

impl Scanner<'_> {
    fn take(&mut self, length: usize) -> String {
        let (taken, rest) = self.rest.split_at(length);
        self.line += taken.matches('\n').count() as u32;
        self.rest = rest;
        taken.to_owned()
    }

    fn block(&mut self, depth: usize) -> Result<Vec<Statement>, SyntaxError> {
        let (opened, mut statements) = (self.line, Vec::new());
        let mut current: Option<Statement> = None;
        loop {
            let line = self.line;
            match self.rest.chars().next() {
                None if depth > 0 => return Err(SyntaxError::new(opened, "a `{` is not closed")),
                Some('}') if depth == 0 => {
                    return Err(SyntaxError::new(line, "a `}` closes nothing"));
                }
                None | Some('}') => {
                    self.take(self.rest.len().min(1));
                    statements.extend(current);
                    return Ok(statements);
                }
                Some('\n' | ';') => {
                    self.take(1);
                    statements.extend(current.take());
                }
                Some(' ' | '\t') => self.rest = &self.rest[1..],
                Some('\\') if self.rest.starts_with("\\\n") => drop(self.take(2)),
                Some('#') => self.rest = self.rest.trim_start_matches(|c| c != '\n'),
                Some(first) => {
                    let token = self.token(first, depth)?;
                    current
                        .get_or_insert(Statement { line, tokens: Vec::new() })
                        .tokens
                        .push(token);
                }
            }
        }
    }

    fn token(&mut self, first: char, depth: usize) -> Result<Token, SyntaxError> {
        self.count += 1;
        if self.count > MAX_TOKENS || depth > MAX_DEPTH {
            return Err(SyntaxError::limit(self.line, "it is too long, or nested too deep"));
        }
        let is_plain = |c: char| c.is_ascii_graphic() && !"{};,#\"=!<>&|()\\".contains(c);
        Ok(match first {
            '{' => {
                self.take(1);
                Token::Block(self.block(depth + 1)?)
            }
            '"' => {
                let length = self.rest[1..].find('"');
                let length = length.ok_or(SyntaxError::new(self.line, "a quote is not closed"))?;
                Token::Quoted(self.take(length + 2)[1..=length].to_owned())
            }
            '\r' => return Err(SyntaxError::new(self.line, "it ends in a carriage return (CRLF)")),
            '=' | '!' | '<' | '>' if self.rest[1..].starts_with('=') => Token::Word(self.take(2)),
            _ if is_plain(first) => {
                Token::Word(self.take(self.rest.find(|c| !is_plain(c)).unwrap_or(self.rest.len())))
            }
            _ if first.is_ascii_graphic() => Token::Word(self.take(1)),
            _ => return Err(SyntaxError::new(self.line, "it has a character that is not ASCII")),
        })
    }
}
