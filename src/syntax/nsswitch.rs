//! `/etc/nsswitch.conf`, as glibc reads it.

use super::numbered;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Database<'a> {
    pub line: u32,
    /// Such as `hosts`.
    pub name: &'a str,
    /// In the order in which they are asked.
    pub sources: Vec<Source<'a>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source<'a> {
    pub name: &'a str,
    /// From the brackets after it, in lower case and without space: `!unavail=return`.
    pub actions: Vec<String>,
}

/// In the file's order.
pub fn parse(text: &str) -> Vec<Database<'_>> {
    let databases = numbered(text).filter_map(|(line, text)| {
        let is_gap = |c: char| c == ':' || c.is_ascii_whitespace();
        let (name, rest) = text.split('#').next()?.trim_ascii_start().split_once(is_gap)?;
        Some(Database { line, name, sources: sources(rest.trim_start_matches(is_gap)) })
    });
    databases.collect()
}

fn sources(text: &str) -> Vec<Source<'_>> {
    let mut sources: Vec<Source> = Vec::new();
    for piece in text.split(']') {
        let (names, actions) = piece.split_once('[').unwrap_or((piece, ""));
        let names = names.split_ascii_whitespace();
        sources.extend(names.map(|name| Source { name, actions: Vec::new() }));
        let actions = actions.split('=').map(str::trim_ascii).collect::<Vec<_>>().join("=");
        if let Some(source) = sources.last_mut() {
            source.actions.extend(actions.split_ascii_whitespace().map(str::to_ascii_lowercase));
        }
    }
    sources
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_sources_and_their_actions() {
        let all = parse("# hosts: no\n\nhosts:\tfiles resolve[!UNAVAIL = return] dns # nis\r\n");
        assert_eq!((all.len(), all[0].line, all[0].name), (1, 3, "hosts"));
        let names: Vec<_> = all[0].sources.iter().map(|source| source.name).collect();
        assert_eq!(names, ["files", "resolve", "dns"]);
        assert_eq!(all[0].sources[1].actions, ["!unavail=return"]);
    }
}
