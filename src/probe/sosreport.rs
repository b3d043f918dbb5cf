//! When a sosreport was taken.

use std::os::unix::fs::MetadataExt;

use super::context::Context;
use crate::root::{Evidence, Root, Watch};

/// In seconds since the epoch; `None` for anything but a sosreport.
pub async fn taken_at(context: &Context) -> Option<i64> {
    if context.root.evidence() != Evidence::Partial {
        return None;
    }
    context
        .read("the sosreport's time", context.files_deadline(), |root| Ok(read(root)))
        .await
        .ok()?
}

/// The manifest gives local time, which is near enough to judge a certificate by.
fn read(root: &Root) -> Option<i64> {
    let recorded = || {
        let file = root.read("/sos_reports/manifest.json", Watch::No).ok()?;
        let manifest: serde_json::Value = serde_json::from_slice(&file.bytes).ok()?;
        let time: jiff::civil::DateTime = manifest["start_time"].as_str()?.parse().ok()?;
        Some(jiff::tz::Offset::UTC.to_timestamp(time).ok()?.as_second())
    };
    recorded().or_else(|| Some(root.metadata("/sos_commands").ok()?.mtime()))
}
