//! Asks systemd how a service fares.

use std::{collections::HashMap, path::Path, time::Duration};

use anyhow::Result;
use nix::time::{ClockId, clock_gettime};
use tokio::net::UnixStream;
use zbus::{Connection, OwnedVariant, Variant, connection::Builder};

use crate::facts::health::UnitState;

pub const BUS: &str = "/run/dbus/system_bus_socket";
const SYSTEMD: &str = "org.freedesktop.systemd1";
pub const PROPERTIES: &str = "org.freedesktop.DBus.Properties";

pub async fn connect(bus: &Path) -> Result<Connection> {
    let stream = UnixStream::connect(bus).await?.into_std()?;
    Ok(Builder::unix_stream(stream).build().await?)
}

pub async fn state(bus: &Path, unit: &str) -> Result<UnitState> {
    let connection = connect(bus).await?;
    // systemd's `bus_label_escape`
    let escape = |byte: u8| match byte.is_ascii_alphanumeric() {
        true => char::from(byte).to_string(),
        false => format!("_{byte:02x}"),
    };
    let path =
        format!("/org/freedesktop/systemd1/unit/{}", String::from_iter(unit.bytes().map(escape)));
    // No interface means all of them, at one instant.
    let reply =
        connection.call_method(Some(SYSTEMD), &*path, Some(PROPERTIES), "GetAll", &"").await?;
    let all: HashMap<String, OwnedVariant> = reply.body().deserialize()?;
    let get = |key: &str| all.get(key).map(|value| &**value);
    let text = |key| match get(key) {
        Some(Variant::Str(text)) => text.to_string(),
        _ => String::new(),
    };
    let moment = |key| match get(key) {
        Some(&Variant::U64(micros)) if micros > 0 => Some(Duration::from_micros(micros)),
        _ => None,
    };
    let changed =
        moment("ExecMainStartTimestampMonotonic").max(moment("ExecMainExitTimestampMonotonic"));
    let now = Duration::from(clock_gettime(ClockId::CLOCK_MONOTONIC)?);
    Ok(UnitState {
        active: text("ActiveState"),
        sub: text("SubState"),
        result: text("Result"),
        restarts: if let Some(&Variant::U32(count)) = get("NRestarts") { count } else { 0 },
        has_job: matches!(
            get("Job"),
            Some(Variant::Structure(job)) if job.fields().first() != Some(&Variant::U32(0))
        ),
        unchanged_for: changed.map(|changed| now.saturating_sub(changed)),
    })
}
