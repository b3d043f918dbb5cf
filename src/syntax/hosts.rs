//! `/etc/hosts`, as glibc reads it. The file may be huge, so nothing is copied or collected.

use std::net::IpAddr;

use super::numbered;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    pub line: u32,
    pub address: IpAddr,
    names: &'a str,
}

impl<'a> Entry<'a> {
    /// The canonical name, then the aliases. glibc ignores their case.
    pub fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.names.split_ascii_whitespace()
    }

    pub fn has(&self, name: &str) -> bool {
        self.names().any(|own| own.eq_ignore_ascii_case(name))
    }
}

/// In the file's order. glibc passes over a line that does not start with an address.
pub fn entries(text: &str) -> impl Iterator<Item = Entry<'_>> {
    numbered(text).filter_map(|(line, text)| {
        let text = text.split('#').next()?.trim_ascii();
        let (address, names) = text.split_once(|c: char| c.is_ascii_whitespace())?;
        Some(Entry { line, address: address.parse().ok()?, names })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_glibc_reads() {
        let text = "# c\r\n 192.0.2.1\tN1 n1.test#db\r\nbad n2\n192.0.2.2\n::1 six\n";
        let all: Vec<_> = entries(text).collect();
        assert_eq!(all.iter().map(|entry| entry.line).collect::<Vec<_>>(), [2, 5]);
        assert_eq!(all[0].names().collect::<Vec<_>>(), ["N1", "n1.test"]);
        assert!(all[0].has("n1") && !all[0].has("db"));
        assert_eq!(entries("\u{feff}192.0.2.1 n1\n").count(), 0);
    }
}
