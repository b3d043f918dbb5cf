//! `pkg/kubelet/checkpointmanager/checksum`: a hash of the text that go-spew prints for a value.

use std::{collections::BTreeMap, fmt::Display};

use serde::Deserialize;

/// FNV-1a, of 32 bits.
pub fn of_dump(dump: &str) -> u64 {
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    dump.bytes().fold(0x811c_9dc5, step).into()
}

/// Go's `crc32.ChecksumIEEE`.
pub fn crc32(text: &str) -> u64 {
    let shift = |crc: u32, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
    (!text.bytes().fold(u32::MAX, |crc, byte| (0..8).fold(crc ^ u32::from(byte), shift))).into()
}

/// A map that the kubelet makes before it decodes a checkpoint: empty unless the file has `null`.
#[derive(Deserialize)]
pub struct Nilable<K: Ord, V>(pub Option<BTreeMap<K, V>>);

impl<K: Ord, V> Default for Nilable<K, V> {
    fn default() -> Self {
        Self(Some(BTreeMap::new()))
    }
}

impl<K: Ord + Display, V> Nilable<K, V> {
    pub fn dump(&self, dump: impl Fn(&V) -> String) -> String {
        self.0.as_ref().map_or("<nil>".into(), |map| dump_map(map, dump))
    }
}

pub fn dump_map<K: Display, V>(map: &BTreeMap<K, V>, dump: impl Fn(&V) -> String) -> String {
    format!("map{}", dump_list(map.iter().map(|(key, value)| format!("{key}:{}", dump(value)))))
}

pub fn dump_list(items: impl IntoIterator<Item = impl Display>) -> String {
    format!("[{}]", Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(" "))
}
