//! `nodevet explain`: the checks' own explanations.

use anstyle::Style;
use anyhow::{Result, bail};

use crate::{check, inventory};

const BOLD: Style = Style::new().bold();

pub struct Entry {
    pub id: &'static str,
    pub title: &'static str,
    /// Markdown with `##` headings.
    pub text: &'static str,
}

/// Every check: the node's, the operator's own, the inventory's.
pub fn entries() -> impl Iterator<Item = Entry> {
    let node = check::all().map(|c| Entry { id: c.id, title: c.title, text: c.explain });
    let rules = Entry { id: "expect.NAME", title: "A rule of your own holds", text: EXPECT };
    let inventory = inventory::CHECKS.iter();
    node.chain([rules]).chain(inventory.map(|c| Entry {
        id: c.id,
        title: c.title,
        text: c.explain,
    }))
}

const EXPECT: &str = "\
## What it looks at
The fact, or the key of a file, that the `[[expect]]` rule of this name in nodevet's config asserts
something about.

## Why it matters
Whoever wrote the rule holds every node to it.

## How to fix it
Find the rule in `/etc/nodevet/config.toml` or `config.d/`, and bring the node in line with it.";

/// The explanations that a selector picks; without one, the list of checks.
pub fn render(selector: Option<&str>) -> Result<String> {
    let Some(selector) = selector else {
        let width = entries().map(|entry| entry.id.len()).max().unwrap_or_default();
        let line = |Entry { id, title, .. }| format!("{BOLD}{id:width$}{BOLD:#}  {title}\n");
        return Ok(entries().map(line).collect());
    };
    let wanted = if check::selects("expect", selector) { "expect" } else { selector };
    let pages = Vec::from_iter(entries().filter(|e| check::selects(wanted, e.id)).map(page));
    if pages.is_empty() {
        bail!("no check is named `{selector}`; `nodevet explain` lists them");
    }
    Ok(pages.join("\n"))
}

fn page(Entry { id, title, text }: Entry) -> String {
    let line = |line: &str| match line.strip_prefix("## ") {
        Some(heading) => format!("{BOLD}{heading}{BOLD:#}\n"),
        None if line.is_empty() => "\n".into(),
        None => format!("  {line}\n"),
    };
    format!("{BOLD}{id}{BOLD:#}: {title}\n\n{}", String::from_iter(text.lines().map(line)))
}
