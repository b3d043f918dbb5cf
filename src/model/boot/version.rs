//! The order of kernels' versions, on which `rpmvercmp` and `strverscmp_improved` agree.

/// A number is newer than letters, and `~` is older than the end.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    Tilde,
    End,
    Letters(String),
    /// Its length, then its digits.
    Number(usize, String),
}

/// Newer is greater.
pub fn sort_key(version: &str) -> Vec<Segment> {
    let alike = |a: &u8, b: &u8| {
        a.is_ascii_digit() && b.is_ascii_digit()
            || a.is_ascii_alphabetic() && b.is_ascii_alphabetic()
    };
    let segments = version.as_bytes().chunk_by(alike).filter_map(|run| {
        let text = str::from_utf8(run).ok()?;
        let digits = text.trim_start_matches('0');
        match run[0] {
            b'~' => Some(Segment::Tilde),
            b'0'..=b'9' => Some(Segment::Number(digits.len(), digits.into())),
            first => first.is_ascii_alphabetic().then(|| Segment::Letters(text.into())),
        }
    });
    segments.chain([Segment::End]).collect()
}
