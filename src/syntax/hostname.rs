//! `/etc/hostname`, as systemd reads it.

use super::{
    numbered,
    secret::{HIDDEN, scrub_text},
};

/// The kernel's limit, in bytes.
pub const MAX_LENGTH: usize = 64;
/// Stands for a release of systemd whose number is not known.
pub const RECENT: u32 = 257;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name<'a> {
    pub line: u32,
    /// The line as it stands, less the space around it.
    pub written: &'a str,
    /// What systemd makes of it. A `?` is filled from the machine ID.
    pub name: String,
}

/// The name that this release of systemd reads; `None` if the file gives it none.
pub fn parse(text: &str, systemd: u32) -> Option<Name<'_>> {
    let mut pieces = numbered(text).flat_map(|(line, text)| {
        text.split(['\r', '\0']).map(move |piece| (line, piece.trim_matches([' ', '\t'])))
    });
    let (line, written) =
        pieces.find(|(_, text)| systemd < 220 || !(text.is_empty() || text.starts_with('#')))?;
    // Cleaning would delete the very marks by which a secret is told.
    let name = match scrub_text(written).split_once(HIDDEN) {
        Some((plain, _)) => clean(plain, systemd) + HIDDEN,
        None => clean(written, systemd),
    };
    let valid = !name.is_empty() && !name.ends_with('.') && (systemd < 240 || !name.ends_with('-'));
    valid.then_some(Name { line, written, name })
}

/// Deletes what may not stand in a hostname.
fn clean(written: &str, systemd: u32) -> String {
    let strict = systemd >= 240;
    let mut name = String::new();
    for c in written.chars() {
        let label_starts = name.is_empty() || name.ends_with('.');
        let keep = match c {
            '.' => !(label_starts || strict && name.ends_with('-')),
            '-' => !(strict && label_starts),
            '_' => systemd < 235,
            '?' => systemd >= 258,
            _ => c.is_ascii_alphanumeric(),
        };
        if keep && name.len() < MAX_LENGTH {
            name.push(c);
        }
    }
    if name.ends_with('.') || strict && name.ends_with('-') {
        name.pop();
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(text: &str, systemd: u32) -> Option<String> {
        parse(text, systemd).map(|name| name.name)
    }

    #[test]
    fn takes_a_file_as_people_save_it() {
        for text in ["N1.test", "N1.test\r\n", "\u{feff}N1.test\n", "# a\n\n  N1.test. \nother\n"] {
            assert_eq!(name(text, RECENT).unwrap(), "N1.test", "{text:?}");
        }
        assert_eq!(parse("# a\n\nn1\n", RECENT).unwrap().line, 3);
        for text in ["", "\n# only this\n", "...\n", "a--\n"] {
            assert_eq!(name(text, RECENT), None, "{text:?}");
        }
    }

    #[test]
    fn cleans_as_each_release_does() {
        assert_eq!(name("n1 # db", RECENT).unwrap(), "n1db");
        assert_eq!(name("# foo\nn1", 219).unwrap(), "foo");
        assert_eq!(name("\nn1", 219), None);
        assert_eq!(name("a_b", 234).unwrap(), "a_b");
        assert_eq!(name("a_b", 235).unwrap(), "ab");
        assert_eq!(name("-a-.b..-c-", 239).unwrap(), "-a-.b.-c-");
        assert_eq!(name("-a-.b..-c-", 240).unwrap(), "a-b.c");
        assert_eq!(name("n-??", 258).unwrap(), "n-??");
        assert_eq!(name(&"a".repeat(70), RECENT).unwrap().len(), MAX_LENGTH);
    }
}
