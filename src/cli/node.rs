//! Which node the command line names.

use std::path::Path;

use anyhow::{Result, bail};
use nix::sys::statfs::{PROC_SUPER_MAGIC, statfs};

use super::args::Cli;
use crate::root::Root;

pub fn root(cli: &Cli) -> Result<Root> {
    Ok(match (&cli.node.root, &cli.node.host) {
        (Some(directory), _) if cli.image => Root::image(of_node("--root", directory)?),
        (Some(directory), _) => Root::copy(of_node("--root", directory)?),
        (None, Some(directory)) => match of_node("--host", directory)?.canonicalize()? {
            top if top == Path::new("/") => Root::this_machine(),
            directory => Root::from_container(&directory),
        },
        (None, None) => Root::this_machine(),
    })
}

fn of_node<'a>(flag: &str, directory: &'a Path) -> Result<&'a Path> {
    if directory.join("etc").symlink_metadata().is_ok() {
        return Ok(directory);
    }
    let why = match directory.read_dir() {
        Ok(_) => "it has no etc/, so it is not the root of a node".into(),
        Err(_) if directory.is_file() => "it is a file; unpack or mount it first".into(),
        Err(error) => error.to_string(),
    };
    bail!("{flag} {}: {why}", directory.display());
}

/// For `--root` on a node that runs.
pub fn advice(cli: &Cli) -> Option<String> {
    let directory = cli.node.root.as_ref()?;
    let is_live = statfs(&directory.join("proc")).ok()?.filesystem_type() == PROC_SUPER_MAGIC;
    is_live.then(|| {
        format!(
            "{0} is a running node's root, and --root judges only its files. On the node, leave \
             --root out; from a container, use --host {0}",
            directory.display()
        )
    })
}
