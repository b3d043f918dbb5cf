//! The mounts that a service starts, requires or waits for.

use super::node::Node;
use crate::{
    model::{
        Gap,
        mount::{Entry, LOCAL_FS, REMOTE_FS, is_under},
        systemd::is_volatile,
    },
    root::Watch,
    syntax::{
        Located,
        unit::{self, LATEST},
    },
};

#[derive(Default)]
pub struct Service {
    pub name: String,
    /// Units and paths.
    pub requires: Vec<Located<String>>,
    pub wants: Vec<String>,
    pub after: Vec<String>,
}

impl Service {
    pub fn read(node: &Node, name: &str) -> Result<Self, Gap> {
        let mut service = Self { name: name.into(), ..Self::default() };
        for Located { value: setting, origin } in settings(node, name, Watch::No)? {
            let words =
                setting.value.split_ascii_whitespace().filter(|_| setting.section == "Unit");
            for word in words.take(64).map(|word| word.trim_matches('"').to_owned()) {
                if setting.key == "After" || setting.key.ends_with("MountsFor") {
                    service.after.push(word.clone());
                }
                match setting.key.as_str() {
                    "Requires" | "BindsTo" | "RequiresMountsFor" => {
                        service.requires.push(Located { value: word, origin: origin.clone() });
                    }
                    "Wants" | "WantsMountsFor" => service.wants.push(word),
                    _ => {}
                }
            }
        }
        Ok(service)
    }

    /// For a mount that `local-fs.target` does not wait for.
    pub fn is_after(&self, entry: &Entry) -> bool {
        self.after.iter().any(|word| names(word, entry))
            || entry.before.iter().any(|unit| *unit == self.name || unit == LOCAL_FS)
            || !entry.is_nofail() && self.after.iter().any(|unit| unit == REMOTE_FS)
    }
}

/// Whether a dependency, which is a unit or a path, is one on this mount.
pub fn names(dependency: &str, entry: &Entry) -> bool {
    is_under(dependency, &entry.point)
        || dependency.ends_with(".mount") && dependency == entry.unit()
}

/// Those of a unit and its drop-ins that outlast a boot, in the order that they apply.
pub fn settings(node: &Node, name: &str, watch: Watch) -> Result<Vec<Located<unit::Entry>>, Gap> {
    let drop_ins = node.units.drop_ins(&[name.to_owned()], LATEST)?;
    let mut settings = Vec::new();
    for path in node.units.path(name)?.into_iter().chain(drop_ins) {
        if is_volatile(&path) {
            continue;
        }
        let file = match node
            .root
            .read(&path, if path.starts_with("/etc/") { watch } else { Watch::No })
        {
            Ok(file) => file,
            Err(error) if error.hides_text() => return Err(error.into()),
            Err(_) => continue,
        };
        let parsed = unit::parse(&file.bytes, LATEST);
        if let Some(error) = parsed.error.filter(|error| error.over_limit) {
            return Err(Gap::past_limit(&path, error.cause));
        }
        let located = |value: unit::Entry| Located { origin: file.origin(value.line), value };
        settings.extend(parsed.entries.into_iter().map(located));
    }
    Ok(settings)
}
