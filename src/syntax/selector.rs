//! A node selector, or a list of labels, as OpenShift reads one: `a=b,c=d`.

/// `None` if a term is no pair.
pub fn parse(text: &str) -> Option<Vec<(String, String)>> {
    let plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let pair = |term: &str| {
        let (key, value) = term.split_once('=').map(|(key, value)| (key.trim(), value.trim()))?;
        (!key.is_empty() && key.split('/').all(plain) && plain(value))
            .then(|| (key.into(), value.into()))
    };
    text.split(',').filter(|term| !term.trim().is_empty()).map(pair).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_pairs_and_nothing_else() {
        assert_eq!(parse(""), Some(vec![]));
        assert_eq!(
            parse("a/b=c, d="),
            Some(vec![("a/b".into(), "c".into()), ("d".into(), String::new())])
        );
        for text in ["infra", "a=b c=d", "a: b", "a!=b", "a=b/c"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
