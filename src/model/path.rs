//! Paths as the node's programs write them.

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// A path that may be relative to the directory of a file.
pub fn beside(file: &str, path: &str) -> String {
    let directory = if path.starts_with('/') { None } else { file.strip_suffix(file_name(file)) };
    format!("{}{path}", directory.unwrap_or_default())
}
