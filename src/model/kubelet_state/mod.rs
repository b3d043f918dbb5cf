//! The checkpoints that the kubelet restores at its start, or else exits. Those of device plugins
//! and of a graceful shutdown are not among them: it goes on without.

mod checksum;
mod cpu;
mod memory;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

pub use self::cpu::StaticPolicy;
use crate::syntax::x509::Damage;

/// The last release whose checksums are known here. Later ones hash more fields.
const CHECKSUMS_KNOWN_TO: u32 = 34;
const MAPS: [&str; 2] = ["entries", "machinestate"];

pub struct Checkpoint {
    /// In `--root-dir`.
    pub name: &'static str,
    pub gate: &'static str,
    /// The releases that read it if its gate is on.
    minors: std::ops::RangeInclusive<u32>,
    on_by_default_from: u32,
    restore: fn(Value, &Reader) -> Result<(), Corrupt>,
}

pub const CHECKPOINTS: [Checkpoint; 6] = [
    Checkpoint {
        name: "cpu_manager_state",
        gate: "CPUManager",
        minors: 12..=u32::MAX,
        on_by_default_from: 12,
        restore: cpu::restore,
    },
    Checkpoint {
        name: "memory_manager_state",
        gate: "MemoryManager",
        minors: 21..=u32::MAX,
        on_by_default_from: 22,
        restore: memory::restore,
    },
    Checkpoint {
        name: "dra_manager_state",
        gate: "DynamicResourceAllocation",
        minors: 27..=u32::MAX,
        on_by_default_from: 34,
        restore: restore_claims,
    },
    of_pods("pod_status_manager_state", 27..=32),
    of_pods("allocated_pods_state", 33..=u32::MAX),
    of_pods("actuated_pods_state", 33..=u32::MAX),
];

const fn of_pods(name: &'static str, minors: std::ops::RangeInclusive<u32>) -> Checkpoint {
    let gate = "InPlacePodVerticalScaling";
    Checkpoint { name, gate, minors, on_by_default_from: 33, restore: restore_pods }
}

/// The kubelet that will read the checkpoints.
#[derive(Default)]
pub struct Reader {
    pub minor: Option<u32>,
    pub static_cpus: Option<StaticPolicy>,
}

/// The rest of a sentence about the file: "is empty".
#[derive(Debug, PartialEq, Eq)]
pub struct Corrupt(pub String);

impl Checkpoint {
    /// Where the version is not known, the file's presence shows that the kubelet has a use for it.
    pub fn is_read(&self, minor: Option<u32>, gate: Option<bool>) -> bool {
        let by_default = minor.is_none_or(|minor| minor >= self.on_by_default_from);
        minor.is_none_or(|minor| self.minors.contains(&minor)) && gate.unwrap_or(by_default)
    }

    pub fn restore(&self, bytes: &[u8], reader: &Reader) -> Result<(), Corrupt> {
        let parsed = serde_json::from_slice(bytes).map_err(|error| match Damage::of_text(bytes) {
            Some(damage) => Corrupt(damage.to_string()),
            None if error.is_eof() => Corrupt(Damage::CutOff.to_string()),
            None if bytes.starts_with("\u{feff}".as_bytes()) => {
                Corrupt("starts with a byte order mark".into())
            }
            None => Corrupt("is not JSON".into()),
        });
        // Go matches a field's name in any case.
        let fields = match parsed? {
            Value::Object(fields) => fields,
            Value::Null => serde_json::Map::new(),
            _ => return Err(Corrupt("is no JSON object".into())),
        };
        let fields = fields.into_iter().map(|(key, value)| (key.to_lowercase(), value));
        // A null leaves a field as it is, but for a map, which it makes nil.
        let counts = |(key, value): &(String, Value)| !value.is_null() || MAPS.contains(&&**key);
        (self.restore)(fields.filter(counts).collect(), reader)
    }
}

impl Reader {
    fn knows_format(&self) -> bool {
        self.minor.is_some_and(|minor| minor <= CHECKSUMS_KNOWN_TO)
    }

    /// `None` where the file may be in a format that is not known here.
    fn decode<T: DeserializeOwned>(&self, fields: Value) -> Result<Option<T>, Corrupt> {
        if !self.knows_format() {
            return Ok(None);
        }
        T::deserialize(fields)
            .map(Some)
            .map_err(|_| Corrupt("has a value of the wrong type".into()))
    }
}

fn verify(is_sound: bool) -> Result<(), Corrupt> {
    is_sound.then_some(()).ok_or_else(|| Corrupt("does not match its checksum".into()))
}

/// JSON within JSON.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Wrapped {
    data: String,
    checksum: u64,
}

/// `pkg/kubelet/cm/dra/state/checkpoint.go`, which has had this form since 1.32.
fn restore_claims(fields: Value, reader: &Reader) -> Result<(), Corrupt> {
    match reader.decode::<Wrapped>(fields)? {
        Some(it) if reader.minor >= Some(32) => verify(checksum::crc32(&it.data) == it.checksum),
        _ => Ok(()),
    }
}

/// `pkg/kubelet/allocation/state/checkpoint.go`
fn restore_pods(fields: Value, reader: &Reader) -> Result<(), Corrupt> {
    match reader.decode::<Wrapped>(fields)? {
        Some(it) if reader.minor >= Some(33) => {
            verify(checksum::of_dump(&format!("(string){}", it.data)) == it.checksum)
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests;
