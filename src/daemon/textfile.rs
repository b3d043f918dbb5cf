//! Leaves the metrics in a file for node_exporter's textfile collector.

use std::{
    fs::Permissions,
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Result, anyhow};
use hyper::body::Bytes;

use crate::{probe::Context, root::stall};

pub async fn write(context: &Context, page: Bytes) -> Result<()> {
    let Some(path) = context.config.metrics.textfile.clone() else { return Ok(()) };
    let work = move || {
        let name = path.to_string_lossy();
        let written = stall::guard(&name, || replace(&path, &page));
        // The error's own text has the random name of the temporary file.
        Ok(written.map_err(|error| anyhow!("cannot write {name}: {}", error.kind())))
    };
    stall::blocking("the textfile's directory", context.files_deadline(), work).await?
}

/// The collector reads only `*.prom`, so it never sees the temporary file.
fn replace(path: &Path, page: &[u8]) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    let mut file = tempfile::NamedTempFile::with_prefix_in(".nodevet-", directory)?;
    file.write_all(page)?;
    file.as_file().set_permissions(Permissions::from_mode(0o644))?;
    file.persist(path)?;
    Ok(())
}
