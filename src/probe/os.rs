//! The distribution, and its release of systemd.

use std::collections::BTreeMap;

use crate::{
    model::Gap,
    root::{Cause, Root, Watch},
    syntax::{shell, unit::LATEST},
};

/// The fields of `os-release`.
pub fn release(root: &Root) -> Result<BTreeMap<String, String>, Gap> {
    for path in ["/etc/os-release", "/usr/lib/os-release"] {
        match root.read_small(path) {
            Ok(file) => {
                let text = file.text();
                let fields = shell::parse(&text).into_iter();
                return Ok(fields
                    .filter_map(|field| Some((field.key.to_owned(), field.value?)))
                    .collect());
            }
            Err(error) if matches!(error.cause, Cause::Unseen(_)) => return Err(error.into()),
            Err(_) => {}
        }
    }
    Ok(BTreeMap::new())
}

/// The distribution's name, and the running kernel's release.
pub fn describe(root: &Root) -> [Option<String>; 2] {
    let kernel = super::procfs::text(root, "/proc/sys/kernel/osrelease");
    let name = release(root).ok().and_then(|mut fields| fields.remove("PRETTY_NAME"));
    [name, kernel.map(|release| release.trim().to_owned())]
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
        directories.flat_map(|d| root.list(d, ".so", Watch::No).unwrap_or_default());
    libraries.find_map(release).unwrap_or(LATEST)
}
