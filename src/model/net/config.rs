//! A `.network`, `.netdev` or `.link` file with its drop-ins. `[Match]` follows `net-condition.c`.

use super::{Interface, is_like};
use crate::syntax::{
    Origin, SyntaxError,
    unit::{self, LATEST},
};

/// What `[Match]` takes beyond the keys that are judged.
const CONDITIONS: &str = "Architecture BSSID Credential Firmware Host KernelCommandLine \
    KernelVersion SSID Version Virtualization WLANInterfaceType";

/// Not `Serialize`: a `.netdev` may hold a key.
#[derive(Clone, Debug)]
pub struct Setting {
    pub section: String,
    /// Where its section begins, which tells one `[Route]` from the next.
    pub header: (Origin, usize),
    pub key: String,
    pub value: String,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
pub struct Config {
    /// Where its owner finds it.
    pub path: String,
    /// What the admin edits.
    pub origin: Origin,
    pub settings: Vec<Setting>,
}

impl Config {
    pub fn new(path: &str, origin: &Origin) -> Self {
        Self { path: path.to_owned(), origin: origin.clone(), settings: Vec::new() }
    }

    /// Adds the file itself, or a drop-in. After an error, its owner drops the whole config.
    pub fn read(&mut self, path: &str, bytes: &[u8]) -> Result<(), SyntaxError> {
        let unit = unit::parse(bytes, LATEST);
        let lines = (1..).zip(bytes.split(|byte| *byte == b'\n'));
        let headers = lines.filter(|(_, line)| line.trim_ascii_start().starts_with(b"["));
        let headers: Vec<u32> = headers.map(|(number, _)| number).collect();
        self.settings.extend(unit.entries.into_iter().map(|entry| Setting {
            section: entry.section,
            header: (Origin::file(path), headers.partition_point(|line| *line < entry.line)),
            key: entry.key,
            value: entry.value,
            origin: Origin::line(path, entry.line),
        }));
        unit.error.map_or(Ok(()), Err)
    }

    pub fn name(&self) -> &str {
        crate::model::path::file_name(&self.path)
    }

    pub fn is_vendors(&self) -> bool {
        self.origin.path.starts_with("/usr/lib/") || self.origin.path.starts_with("/lib/")
    }

    /// The assignments of a list, which an empty one clears.
    pub fn all(&self, section: &str, key: &str) -> Vec<&Setting> {
        let own = self.settings.iter().filter(|own| own.section == section && own.key == key);
        let mut own: Vec<_> = own.collect();
        own.split_off(own.iter().rposition(|own| own.value.is_empty()).map_or(0, |at| at + 1))
    }

    pub fn last(&self, section: &str, key: &str) -> Option<&Setting> {
        self.all(section, key).pop()
    }

    pub fn words(&self, section: &str, key: &str) -> Vec<&str> {
        let all = self.all(section, key).into_iter();
        all.flat_map(|own| own.value.split_ascii_whitespace()).collect()
    }

    pub fn flag(&self, section: &str, key: &str) -> Option<bool> {
        self.all(section, key).iter().rev().find_map(|own| own.flag())
    }

    /// Each section of a kind that may repeat.
    pub fn sections<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a [Setting]> {
        let sections =
            self.settings.chunk_by(|a, b| a.header == b.header && a.section == b.section);
        sections.filter(move |section| section[0].section == name)
    }

    /// `names` are for `key`: `Name`, or in a `.link` file `OriginalName`. `None` where that rests on
    /// something that was not seen.
    pub fn matches(&self, interface: &Interface, key: &str, names: &[&str]) -> Option<bool> {
        let path = interface.properties.get("ID_PATH").cloned();
        let mut tests = Vec::new();
        let mut test = |key, values: Option<Vec<&str>>| {
            let patterns = self.patterns(key);
            if !patterns.is_empty() {
                tests.push(values.map(|values| admits(&patterns, &values)));
            }
        };
        test(key, Some(names.to_vec()));
        for (key, value) in [
            ("MACAddress", &interface.permanent_mac.clone().or(interface.mac.clone())),
            ("PermanentMACAddress", &interface.permanent_mac),
            ("Driver", &interface.driver),
            ("Type", &interface.device_type),
            ("Kind", &interface.kind),
            ("Path", &path),
        ] {
            test(key, value.as_deref().map(|value| vec![value]));
        }
        let unjudged = CONDITIONS.split(' ').chain(["Property"]);
        tests.extend(unjudged.filter_map(|key| self.last("Match", key)).map(|_| None));
        match () {
            // A file that asks for nothing is passed over.
            () if tests.is_empty() || tests.contains(&Some(false)) => Some(false),
            () => (!tests.contains(&None)).then_some(true),
        }
    }

    /// Each with whether it is barred: a `!` counts for its whole line.
    fn patterns(&self, key: &str) -> Vec<(String, bool)> {
        let mut patterns = Vec::new();
        for Setting { value, .. } in self.all("Match", key) {
            let words = value.trim_start_matches('!').split_ascii_whitespace();
            patterns.extend(words.map(|word| {
                let word = word.trim_matches(['"', '\'']);
                let is_mac = key.ends_with("MACAddress");
                let word = if is_mac { word.to_lowercase().replace('-', ":") } else { word.into() };
                (word, value.starts_with('!'))
            }));
        }
        patterns
    }
}

fn admits(patterns: &[(String, bool)], values: &[&str]) -> bool {
    let (barred, wanted): (Vec<_>, Vec<_>) = patterns.iter().partition(|(_, barred)| *barred);
    values.iter().any(|value| {
        let fits = |(pattern, _): &&(String, bool)| !value.is_empty() && is_like(pattern, value);
        !barred.iter().any(fits) && (wanted.is_empty() || wanted.iter().any(fits))
    })
}

impl Setting {
    pub fn flag(&self) -> Option<bool> {
        unit::boolean(&self.value)
    }
}
