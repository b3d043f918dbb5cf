//! Hides what a slip has joined to a name or a path, in any text. Every output passes through here.

use std::borrow::Cow;

use super::{HIDDEN, scrub_url};

const PEM: &str = "-----BEGIN";
const QUOTES: [char; 3] = ['"', '\'', '`'];
/// Variables that hold a name or a path, by how their names begin. The value of any other is hidden.
const PLAIN_VARIABLES: &str = "BOOTPROTO BOOTSTRAP_CONFIG_NAME BOOT_IMAGE DEVICE GRUB_ KUBELET_ \
    LABEL NO_PROXY PARTLABEL PARTUUID PATH UUID";
/// What stands for a value in advice.
const PLACEHOLDERS: [&str; 6] =
    ["VALUE", "VALUE:EFFECT", "LEVEL", "DIRECTORY", "value", "true|false"];

pub fn scrub_text(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for rule in [pem, assignment, address, generated] {
        let mut from = 0;
        while let Some((span, shown)) = rule(&text, from) {
            from = span.start + shown.len();
            text.to_mut().replace_range(span, &shown);
        }
    }
    text
}

/// The first part of a text after `from` that has to go, and what stands in its place.
type Found = Option<(std::ops::Range<usize>, String)>;

fn pem(text: &str, from: usize) -> Found {
    let start = from + text[from..].find(PEM)?;
    let end = text[start..].split_once("-----END").and_then(|(_, end)| end.split_once("-----"));
    Some((start..text.len() - end.map_or(0, |(_, rest)| rest.len()), HIDDEN.into()))
}

fn assignment(text: &str, from: usize) -> Found {
    text[from..].match_indices(['=', ':']).find_map(|(at, sign)| {
        let (before, after) = (&text[..from + at], &text[from + at + 1..]);
        let name =
            before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"-_./".contains(c)).next()?;
        let after = match sign {
            "=" if names_secret(name) || ends_in_variable(name) => after,
            // Two lines of YAML that have become one.
            ":" if ends_in_secret(name) && !name.contains('/') => after.trim_start_matches(' '),
            _ => return None,
        };
        let (start, value) = (text.len() - after.len(), value_in(after));
        let is_plain = value.len() <= 5
            || value.starts_with(HIDDEN)
            || PLACEHOLDERS.contains(&value.split(',').next()?);
        (!is_plain).then(|| (start..start + value.len(), HIDDEN.into()))
    })
}

/// Up to its closing quote, or else to the end of its word.
fn value_in(text: &str) -> &str {
    let opened = text.trim_start_matches('\\');
    if let Some(quote) = opened.chars().next().filter(|c| QUOTES[..2].contains(c))
        && opened[1..].starts_with(|c: char| !c.is_whitespace() && !".,:;)".contains(c))
    {
        let end = opened[1..].find(quote).map_or(opened.len(), |at| at + 2);
        return &text[..text.len() - opened.len() + end];
    }
    word_in(text)
}

/// Without the punctuation that follows it in a sentence.
fn word_in(text: &str) -> &str {
    let word = text.split(|c: char| c.is_whitespace() || QUOTES.contains(&c)).next();
    word.unwrap_or_default().trim_end_matches(['.', ',', ':', ';', ')'])
}

fn ends_in_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["token", "password", "passwd", "secret"].iter().any(|mark| name.ends_with(mark))
}

fn names_secret(name: &str) -> bool {
    let name = name.rsplit(['/', '.']).next().unwrap_or_default().to_ascii_lowercase();
    // The name of a flag says what it is for, and that of a variable what it holds.
    let holds = ["secret", "passw", "token", "credential"].iter().any(|mark| name.contains(mark));
    let ends = ["key", "pass", "pwd", "auth"].iter().any(|mark| name.ends_with(mark));
    if name.starts_with("--") { ends_in_secret(&name) } else { holds || ends }
}

fn ends_in_variable(name: &str) -> bool {
    let head = name.trim_end_matches(|c: char| matches!(c, 'A'..='Z' | '0'..='9' | '_'));
    let variable = name[head.len()..].trim_start_matches(|c: char| !c.is_ascii_uppercase());
    // Such as systemd's `FallbackDNS`.
    let is_setting =
        head.starts_with(char::is_uppercase) && head.chars().all(|c| c.is_ascii_alphabetic());
    variable.len() >= 3
        && !is_setting
        && !PLAIN_VARIABLES.split(' ').any(|plain| variable.starts_with(plain))
}

fn address(text: &str, from: usize) -> Found {
    let is_edge = |c: char| c.is_whitespace() || QUOTES.contains(&c);
    text[from..].split(is_edge).filter(|word| word.contains(['@', '/'])).find_map(|word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        let word = word_in(word);
        let shown = scrub_url(word);
        (shown != word).then(|| (start..start + word.len(), shown))
    })
}

/// A bootstrap token, or a long run that changes between capitals, small letters and digits as no
/// name does.
fn generated(text: &str, from: usize) -> Found {
    let mut runs = text[from..].split(|c: char| !c.is_ascii_alphanumeric() && c != '+');
    runs.find_map(|run| {
        let start = run.as_ptr().addr() - text.as_ptr().addr();
        let is_token = run.len() == 16
            && text[..start].strip_suffix('.').is_some_and(|before| {
                before.bytes().rev().take_while(u8::is_ascii_alphanumeric).count() >= 6
            })
            && !text[start + run.len()..].starts_with(['.', '-', '/'])
            && run.contains(char::is_numeric)
            && !run.contains(char::is_uppercase);
        let changes = run.as_bytes().windows(2).filter(|pair| {
            pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
        });
        let is_random = run.len() >= 20
            && run.contains(char::is_uppercase)
            && run.contains(char::is_lowercase)
            && changes.count() * 4 > run.len();
        (is_token || is_random).then(|| (start..start + run.len(), HIDDEN.into()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_what_a_slip_has_joined() {
        for (text, shown) in [
            (
                "/etc/a.yamlLICENSE=canary does not exist",
                "/etc/a.yamlLICENSE=[hidden] does not exist",
            ),
            ("the name n1aws_secret_key=canary.", "the name n1aws_secret_key=[hidden]."),
            ("/etc/a K3S_TOKEN=\"a canary\" is", "/etc/a K3S_TOKEN=[hidden] is"),
            ("\"zone=a token: canary\" must", "\"zone=a token: [hidden]\" must"),
            ("/a/-----BEGIN KEY-----\ncanary\n-----END KEY----- is", "/a/[hidden] is"),
            ("/a/-----BEGIN KEY----- canary", "/a/[hidden]"),
            ("at https://h:1/hook/canary, and", "at https://h:1/[hidden], and"),
            ("`bob:canary@proxy:3128`", "`[hidden]@proxy:3128`"),
            ("zone=a,abcdef.0123456789canary", "zone=a,abcdef.[hidden]"),
            ("/etc/LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRVktLS0tLQpN", "/etc/[hidden]"),
        ] {
            assert_eq!(scrub_text(text), shown);
            assert_eq!(scrub_text(shown), shown);
        }
    }

    #[test]
    fn keeps_names_paths_and_advice() {
        for text in [
            "adds --authorization-mode=Webhook and --tls-private-key-file=/etc/a.key",
            "UUID=0a1b2c3d-0000-4000-8000-000000000000 in GRUB_CMDLINE_LINUX=quiet",
            "Write KEY=VALUE:EFFECT or key=value,key=value; remove NM_CONTROLLED=no.",
            "FallbackDNS=192.0.2.1 and topology.kubernetes.io/zone=eastern",
            "cannot read /var/run/token: permission denied",
            "UnauthenticatedHTTP2DOSMitigation and InPlacePodVerticalScalingExclusiveCPUs",
            "unix:///run/a/b.sock https://api.test:6443/ getty@tty1.service pause@sha256:0a1b2c",
        ] {
            assert_eq!(scrub_text(text), text);
        }
    }
}
