//! `nodevet generate`: man pages, completions and the reference pages of `docs/`, from the code.

use std::{fs, io, path::Path};

use anyhow::{Result, anyhow};
use clap::{Command, CommandFactory};
use clap_complete::Shell;

use super::{args::Plugin, explain};
use crate::report::metrics;

const NOTICE: &str = "<!-- Generated from the code: `cargo run -- generate target/manual`, then \
                      copy target/manual/docs here. -->";

pub fn write(command: Command, directory: &Path) -> Result<()> {
    write_all(command, directory).map_err(|error| anyhow!("{}: {error}", directory.display()))
}

fn write_all(mut command: Command, directory: &Path) -> io::Result<()> {
    let [man, completions, docs] = ["man", "completions", "docs"].map(|name| directory.join(name));
    [&man, &completions, &docs].into_iter().try_for_each(fs::create_dir_all)?;
    clap_mangen::generate_to(command.clone(), man)?;
    for shell in [Shell::Bash, Shell::Zsh, Shell::Fish] {
        clap_complete::generate_to(shell, &mut command, "nodevet", &completions)?;
    }
    fs::write(docs.join("checks.md"), checks())?;
    fs::write(docs.join("reference.md"), reference(&mut command))
}

fn checks() -> String {
    let mut page = format!(
        "{NOTICE}\n# Checks\n\n`nodevet explain ID` prints the same text.\n\n\
         | Check | Passes when |\n| --- | --- |\n"
    );
    for explain::Entry { id, title, .. } in explain::entries() {
        page += &format!("| [`{id}`](#{}) | {title} |\n", id.replace('.', "").to_lowercase());
    }
    for explain::Entry { id, title, text } in explain::entries() {
        let text = format!("\n{}", text.trim_end()).replace("\n## ", "\n### ");
        page += &format!("\n## {id}\n\n{title}.\n{text}\n");
    }
    page
}

fn reference(command: &mut Command) -> String {
    let mut page = format!("{NOTICE}\n# Reference\n\n## Command line\n");
    usage(command, &mut page);
    usage(&mut Plugin::command(), &mut page);
    page += "\n## Metrics\n\n| Name | Type | Labels | Meaning |\n| --- | --- | --- | --- |\n";
    for metrics::Family { name, kind, labels, help } in metrics::FAMILIES {
        let labels = Vec::from_iter(labels.iter().map(|label| format!("`{label}`"))).join(", ");
        page += &format!("| `{name}` | {kind} | {labels} | {help} |\n");
    }
    let config = include_str!("../../config/config.toml");
    page + &format!("\n## Config\n\n```toml\n{config}```\n")
}

fn usage(command: &mut Command, page: &mut String) {
    let help = command.render_help().to_string();
    let help = Vec::from_iter(help.lines().map(str::trim_end)).join("\n");
    let name = command.get_bin_name().unwrap_or_default();
    *page += &format!("\n### {name}\n\n```text\n{help}\n```\n");
    let shown = |sub: &&mut Command| !sub.is_hide_set() && sub.get_name() != "help";
    command.get_subcommands_mut().filter(shown).for_each(|sub| usage(sub, page));
}
