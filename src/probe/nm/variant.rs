//! Reads D-Bus dictionaries. A key that is missing, as in an older NetworkManager, reads as empty.

use std::collections::HashMap;

use zbus::{OwnedVariant, Variant};

/// An `a{sv}`.
pub type Properties = HashMap<String, OwnedVariant>;

#[derive(Clone, Copy, Default)]
pub struct Value<'a>(Option<&'a Variant<'a>>);

pub fn get<'a>(properties: &'a Properties, key: &str) -> Value<'a> {
    Value::of(properties.get(key).map(|value| &**value))
}

impl<'a> Value<'a> {
    fn of(variant: Option<&'a Variant<'a>>) -> Self {
        match variant {
            Some(Variant::Variant(inner)) => Self::of(Some(inner)),
            other => Self(other),
        }
    }

    pub fn get(self, key: &str) -> Self {
        let Some(Variant::Dict(dict)) = self.0 else { return Self(None) };
        Self::of(
            dict.iter().find(|(own, _)| Value(Some(own)).text() == key).map(|(_, value)| value),
        )
    }

    pub fn is_set(self) -> bool {
        self.0.is_some()
    }

    /// A string or an object's path.
    pub fn text(self) -> &'a str {
        match self.0 {
            Some(Variant::Str(text)) => text.as_str(),
            Some(Variant::ObjectPath(path)) => path.as_str(),
            _ => "",
        }
    }

    pub fn number(self) -> Option<i64> {
        match *self.0? {
            Variant::Bool(value) => Some(value.into()),
            Variant::U8(value) => Some(value.into()),
            Variant::I32(value) => Some(value.into()),
            Variant::U32(value) => Some(value.into()),
            _ => None,
        }
    }

    pub fn is_true(self) -> bool {
        self.number() == Some(1)
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        let items = if let Some(Variant::Array(array)) = self.0 { array.inner() } else { &[] };
        items.iter().map(|item| Self::of(Some(item)))
    }

    pub fn texts(self) -> Vec<String> {
        self.items().map(|item| item.text().to_owned()).collect()
    }

    pub fn bytes(self) -> Vec<u8> {
        self.items().filter_map(|item| item.number()?.try_into().ok()).collect()
    }
}
