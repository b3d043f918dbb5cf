//! The JSON of `ansible-inventory --list`, fresh or saved.

use std::{collections::BTreeMap, fs, io::Read, path::Path};

use anyhow::{Result, anyhow, bail};
use serde_json::{Map, Value};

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

/// `None` for anything but a saved listing.
pub fn saved(path: &Path) -> Result<Option<Listing>> {
    let meta = fs::metadata(path)?;
    if meta.is_dir() {
        return Ok(None);
    } else if !meta.is_file() {
        bail!("neither a file nor a directory");
    } else if meta.len() > MAX_BYTES {
        bail!("larger than {} MiB", MAX_BYTES >> 20);
    }
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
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
pub fn json(bytes: &[u8]) -> Result<Vars> {
    let text = str::from_utf8(bytes).map_err(|error| anyhow!("not valid JSON: {error}"))?;
    match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        Ok(Value::Object(mut top)) => {
            if text.contains(UNSAFE) {
                top.values_mut().for_each(unwrap_unsafe);
            }
            Ok(top)
        }
        Ok(_) => bail!("the JSON is not a map of groups"),
        Err(error) => bail!("not valid JSON: {error}"),
    }
}

impl Listing {
    pub fn new(top: Vars) -> Result<Self> {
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

fn map(value: Option<Value>) -> Result<Vars> {
    match value {
        Some(Value::Object(map)) => Ok(map),
        None | Some(Value::Null) => Ok(Vars::new()),
        _ => bail!(MISSHAPEN),
    }
}

fn names(value: Option<Value>) -> Result<Vec<String>> {
    let names: Option<_> =
        serde_json::from_value(value.unwrap_or_default()).map_err(|_| anyhow!(MISSHAPEN))?;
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
