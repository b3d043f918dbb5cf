//! Files of names and addresses, whose words are split and put in lower case before they are shown.

use super::File;
use crate::syntax::secret::scrub_text;

/// Scrubs each line that holds what no name does, while the marks of a secret are still there.
pub fn scrubbed(file: File) -> File {
    let is_odd = |line: &str| {
        let words = line.split('#').next().unwrap_or_default();
        words.contains(['=', '@', '/']) || words.contains(": ") || words.contains("-----")
    };
    let text = file.text();
    if !text.lines().any(is_odd) {
        return file;
    }
    let lines =
        text.split('\n').map(|line| if is_odd(line) { scrub_text(line) } else { line.into() });
    let bytes = Vec::from_iter(lines).join("\n").into();
    File { bytes, ..file }
}
