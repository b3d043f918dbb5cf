//! `resolv.conf`, as glibc reads it.

use std::net::{IpAddr, Ipv4Addr};

use super::numbered;

/// glibc asks no more than these.
pub const MAX_NAMESERVERS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResolvConf<'a> {
    /// In the file's order, those past `MAX_NAMESERVERS` included.
    pub nameservers: Vec<Nameserver<'a>>,
    /// The last `search` or `domain` line that is not empty. A comment at its end counts as
    /// domains, and a CR stays in the last one.
    pub search: Option<(u32, Vec<&'a str>)>,
    /// Each word of each `options` line. For one option, the last wins.
    pub options: Vec<(u32, &'a str)>,
    /// The `nameserver`, `search` and `domain` lines that glibc passes over, and why.
    pub ignored: Vec<(u32, &'static str)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Nameserver<'a> {
    pub line: u32,
    pub address: IpAddr,
    /// The interface after `%` in a link-local address.
    pub zone: Option<&'a str>,
}

pub fn parse(text: &str) -> ResolvConf<'_> {
    let mut file = ResolvConf::default();
    for (line, text) in numbered(text) {
        let mut words = text.split([' ', '\t']).filter(|word| !word.is_empty());
        let Some(keyword) = words.next() else { continue };
        let flush = text.starts_with(keyword);
        match keyword {
            "nameserver" if flush => match nameserver(line, words.next().unwrap_or_default()) {
                Ok(server) => file.nameservers.push(server),
                Err(cause) => file.ignored.push((line, cause)),
            },
            "search" | "domain" if flush => {
                let most = if keyword == "domain" { 1 } else { usize::MAX };
                let domains: Vec<_> = words.take(most).collect();
                if !domains.is_empty() {
                    file.search = Some((line, domains));
                }
            }
            "options" if flush => file.options.extend(words.map(|word| (line, word))),
            _ => file.ignored.extend(near_miss(keyword).map(|cause| (line, cause))),
        }
    }
    file
}

/// Why a word that was meant as a keyword is none.
fn near_miss(word: &str) -> Option<&'static str> {
    let bare = word.trim_start_matches('\u{feff}');
    let meant =
        ["nameserver", "search", "domain"].into_iter().find(|k| bare.eq_ignore_ascii_case(k));
    Some(match meant? {
        _ if bare != word => "a byte order mark stands before it",
        keyword if keyword != word => "its keyword is not in lower case",
        _ => "it is indented",
    })
}

fn nameserver(line: u32, word: &str) -> Result<Nameserver<'_>, &'static str> {
    if word.ends_with('\r') {
        return Err("it ends in a carriage return (CRLF)");
    }
    let (address, zone) = word.split_once('%').map_or((word, None), |(a, zone)| (a, Some(zone)));
    let address = address.parse().ok().or_else(|| padded(address).map(IpAddr::V4));
    Ok(Nameserver { line, address: address.ok_or("it holds no IP address")?, zone })
}

/// `inet_aton` reads a part with a leading zero as octal.
fn padded(text: &str) -> Option<Ipv4Addr> {
    let part =
        |part: &str| u8::from_str_radix(part, if part.starts_with('0') { 8 } else { 10 }).ok();
    let parts: Vec<u8> = text.split('.').map(part).collect::<Option<_>>()?;
    <[u8; 4]>::try_from(parts).ok().map(Ipv4Addr::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_search_or_domain_line_wins() {
        assert_eq!(parse("search a b\ndomain c d\nsearch \n").search, Some((2, vec!["c"])));
        assert_eq!(parse("#search x\nsearch a # b\r\n").search, Some((2, vec!["a", "#", "b\r"])));
    }

    #[test]
    fn reads_nameservers() {
        let file = parse("nameserver\t192.0.2.010 # a\nnameserver fe80::1%eth0\noptions a b:1\n");
        assert_eq!(file.nameservers[0].address.to_string(), "192.0.2.8");
        assert_eq!(file.nameservers[1].zone, Some("eth0"));
        assert_eq!(file.options, [(3, "a"), (3, "b:1")]);
    }

    #[test]
    fn says_why_a_line_is_passed_over() {
        for (text, cause) in [
            (" nameserver ::1", "indented"),
            ("\u{feff}search a", "byte order mark"),
            ("Nameserver ::1", "lower case"),
            ("nameserver ::1\r\n", "CRLF"),
            ("nameserver ns.test", "no IP address"),
        ] {
            let file = parse(text);
            assert!(file.nameservers.is_empty() && file.search.is_none(), "{text:?}");
            assert!(file.ignored[0].1.contains(cause), "{text:?}");
        }
    }
}
