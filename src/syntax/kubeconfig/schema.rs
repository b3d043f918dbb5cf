//! The types of client-go's `tools/clientcmd/api/v1/types.go`. They hold for every entry, in use or
//! not. Unknown keys are passed over, and letter case counts.

use std::collections::BTreeSet;

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose::PAD},
};

use super::text;
use crate::syntax::{
    SyntaxError,
    yaml::{Node, Value},
};

type Fields = &'static [(&'static str, Type)];

enum Type {
    Text,
    Switch,
    Base64,
    Map(Fields),
    List(&'static Type),
}
use Type::*;

const CLUSTER: Fields = &[
    ("server", Text),
    ("tls-server-name", Text),
    ("insecure-skip-tls-verify", Switch),
    ("certificate-authority", Text),
    ("certificate-authority-data", Base64),
    ("proxy-url", Text),
    ("disable-compression", Switch),
    ("extensions", EXTENSIONS),
];
const EXEC: Fields = &[
    ("command", Text),
    ("args", List(&Text)),
    ("env", List(&Map(&[("name", Text), ("value", Text)]))),
    ("apiVersion", Text),
    ("installHint", Text),
    ("provideClusterInfo", Switch),
    ("interactiveMode", Text),
];
const USER: Fields = &[
    ("client-certificate", Text),
    ("client-certificate-data", Base64),
    ("client-key", Text),
    ("client-key-data", Base64),
    ("token", Text),
    ("tokenFile", Text),
    ("as", Text),
    ("as-uid", Text),
    ("as-groups", List(&Text)),
    ("as-user-extra", Map(&[])),
    ("username", Text),
    ("password", Text),
    ("auth-provider", Map(&[("name", Text), ("config", Map(&[]))])),
    ("exec", Map(EXEC)),
    ("extensions", EXTENSIONS),
];
const CONTEXT: Fields =
    &[("cluster", Text), ("user", Text), ("namespace", Text), ("extensions", EXTENSIONS)];
const EXTENSIONS: Type = List(&Map(&[("name", Text)]));
const CONFIG: Type = Map(&[
    ("kind", Text),
    ("apiVersion", Text),
    ("preferences", Map(&[("colors", Switch)])),
    ("clusters", List(&Map(&[("name", Text), ("cluster", Map(CLUSTER))]))),
    ("users", List(&Map(&[("name", Text), ("user", Map(USER))]))),
    ("contexts", List(&Map(&[("name", Text), ("context", Map(CONTEXT))]))),
    ("current-context", Text),
    ("extensions", EXTENSIONS),
]);

/// The bytes of a `-data` value; `None` if it is not base64 as Go reads it.
pub fn data(text: &str) -> Option<Vec<u8>> {
    const BASE64: GeneralPurpose =
        GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));
    BASE64.decode(text.replace(['\r', '\n'], "")).ok()
}

/// Refuses what does not decode. With `is_masked`, any text may stand in a `-data` value.
pub fn verify(document: &Node, is_masked: bool) -> Result<(), SyntaxError> {
    conform(document, "the file", &CONFIG, is_masked)?;
    for (key, allowed) in [("kind", ["Config"].as_slice()), ("apiVersion", &["v1", "/v1"])] {
        if let Some(entry) = document.entry(key)
            && text(document, key).is_some_and(|own| !allowed.contains(&own))
        {
            return Err(SyntaxError::new(entry.line, format!("{key} is not {}", allowed[0])));
        }
    }
    // `conversion.go`
    for key in ["clusters", "users", "contexts"] {
        let mut names = BTreeSet::new();
        let mut items = document.get(key).into_iter().flat_map(Node::items);
        if let Some(twin) = items.find(|item| !names.insert(text(item, "name"))) {
            return Err(SyntaxError::new(twin.line, format!("two {key} have the same name")));
        }
    }
    Ok(())
}

fn conform(node: &Node, key: &str, wanted: &Type, is_masked: bool) -> Result<(), SyntaxError> {
    let wanted = match (wanted, &node.value) {
        (_, Value::Null) | (Text, Value::String(_)) | (Switch, Value::Bool(_)) => return Ok(()),
        (Base64, Value::String(text)) if is_masked || data(text).is_some() => return Ok(()),
        (Base64, Value::String(_)) => {
            return Err(SyntaxError::new(node.line, format!("{key} is not base64")));
        }
        (Map(fields), Value::Map(_)) => {
            return fields.iter().try_for_each(|(key, wanted)| {
                node.get(key).map_or(Ok(()), |node| conform(node, key, wanted, is_masked))
            });
        }
        (List(wanted), Value::List(items)) => {
            let key = format!("an item of {key}");
            return items.iter().try_for_each(|item| conform(item, &key, wanted, is_masked));
        }
        (Text | Base64, _) => "a string",
        (Switch, _) => "true or false",
        (Map(_), _) => "a map",
        (List(_), _) => "a list",
    };
    Err(SyntaxError::new(node.line, format!("{key} is {}, not {wanted}", node.kind())))
}
