//! The distribution, and its release of systemd.

use std::collections::BTreeMap;

use super::{File, Format, Root};
use crate::syntax::{shell, unit::LATEST};

/// The fields of `os-release`.
pub fn release(root: &Root) -> BTreeMap<String, String> {
    let read = |path| root.read(path, Format::Unwatched);
    let file = read("/etc/os-release").or_else(|_| read("/usr/lib/os-release"));
    let text = file.as_ref().map(File::text).unwrap_or_default();
    shell::parse(&text).into_iter().filter_map(|e| Some((e.key.to_owned(), e.value?))).collect()
}

/// From the distribution where that settles it, else from the name of systemd's own library.
pub fn systemd_release(root: &Root, os_release: &BTreeMap<String, String>) -> u32 {
    let field = |key: &str| os_release.get(key).map_or("", String::as_str);
    let major = |key| field(key).split('.').next().unwrap_or_default();
    let red_hat = field("ID") == "rhel" || field("ID_LIKE").contains("rhel");
    match (field("ID"), major("VERSION_ID")) {
        ("amzn", "2") => return 219,
        (_, "7") if red_hat => return 219,
        (_, version) if red_hat && [version, major("RHEL_VERSION")].contains(&"8") => return 239,
        ("ubuntu", "16") => return 229,
        ("ubuntu", "18") => return 237,
        ("ubuntu", "20") => return 245,
        _ => {}
    }
    let multiarch = format!("/usr/lib/{}-linux-gnu/systemd", std::env::consts::ARCH);
    let release = |name: String| {
        name.strip_prefix("libsystemd-shared-")?.split(['.', '-']).next()?.parse().ok()
    };
    let directories = [&multiarch, "/usr/lib64/systemd", "/usr/lib/systemd"].into_iter();
    let mut libraries =
        directories.flat_map(|d| root.list(d, ".so", Format::Unwatched).unwrap_or_default());
    libraries.find_map(release).unwrap_or(LATEST)
}
