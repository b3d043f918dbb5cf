//! `dhclient.conf`, and the leases that dhclient keeps in the same syntax.

use super::numbered;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Statement<'a> {
    pub line: u32,
    /// Without quotes and commas.
    pub words: Vec<&'a str>,
    /// The words before the `{` of the block that it is in, such as `interface eth0`.
    pub block: Vec<&'a str>,
}

/// A block's first words tell it from the others.
const BLOCK_WORDS: usize = 2;

pub fn parse(text: &str) -> Vec<Statement<'_>> {
    let (mut statements, mut next) = (Vec::new(), Statement::default());
    let mut blocks: Vec<Vec<&str>> = Vec::new();
    for (number, line) in numbered(text) {
        let mut rest = line;
        while let Some(first) = rest.chars().next().filter(|c| *c != '#') {
            let mut end = first.len_utf8();
            match first {
                '{' => {
                    next.words.truncate(BLOCK_WORDS);
                    blocks.push(std::mem::take(&mut next).words);
                }
                '}' => drop(blocks.pop()),
                ';' => {
                    let block = blocks.last().cloned().unwrap_or_default();
                    statements.push(Statement { block, ..std::mem::take(&mut next) });
                }
                _ if first == ',' || first.is_whitespace() => {}
                _ => {
                    let word;
                    (word, end) = first_word(rest);
                    if next.words.is_empty() {
                        next.line = number;
                    }
                    next.words.push(word);
                }
            }
            rest = &rest[end..];
        }
    }
    statements
}

/// With the length that it takes up.
fn first_word(text: &str) -> (&str, usize) {
    if let Some(quoted) = text.strip_prefix('"') {
        return quoted.find('"').map_or((quoted, text.len()), |end| (&quoted[..end], end + 2));
    }
    let end = text.find(|c: char| c.is_whitespace() || "#{};,\"".contains(c)).unwrap_or(text.len());
    (&text[..end], end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_spans_lines_and_knows_its_block() {
        let text =
            "# a;\r\ninterface \"eth0\" {\r\n prepend x \"a #b\",\r\n c; # d\r\n}\r\nsend y;z";
        let expected = [
            Statement {
                line: 3,
                words: vec!["prepend", "x", "a #b", "c"],
                block: vec!["interface", "eth0"],
            },
            Statement { line: 6, words: vec!["send", "y"], block: vec![] },
        ];
        assert_eq!(parse(text), expected);
    }
}
