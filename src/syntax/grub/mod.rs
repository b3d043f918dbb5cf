//! `grub.cfg`, as in `grub-core/script/parser.y`, and `grubenv`.

mod lexer;

use std::rc::Rc;

use lexer::{Lexer, Token, name_of};
pub use lexer::{Part, Word};

use super::{SyntaxError, numbered};

const MAX_DEPTH: usize = 32;
const MAX_TOKENS: usize = 200_000;
const KEYWORDS: [&str; 15] = [
    "case", "do", "done", "elif", "else", "esac", "fi", "for", "function", "if", "in", "select",
    "then", "until", "while",
];

pub type Block = Rc<[Command]>;

#[derive(Debug)]
pub enum Command {
    /// `menuentry` and `submenu` take a block.
    Simple {
        words: Vec<Word>,
        block: Option<Block>,
    },
    If {
        branches: Vec<(Block, Block)>,
        otherwise: Option<Block>,
    },
    For {
        name: String,
        words: Vec<Word>,
        body: Block,
    },
    While {
        condition: Block,
        until: bool,
        body: Block,
    },
    Function {
        name: String,
        body: Block,
    },
}

#[derive(Debug, Default)]
pub struct Script {
    pub commands: Vec<Command>,
    /// GRUB drops the commands that were open at an error, and reads on at the next line.
    pub first_error: Option<SyntaxError>,
}

/// Fails only past a limit.
pub fn parse(text: &str) -> Result<Script, SyntaxError> {
    let lines = text.split_terminator('\n').map(|line| line.split('\0').next().unwrap_or(line));
    let text: String = lines.map(|line| line.replace('\r', "") + "\n").collect();
    let mut parser = Parser { lexer: Lexer::new(&text), line: 1, token: Token::Newline, count: 0 };
    let mut script = Script::default();
    while parser.token != Token::End {
        parser.advance()?;
        match parser.line_of_commands() {
            Ok(commands) => script.commands.extend(commands),
            Err(error) if error.over_limit => return Err(error),
            Err(error) => {
                script.first_error.get_or_insert(error);
                if parser.token != Token::Newline {
                    parser.lexer.skip_line();
                }
            }
        }
    }
    Ok(script)
}

/// The variables of an environment block, as in `grub-core/lib/envblk.c`.
pub fn environment(text: &str) -> Vec<(u32, &str, String)> {
    if !text.starts_with("# GRUB Environment Block\n") {
        return Vec::new();
    }
    let variables = numbered(text).filter(|(_, text)| !text.starts_with('#'));
    Vec::from_iter(variables.filter_map(|(line, text)| {
        text.split_once('=').map(|(name, value)| (line, name, value.replace("\\\\", "\\")))
    }))
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    /// The next one, and its line.
    token: Token,
    line: u32,
    count: usize,
}

type Parsed<T> = Result<T, SyntaxError>;

impl Parser<'_> {
    fn advance(&mut self) -> Parsed<Token> {
        self.count += 1;
        if self.count > MAX_TOKENS {
            return Err(SyntaxError::limit(self.line, format!("more than {MAX_TOKENS} words")));
        }
        let (line, next) = self.lexer.token();
        if next != Token::End {
            self.line = line;
        }
        Ok(std::mem::replace(&mut self.token, next))
    }

    fn keyword(&self) -> Option<&'static str> {
        let Token::Word(word) = &self.token else { return None };
        KEYWORDS.into_iter().find(|keyword| word.bare() == Some(keyword))
    }

    fn unexpected<T>(&self) -> Parsed<T> {
        let what = match &self.token {
            Token::Bad(cause) => return Err(SyntaxError::new(self.line, *cause)),
            Token::End => return Err(SyntaxError::new(self.line, "the file ends inside a block")),
            Token::Word(_) => self.keyword().map_or("a word".into(), |word| format!("`{word}`")),
            Token::Newline => "the line's end".into(),
            Token::Semicolon => "`;`".into(),
            Token::Open => "`{`".into(),
            Token::Close => "`}`".into(),
        };
        Err(SyntaxError::new(self.line, format!("{what} is out of place")))
    }

    fn accept(&mut self, token: Token) -> Parsed<bool> {
        Ok(self.token == token && self.advance().map(|_| true)?)
    }

    fn accept_keyword(&mut self, keyword: &str) -> Parsed<bool> {
        Ok(self.keyword() == Some(keyword) && self.advance().map(|_| true)?)
    }

    fn expect(&mut self, token: Token) -> Parsed<()> {
        if self.accept(token)? { Ok(()) } else { self.unexpected() }
    }

    fn expect_keyword(&mut self, keyword: &str) -> Parsed<()> {
        if self.accept_keyword(keyword)? { Ok(()) } else { self.unexpected() }
    }

    fn newlines(&mut self) -> Parsed<()> {
        while self.accept(Token::Newline)? {}
        Ok(())
    }

    fn delimiter(&mut self) -> Parsed<()> {
        if !self.accept(Token::Semicolon)? {
            self.expect(Token::Newline)?;
        }
        self.newlines()
    }

    /// What GRUB parses before it runs any of it. The line's end is left.
    fn line_of_commands(&mut self) -> Parsed<Vec<Command>> {
        let mut commands = Vec::new();
        while !matches!(self.token, Token::Newline | Token::End) {
            commands.push(if self.accept_keyword("function")? {
                let name = self.name()?;
                self.newlines()?;
                self.expect(Token::Open)?;
                Command::Function { name, body: self.braced(0)? }
            } else {
                self.command(0)?
            });
            if self.token != Token::Newline {
                self.expect(Token::Semicolon)?;
            }
        }
        Ok(commands)
    }

    fn name(&mut self) -> Parsed<String> {
        let Token::Word(word) = &self.token else { return self.unexpected() };
        let Some(name) = name_of(word).map(str::to_owned) else { return self.unexpected() };
        self.advance().map(|_| name)
    }

    fn words(&mut self) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        while matches!(self.token, Token::Word(_))
            && let Token::Word(word) = self.advance()?
        {
            words.push(word);
        }
        Ok(words)
    }

    /// One command or more, up to what closes them.
    fn block(&mut self, depth: usize) -> Parsed<Block> {
        if depth == MAX_DEPTH {
            return Err(SyntaxError::limit(self.line, format!("deeper than {MAX_DEPTH} blocks")));
        }
        self.newlines()?;
        let mut commands = Vec::new();
        loop {
            commands.push(self.command(depth + 1)?);
            if self.token != Token::Close {
                self.delimiter()?;
            }
            let closes =
                matches!(self.keyword(), Some("then" | "elif" | "else" | "fi" | "do" | "done"));
            if closes || self.token == Token::Close {
                return Ok(commands.into());
            }
        }
    }

    fn braced(&mut self, depth: usize) -> Parsed<Block> {
        let block = self.block(depth)?;
        self.expect(Token::Close).map(|()| block)
    }

    fn loop_body(&mut self, depth: usize) -> Parsed<Block> {
        self.expect_keyword("do")?;
        let body = self.block(depth)?;
        self.expect_keyword("done").map(|()| body)
    }

    fn command(&mut self, depth: usize) -> Parsed<Command> {
        match self.keyword() {
            None if matches!(self.token, Token::Word(_)) => {
                let words = self.words()?;
                let block = self.accept(Token::Open)?.then(|| self.braced(depth)).transpose()?;
                Ok(Command::Simple { words, block })
            }
            Some("if") => {
                let mut branches = Vec::new();
                while branches.is_empty() || self.keyword() == Some("elif") {
                    self.advance()?;
                    let condition = self.block(depth)?;
                    self.expect_keyword("then")?;
                    branches.push((condition, self.block(depth)?));
                }
                let otherwise =
                    self.accept_keyword("else")?.then(|| self.block(depth)).transpose()?;
                self.expect_keyword("fi").map(|()| Command::If { branches, otherwise })
            }
            Some("for") => {
                self.advance()?;
                let name = self.name()?;
                self.expect_keyword("in")?;
                let words = self.words()?;
                self.delimiter()?;
                Ok(Command::For { name, words, body: self.loop_body(depth)? })
            }
            Some(keyword @ ("while" | "until")) => {
                self.advance()?;
                let (condition, until) = (self.block(depth)?, keyword == "until");
                Ok(Command::While { condition, until, body: self.loop_body(depth)? })
            }
            _ => self.unexpected(),
        }
    }
}
