//! The name that was probably meant.

const MAX_EDITS: usize = 2;

/// The nearest candidate, if it is a slip of the hand away. Letter case does not count.
pub fn nearest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = MAX_EDITS.min(name.len() / 4);
    let near = candidates.filter(|other| other.len().abs_diff(name.len()) <= allowed);
    let (edits, best) = near.map(|other| (distance(name, other), other)).min()?;
    (edits <= allowed).then_some(best)
}

/// Levenshtein's.
fn distance(one: &str, other: &str) -> usize {
    let mut row: Vec<usize> = (0..=other.len()).collect();
    for (i, a) in one.bytes().enumerate() {
        let mut diagonal = std::mem::replace(&mut row[0], i + 1);
        for (j, b) in other.bytes().enumerate() {
            let swap = diagonal + usize::from(!a.eq_ignore_ascii_case(&b));
            diagonal = row[j + 1];
            row[j + 1] = swap.min(row[j] + 1).min(diagonal + 1);
        }
    }
    row[other.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_near_names() {
        let nearest = |name| nearest(name, ["node-labels", "maxPods", "port"].into_iter());
        assert_eq!(nearest("node-lables"), Some("node-labels"));
        assert_eq!(nearest("MAXPODS"), Some("maxPods"));
        assert_eq!((nearest("node-name"), nearest("pod")), (None, None));
    }
}
