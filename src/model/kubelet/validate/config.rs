//! The config files as the kubelet decodes them: syntax, header, keys and types. Follows
//! `DecodeKubeletConfiguration` in `pkg/kubelet/kubeletconfig/util/codec/codec.go`, and for drop-ins
//! `mergeKubeletConfigurations` in `cmd/kubelet/app/server.go`.

use std::collections::HashMap;

use super::{Effect, spelling::nearest, validator::Validator};
use crate::{
    model::kubelet::{
        ConfigFile,
        build::{Kind, leaf},
        catalog::{Basis, CONFIG, Presence},
        config::{HEADER, is_zero},
        go, member_path,
    },
    syntax::{
        Origin,
        yaml::{Entry, Node, Value},
    },
};

/// Returns whether every file could be read as a `KubeletConfiguration`.
pub fn validate(validator: &mut Validator) -> bool {
    let mut whole = true;
    for file in &validator.settings.configs {
        let is_drop_in = validator.settings.is_drop_in(&file.path);
        match decode(validator, file, is_drop_in) {
            Some(root) => Walk { validator, file, is_drop_in }.members(root, "", ""),
            None => whole = false,
        }
    }
    whole
}

fn decode<'a>(
    validator: &mut Validator,
    file: &'a ConfigFile,
    is_drop_in: bool,
) -> Option<&'a Node> {
    let path = &file.path;
    let root = match &file.content {
        Ok(root) => root,
        Err(error) if error.over_limit => {
            let message = format!("{path} is past nodevet's limits: {}", error.cause);
            validator.report(Effect::Unknown, path, &file.origin(error.line), message, "");
            return None;
        }
        Err(error) => {
            let cause = format!("{path} is not valid YAML or JSON ({})", error.cause);
            validator.fail(path, &file.origin(error.line), &cause, "Repair the file at this line.");
            return None;
        }
    };
    // The header had another version before 1.10, and may get a new one beyond the data.
    let is_settled = validator.since(10) && validator.build.basis() != Some(Basis::Beyond);
    for (key, wanted) in HEADER.into_iter().rev() {
        let entry = root.entries().iter().rfind(|entry| entry.key.eq_ignore_ascii_case(key));
        let given = entry.and_then(|entry| entry.node.as_str());
        // Before 1.32, a drop-in's header only has to be there.
        let may_be_right = given.is_some_and(|given| {
            !is_settled && given.starts_with("kubelet") || is_drop_in && validator.before(32)
        });
        if given != Some(wanted) && !may_be_right {
            let cause = match (given, &root.value) {
                (Some(given), _) => format!("{key} is {given:?} in {path}"),
                (_, Value::Null) => format!("{path} is empty"),
                _ => format!("{path} has no {key}"),
            };
            let at = entry.map_or(Origin::file(path), |entry| file.origin(entry.line));
            let [(_, version), (_, kind)] = HEADER;
            let fix = format!("Give it a file with `apiVersion: {version}` and `kind: {kind}`.");
            validator.fail(path, &at, &cause, fix);
            return None;
        }
    }
    Some(root)
}

/// In each method, `path` is the key in `data/config.txt`, and `name` the one in the file.
struct Walk<'a, 'b> {
    validator: &'a mut Validator<'b>,
    file: &'a ConfigFile,
    is_drop_in: bool,
}

impl Walk<'_, '_> {
    fn members(&mut self, node: &Node, path: &str, name: &str) {
        let mut in_force: HashMap<&str, &Entry> = HashMap::new();
        for entry in node.entries().iter().rev() {
            let name = format!("{name}.{}", entry.key).trim_start_matches('.').to_owned();
            let last = *in_force.entry(&entry.key).or_insert(entry);
            if std::ptr::eq(last, entry) {
                self.member(entry, &member_path(path, &entry.key), &name);
            } else if self.is_drop_in {
                let cause = format!("{name} stands twice in this drop-in");
                self.validator.fail(
                    &name,
                    &self.file.origin(last.line),
                    &cause,
                    format!("Keep one {name}."),
                );
            } else if entry.node.scalar().is_none() || entry.node.value != last.node.value {
                let message =
                    format!("{name} has no effect here: line {} sets it again", last.line);
                let at = self.file.origin(entry.line);
                self.validator.warn(&name, &at, message, format!("Keep one {name}."));
            }
        }
    }

    fn member(&mut self, entry: &Entry, path: &str, name: &str) {
        let validator = &mut *self.validator;
        let found = validator.build.look_up(Kind::Key, path);
        match found.presence {
            Presence::Unsure if found.kind().is_none() => {
                return validator.result.unjudged.push(name.into());
            }
            Presence::Present | Presence::Unsure => {
                return self.value(&entry.node, entry.line, path, name);
            }
            _ => {}
        }
        let at = self.file.origin(entry.line);
        // Go decodes merged drop-ins without regard to letter case.
        if let Some(path) = CONFIG.respelled(path).filter(|it| self.is_drop_in && *it != path) {
            let message = format!("{name} has the wrong letter case, and may lose to {path}");
            validator.warn(name, &at, message, format!("Write {path}."));
            return self.value(&entry.node, entry.line, path, name);
        }
        let is_unknown = matches!(found.presence, Presence::Never | Presence::Unheard);
        let meant = if is_unknown { meant(validator, path) } else { None };
        // Installers print every field of their own release's struct, set or not.
        if is_zero(&entry.node) && found.presence != Presence::Removed && meant.is_none() {
            return;
        }
        let message = match found.presence {
            Presence::Removed => format!("{validator} ignores {name}, which has been removed"),
            Presence::NotYet => {
                format!("{validator} ignores {name}, which comes with a later version")
            }
            Presence::Never => format!("{validator} ignores {name}, which is no key of its config"),
            _ => format!("{validator} may ignore {name}: no release that nodevet knows has it"),
        };
        let fix = match meant {
            Some(meant) => format!("Write {meant}, if that was meant; or else remove the key."),
            None => format!("Remove {name}."),
        };
        validator.warn(name, &at, message, fix);
    }

    fn value(&mut self, node: &Node, line: u32, path: &str, name: &str) {
        let Some(kind) = CONFIG.look_up(path, self.validator.minor()).kind() else { return };
        // Drop-ins are merged before their types are looked at, and a null in one erases.
        let is_in_force = || {
            let last = self.validator.settings.configured(name);
            name.contains('[') || last.is_some_and(|last| last.origin.path == self.file.path)
        };
        match (kind, &node.value) {
            ("struct" | "map", Value::Map(_)) => self.members(node, path, name),
            ("list", Value::List(items)) => {
                let path = format!("{path}.*");
                for (index, item) in items.iter().enumerate() {
                    self.value(item, item.line, &path, &format!("{name}[{index}]"));
                }
            }
            (_, Value::Null) if self.is_drop_in || !kind.starts_with("duration") => {}
            _ => {
                let wanted = misfit(kind.trim_start_matches('*'), &node.value);
                let by_key = path.ends_with('*');
                if let Some(wanted) = wanted
                    && (!self.is_drop_in || by_key || is_in_force())
                {
                    let cause = format!("{name} is {}, and must be {wanted}", describe(node));
                    let fix = if kind.ends_with("string") && node.scalar().is_some() {
                        format!("Put the value of {name} in quotes.")
                    } else {
                        format!("Set {name} to {wanted}, or remove it.")
                    };
                    self.validator.fail(name, &self.file.origin(line), &cause, fix);
                }
            }
        }
    }
}

/// For an unknown key: its likely spelling, or its place if it is only indented wrongly.
fn meant(validator: &Validator, path: &str) -> Option<&'static str> {
    if validator.is_full() {
        return None;
    }
    let has = |it: &&str| !CONFIG.look_up(it, validator.minor()).presence.is_absent();
    let moved = || CONFIG.names().filter(has).find(|other| leaf(other) == leaf(path));
    nearest(path, CONFIG.names().filter(has)).or_else(moved)
}

fn describe(node: &Node) -> String {
    match &node.value {
        Value::String(text) => format!("the string {text:?}"),
        _ => node.scalar().map_or(node.kind().into(), |text| format!("{} ({text})", node.kind())),
    }
}

/// What the value should have been, where Go's JSON decoder refuses it.
fn misfit(kind: &str, value: &Value) -> Option<&'static str> {
    let whole = match *value {
        Value::Int(number) => Some(number),
        Value::Float(number) if number.fract() == 0.0 => Some(number as i128),
        _ => None,
    };
    let is_whole = whole.is_some_and(|number| go::fits(kind, number));
    let is_number = matches!(value, Value::Int(_) | Value::Float(_));
    let text = if let Value::String(text) = value { Some(text.as_str()) } else { None };
    let is_duration = text.and_then(go::duration).is_some();
    let (fits, wanted) = match kind {
        "bool" => (matches!(value, Value::Bool(_)), "true or false, without quotes"),
        "string" => (text.is_some(), "a string"),
        "int32" | "int64" | "uint32" => (is_whole, "a whole number in range, without quotes"),
        "float" => (is_number, "a number, without quotes"),
        "duration" => (is_duration, "a duration such as 90s or 1h30m"),
        "duration-or-int" => (is_duration || is_whole, "a duration such as 5s"),
        "quantity" => {
            (is_number || text.and_then(go::quantity).is_some(), "a quantity such as 1Gi")
        }
        "list" => (false, "a list"),
        "map" | "struct" => (false, "a map"),
        _ => return None,
    };
    (!fits).then_some(wanted)
}
