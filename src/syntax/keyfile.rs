//! GLib's key files: NetworkManager's profiles and config.

use super::{SyntaxError, numbered};

/// Not `Serialize`: a profile may hold secrets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Keyfile<'a> {
    /// Each `[group]` line, empty groups included.
    pub groups: Vec<(u32, &'a str)>,
    /// In the file's order. Groups of one name merge, and the last entry for a key wins.
    pub entries: Vec<Entry<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub line: u32,
    pub group: &'a str,
    pub key: &'a str,
    /// With its escapes, and the space at its end.
    pub raw: &'a str,
}

impl<'a> Keyfile<'a> {
    /// The entry in force.
    pub fn get(&self, group: &str, key: &str) -> Option<&Entry<'a>> {
        self.entries.iter().rfind(|entry| entry.group == group && entry.key == key)
    }
}

impl Entry<'_> {
    pub fn string(&self) -> String {
        unescape(self.raw, None).concat()
    }

    /// The items between separators: `;` in a profile. A last separator is optional.
    pub fn list(&self, separator: char) -> Vec<String> {
        unescape(self.raw, Some(separator))
    }

    /// GLib takes these four spellings and no other.
    pub fn boolean(&self) -> Option<bool> {
        match self.raw.trim_ascii_end() {
            "true" | "1" => Some(true),
            "false" | "0" => Some(false),
            _ => None,
        }
    }
}

fn unescape(raw: &str, separator: Option<char>) -> Vec<String> {
    let (mut items, mut item, mut chars) = (Vec::new(), String::new(), raw.chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next() {
                Some('s') => item.push(' '),
                Some('n') => item.push('\n'),
                Some('t') => item.push('\t'),
                Some('r') => item.push('\r'),
                Some(c) if c == '\\' || Some(c) == separator => item.push(c),
                other => item.extend(['\\'].into_iter().chain(other)),
            },
            c if Some(c) == separator => items.push(std::mem::take(&mut item)),
            c => item.push(c),
        }
    }
    items.extend(Some(item).filter(|item| !item.is_empty()));
    items
}

/// GLib refuses the whole file for one bad line.
pub fn parse(text: &str) -> Result<Keyfile<'_>, SyntaxError> {
    if text.starts_with('\u{feff}') {
        return Err(SyntaxError::new(1, "the file starts with a byte order mark"));
    }
    let mut file = Keyfile::default();
    for (line, text) in numbered(text) {
        let text = text.strip_suffix('\r').unwrap_or(text).trim_ascii_start();
        let error = |cause| Err(SyntaxError::new(line, cause));
        if text.is_empty() || text.starts_with('#') {
            continue;
        }
        let header = text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        if let Some((name, _)) =
            header.filter(|(_, rest)| rest.trim_matches([' ', '\t']).is_empty())
        {
            if name.is_empty() || name.contains(|c: char| c == '[' || c.is_ascii_control()) {
                return error("this is not a valid name for a group");
            }
            file.groups.push((line, name));
            continue;
        }
        let Some((key, raw)) = text.split_once('=').filter(|(key, _)| !key.is_empty()) else {
            return error("this is not a [group], a key=value pair or a # comment");
        };
        let Some(&(_, group)) = file.groups.last() else {
            return error("a key stands before the first [group]");
        };
        let key = key.trim_ascii_end();
        if !is_key(key) {
            return error("this is not a valid name for a key");
        }
        file.entries.push(Entry { line, group, key, raw: raw.trim_ascii_start() });
    }
    Ok(file)
}

/// Brackets may only hold a locale, at the end.
fn is_key(key: &str) -> bool {
    let localized = key.strip_suffix(']').and_then(|key| key.split_once('['));
    let (name, locale) = localized.unwrap_or((key, ""));
    !name.is_empty()
        && !name.contains(['[', ']'])
        && !name.ends_with(' ')
        && locale.chars().all(|c| c.is_alphanumeric() || "-_.@".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_entry_wins_across_groups_of_one_name() {
        let file = parse("# c\r\n[a] \r\n  k = 1\r\n[b]\n;k=2\n\n[a]\nk=\\sx # y \n").unwrap();
        assert_eq!(file.entries[0].boolean(), Some(true));
        assert_eq!(file.entries[1].key, ";k");
        let entry = file.get("a", "k").unwrap();
        assert_eq!((entry.line, entry.string().as_str()), (8, " x # y "));
    }

    #[test]
    fn only_the_separator_splits_a_list() {
        let list = |raw| Entry { line: 1, group: "", key: "", raw }.list(';');
        assert_eq!(list("a;b;"), ["a", "b"]);
        assert_eq!(list("a, b;;c\\;d"), ["a, b", "", "c;d"]);
        assert!(list("").is_empty());
    }

    #[test]
    fn refuses_what_glib_refuses() {
        for (text, line) in
            [("\u{feff}[a]", 1), ("k=v", 1), ("[a]\n; c", 2), ("[a] # c", 1), ("[a]\nk]=v", 2)]
        {
            assert_eq!(parse(text).unwrap_err().line, line, "{text:?}");
        }
    }
}
