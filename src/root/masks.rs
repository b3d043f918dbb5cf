//! What sos leaves in the place of a value that it takes for a secret: asterisks.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{Cause, File, ReadError};

/// A credential without which the rest of its file says nothing.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"-----SCRUBBED|(-data|client-key|client-certificate)"?: *"?\*{3}"#).expect("valid")
});
/// YAML would take it for an alias.
static VALUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(:|^ *-|\n *-) *\*{3,}( MASKED \*+)?(\r?\n|$)").expect("valid"));

/// A masked value is one that was not seen, and no fault of its file.
pub fn settle(file: File) -> Result<File, ReadError> {
    let text = file.text();
    if !text.contains("***") && !text.contains("-----SCRUBBED") {
        return Ok(file);
    } else if CREDENTIAL.is_match(&text) {
        return Err(ReadError { path: file.path, cause: Cause::NotCopied });
    }
    let bytes = VALUE.replace_all(&text, "$1 masked$3").into_owned().into();
    Ok(File { bytes, ..file })
}
