//! What the shape of a name or a value says about whether it is a secret.

use crate::syntax::secret::{is_secret_name, scrub};

/// Whether a name is shaped as variables and unit settings are, and secrets seldom: `NO_PROXY`,
/// `ExecStart`.
pub fn is_setting_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
        || name.starts_with("Exec")
        || name == "Environment"
}

/// Whether a key is made of words, as generated secrets are not.
pub fn is_worded(name: &str) -> bool {
    if name.starts_with('(') && name.ends_with(')') && name.len() < 16 {
        return true;
    }
    let is_word = |word: &str| {
        let letters = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let humps = letters
            .as_bytes()
            .windows(2)
            .filter(|p| p[0].is_ascii_lowercase() && p[1].is_ascii_uppercase());
        let flat =
            letters == letters.to_ascii_lowercase() || letters == letters.to_ascii_uppercase();
        matches!(&*word.to_ascii_lowercase(), "k3s" | "k8s" | "ipv6init")
            || letters.chars().all(|c| c.is_ascii_alphabetic())
                && word.len() - letters.len() <= 3
                && if flat { letters.len() <= 20 } else { humps.count() * 5 <= letters.len() + 1 }
    };
    let words = name.trim_end_matches('+').split(['-', '_', '.', '/']);
    words.map(|word| word.trim_matches('"')).all(is_word)
}

/// No credentials in a URL, no secret assignment, no comment or line that the value swallowed.
pub fn is_clean(text: &str) -> bool {
    let is_port = |rest: &str| {
        let port = rest.split('/').next().unwrap_or_default();
        port.ends_with(']') || port.parse::<u16>().is_ok()
    };
    let has_safe_colons = |word: &str| match word.split_once("://") {
        Some((_, rest)) => rest.rsplit_once(':').is_none_or(|(_, rest)| is_port(rest)),
        None => word.rsplit_once(':').is_none_or(|(name, _)| !is_secret_name(name)),
    };
    // A gate or a label may be named after tokens, and the usual taint is `key=value:NoSchedule`.
    let is_plain_pair = |word: &str| {
        word.split_once('=').is_some_and(|(name, value)| {
            let is_taint =
                name == "key" && (value.ends_with("NoSchedule") || value.ends_with("NoExecute"));
            is_taint
                || is_switch(value)
                    && name.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c))
        })
    };
    let pinned = text.split_once("@sha256:").filter(|(_, digest)| is_id(digest));
    let text = pinned.map_or(text, |(image, _)| image);
    !text.contains(|c: char| c.is_control() || "@?#".contains(c))
        && !text.starts_with(';')
        && (text.split([' ', ',']))
            .all(|word| scrub(word) == word && has_safe_colons(word) || is_plain_pair(word))
}

/// Not two lines that a slip has joined, and not a key pasted where its file's name belongs.
pub fn is_one_value(text: &str, has_pairs: bool) -> bool {
    let is_word =
        |word: &str| word.chars().all(|c| c.is_ascii_alphabetic()) || word.parse::<u8>().is_ok();
    // Such as `West US 2`.
    let is_prose = text.starts_with(char::is_uppercase) && text.split(' ').all(is_word);
    let is_encoded = |run: &str| {
        let classes = [char::is_uppercase, char::is_lowercase, char::is_numeric];
        run.len() >= 24 && classes.into_iter().all(|class| run.contains(class))
    };
    (is_prose || !text.contains(' '))
        && (has_pairs || !text.contains('='))
        && !text.split(|c: char| !c.is_alphanumeric()).any(is_encoded)
}

/// A UUID, or a digest.
pub fn is_id(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}

/// A mount's options may carry credentials under any name but these.
pub fn is_plain_mount(text: &str) -> bool {
    const NAMES: &str = "UUID LABEL PARTUUID PARTLABEL discard dmask errors fmask gid mode nfsvers \
        pri size subvol uid umask vers x-systemd.device-timeout x-systemd.requires";
    let is_plain = |word: &str| {
        word.split_once('=').is_none_or(|(name, value)| {
            NAMES.split(' ').any(|known| known == name) && !value.contains('=')
        })
    };
    !is_secret_name(text) && text.split([' ', ',']).all(is_plain)
}

pub fn is_program((index, word): (usize, &String)) -> bool {
    let variable = word.strip_prefix('$').map(|name| name.trim_matches(['{', '}']));
    variable.is_some_and(|name| name.chars().all(|c| c.is_ascii_uppercase() || c == '_'))
        || (word.starts_with('/')
            && !word.contains(' ')
            && (index == 0 || word.ends_with("/kubelet")))
        || matches!(word.as_str(), "agent" | "server" | "kubelet" | "start" | "node")
}

pub fn is_switch(text: &str) -> bool {
    ["true", "false", "yes", "no", "on", "off"].iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// Such as `110`, `1m30s`, `100Mi` or `10%`.
pub fn is_quantity(text: &str) -> bool {
    text == "infinity"
        || text.len() <= 12
            && text.starts_with(|c: char| c.is_ascii_digit() || c == '-')
            && text.chars().all(|c| c.is_ascii_digit() || "-.%hmsnukKMGTi".contains(c))
}
