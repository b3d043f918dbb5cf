//! The kernel's command line, as `next_arg` in `lib/cmdline.c` splits it.

/// Without their double quotes.
pub fn words(text: &str) -> Vec<String> {
    let mut quoted = false;
    let words = text.split(|c: char| {
        quoted ^= c == '"';
        !quoted && c.is_ascii_whitespace()
    });
    words.filter(|word| !word.is_empty()).map(|word| word.replace('"', "")).collect()
}

/// The value that a word gives this parameter; empty for its bare name. `-` and `_` are alike.
pub fn value<'a>(word: &'a str, name: &str) -> Option<&'a str> {
    let (key, value) = word.split_once('=').unwrap_or((word, ""));
    (key.replace('-', "_") == name.replace('-', "_")).then_some(value)
}

/// Bytes, such as `512M`: `memparse`.
pub fn size(text: &str) -> Option<u64> {
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let power = ["", "k", "m", "g", "t"].iter().position(|it| it.eq_ignore_ascii_case(unit))?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}
