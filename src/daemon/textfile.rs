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

/// `is_nodes_config`: a copy's own config has no say outside the copy.
pub async fn write(context: &Context, page: Bytes, is_nodes_config: bool) -> Result<()> {
    let Some(path) = context.config.metrics.textfile.clone() else { return Ok(()) };
    let root = context.root.clone();
    let work = move || {
        let name = path.to_string_lossy();
        let place = match path.parent().zip(path.file_name()).filter(|_| is_nodes_config) {
            Some((directory, file)) => {
                // It may name its place on this machine, or as the node sees it.
                let directory = directory.strip_prefix(root.locate("/")).unwrap_or(directory);
                root.locate(&root.resolve(&directory.to_string_lossy())?.path).join(file)
            }
            None => path.clone(),
        };
        let written = stall::guard(&name, || replace(&place, &page));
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
