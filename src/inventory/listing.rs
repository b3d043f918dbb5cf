//! The JSON of `ansible-inventory --list`, fresh or saved.

use std::{
    collections::BTreeMap,
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value};

use super::ansible;

pub const MAX_BYTES: u64 = 256 << 20;

pub type Vars = Map<String, Value>;

pub enum Error {
    /// The input is wrong.
    Bad(String),
    /// The input may be right, and could not be seen.
    Unseen(String),
}

#[derive(Default)]
pub struct Listing {
    pub groups: BTreeMap<String, ListedGroup>,
    pub hosts: BTreeMap<String, Vars>,
    /// From `--export`: variables stand with the group that set them, not with each host.
    pub exported: bool,
}

pub struct ListedGroup {
    pub hosts: Vec<String>,
    pub children: Vec<String>,
    pub vars: Vars,
}

/// Saved listings as they are, and anything else through Ansible.
pub fn read(paths: &[PathBuf]) -> Result<Vec<Listing>, Error> {
    let mut listings = Vec::new();
    for path in paths {
        let bad = |why| Error::Bad(format!("{}: {why}", path.display()));
        listings.extend(saved(path).map_err(bad)?);
    }
    match listings.len() {
        0 => ansible::list(paths),
        all if all == paths.len() => Ok(listings),
        _ => Err(Error::Bad("give saved JSON or inventories to -i, not both".into())),
    }
}

fn saved(path: &Path) -> Result<Option<Listing>, String> {
    let meta = fs::metadata(path).map_err(|error| error.to_string())?;
    if meta.is_dir() {
        return Ok(None);
    } else if !meta.is_file() {
        return Err("neither a file nor a directory".into());
    } else if meta.len() > MAX_BYTES {
        return Err(format!("larger than {} MiB", MAX_BYTES >> 20));
    }
    let mut bytes = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes));
    read.map_err(|error| error.to_string())?;
    match json(&bytes) {
        // A YAML inventory may be written as JSON too, and has maps where a listing has lists.
        Ok(top) if top.contains_key("_meta") || top.values().any(has_lists) => {
            Listing::new(top).map(Some)
        }
        Err(why) if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("json")) => {
            Err(why)
        }
        _ => Ok(None),
    }
}

fn has_lists(group: &Value) -> bool {
    group.is_array() || group["hosts"].is_array() || group["children"].is_array()
}

/// The error quotes no text.
pub fn json(bytes: &[u8]) -> Result<Vars, String> {
    let text = str::from_utf8(bytes).map_err(|error| format!("not valid JSON: {error}"))?;
    match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        Ok(Value::Object(mut top)) => {
            if text.contains(UNSAFE) {
                top.values_mut().for_each(unwrap_unsafe);
            }
            Ok(top)
        }
        Ok(_) => Err("the JSON is not a map of groups".into()),
        Err(error) => Err(format!("not valid JSON: {error}")),
    }
}

impl Listing {
    pub fn new(top: Vars) -> Result<Self, String> {
        let mut listing = Self::default();
        for (name, body) in top {
            // An inventory script may give a group as the list of its hosts.
            let mut body = match body {
                Value::Array(_) => Vars::from_iter([("hosts".into(), body)]),
                _ => map(Some(body))?,
            };
            if name == "_meta" {
                for (host, vars) in map(body.remove("hostvars"))? {
                    listing.hosts.insert(host, map(Some(vars))?);
                }
                continue;
            }
            let group = ListedGroup {
                hosts: names(body.remove("hosts"))?,
                children: names(body.remove("children"))?,
                vars: map(body.remove("vars"))?,
            };
            listing.exported |= !group.vars.is_empty();
            listing.groups.insert(name, group);
        }
        Ok(listing)
    }
}

const MISSHAPEN: &str = "the JSON is not in the form of `ansible-inventory --list`";

fn map(value: Option<Value>) -> Result<Vars, String> {
    match value {
        Some(Value::Object(map)) => Ok(map),
        None | Some(Value::Null) => Ok(Vars::new()),
        _ => Err(MISSHAPEN.into()),
    }
}

fn names(value: Option<Value>) -> Result<Vec<String>, String> {
    let names: Option<_> =
        serde_json::from_value(value.unwrap_or_default()).map_err(|_| MISSHAPEN)?;
    Ok(names.unwrap_or_default())
}

/// Ansible wraps text that it must not template in this, as much from dynamic inventories is.
const UNSAFE: &str = "__ansible_unsafe";

fn unwrap_unsafe(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(unwrap_unsafe),
        Value::Object(map) => match map.remove(UNSAFE) {
            Some(text) => *value = text,
            None => map.values_mut().for_each(unwrap_unsafe),
        },
        _ => {}
    }
}
