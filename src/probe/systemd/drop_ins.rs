//! Config files that come in layers, as in systemd's `conf-files.c`.

use std::collections::BTreeMap;

use crate::{
    model::Gap,
    root::{Cause, File, Root, Watch},
};

/// A file here hides one of the same name further on.
const LAYERS: [&str; 3] = ["/etc", "/usr/local/lib", "/usr/lib"];

/// A config file such as `systemd/system.conf`, then its drop-ins, in the order that they apply.
pub fn with_main(root: &Root, name: &str, watch: Watch) -> Result<Vec<File>, Gap> {
    let mut mains = LAYERS.iter().map(|layer| read(root, &format!("{layer}/{name}"), watch));
    let main = mains.find_map(Result::transpose).transpose()?;
    Ok(main.into_iter().chain(of_directory(root, &format!("{name}.d"), watch)?).collect())
}

/// The `*.conf` of a directory such as `sysctl.d`, in the order that they apply.
pub fn of_directory(root: &Root, directory: &str, watch: Watch) -> Result<Vec<File>, Gap> {
    let mut by_name = BTreeMap::new();
    for place in LAYERS.map(|layer| format!("{layer}/{directory}")) {
        for name in root.list(&place, ".conf", watch)? {
            by_name.entry(name).or_insert_with_key(|name| format!("{place}/{name}"));
        }
    }
    by_name.values().filter_map(|path| read(root, path, watch).transpose()).collect()
}

/// systemd passes over what it cannot open.
fn read(root: &Root, path: &str, watch: Watch) -> Result<Option<File>, Gap> {
    match root.read(path, watch) {
        Err(error) if matches!(error.cause, Cause::Unseen(_)) => Err(error.into()),
        other => Ok(other.ok()),
    }
}
