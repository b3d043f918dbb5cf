//! The template of which a launcher makes containerd's config. Follows Go's `text/template`, and
//! k3s's `pkg/agent/templates/templates.go`.

use super::{Effect, Fault, blankness};
use crate::syntax::{Origin, toml};

/// The tables that the built-in template has on every node, which TOML does not allow twice.
const BASE_2: [&str; 5] = [
    "io.containerd.internal.v1.opt",
    "io.containerd.grpc.v1.cri",
    "io.containerd.grpc.v1.cri/containerd",
    "io.containerd.grpc.v1.cri/containerd/runtimes/runc",
    "io.containerd.grpc.v1.cri/containerd/runtimes/runc/options",
];
const BASE_3: [&str; 7] = [
    "io.containerd.internal.v1.opt",
    "io.containerd.grpc.v1.cri",
    "io.containerd.cri.v1.runtime",
    "io.containerd.cri.v1.runtime/containerd/runtimes/runc",
    "io.containerd.cri.v1.runtime/containerd/runtimes/runc/options",
    "io.containerd.cri.v1.images",
    "io.containerd.cri.v1.images/pinned_images",
];

pub enum Rendered {
    /// The config, with each of the template's lines in its place.
    Config(String),
    /// It has actions whose output only the launcher knows.
    Unknown,
}

pub fn render(path: &str, text: &str, version: u32) -> Result<Rendered, Fault> {
    let fault = |line| Fault::new("template", Effect::Exits, &Origin::line(path, line));
    if let Some(blank) = blankness(text.as_bytes()) {
        let fix = "Restore it, or remove it to get the built-in template.";
        return Err(fault(1).says(format!("{path} {blank}"), fix));
    }
    let mut parts = text.split("{{");
    let mut config = parts.next().unwrap_or_default().to_owned();
    let mut line = config.matches('\n').count() as u32 + 1;
    let (mut open, mut has_base, mut is_plain) = (Vec::new(), false, true);
    for part in parts {
        let Some((action, rest)) = part.split_once("}}") else {
            return Err(fault(line).says("a `{{` is never closed", "Close it with `}}`."));
        };
        let words = Vec::from_iter(action.trim_matches('-').split_ascii_whitespace());
        match words[..] {
            ["template", "\"base\"", "."] => has_base = true,
            [first, ..] if first.starts_with("/*") => {}
            ["end"] if open.pop().is_none() => {
                return Err(fault(line).says("this `end` ends nothing", "Remove it."));
            }
            ["if" | "range" | "with" | "define" | "block", ..] => {
                open.push(line);
                is_plain = false;
            }
            _ => is_plain = false,
        }
        config.extend(action.matches('\n').chain([rest]));
        line += part.matches('\n').count() as u32;
    }
    if let Some(line) = open.pop() {
        return Err(fault(line).says("this action has no `{{ end }}`", "Add it."));
    }
    if !is_plain {
        return Ok(Rendered::Unknown);
    }
    if has_base {
        config = with_base(path, &config, version)?;
    }
    Ok(Rendered::Config(config))
}

/// Adds as much of the built-in template as the rules for containerd need.
fn with_base(path: &str, config: &str, version: u32) -> Result<String, Fault> {
    let base = if version == 2 { &BASE_2[..] } else { &BASE_3 };
    let mut whole =
        format!("version = {version}{}", if config.starts_with(['\n', '\r']) { "" } else { " #" });
    whole += config;
    for table in base {
        let header = format!("[plugins.\"{}\"]", table.replace('/', "\".\""));
        let is_it = |line: &str| line.trim().replace(['"', '\''], "") == header.replace('"', "");
        if let Some(index) = config.lines().position(is_it) {
            let fault =
                Fault::new("template", Effect::Exits, &Origin::line(path, index as u32 + 1));
            return Err(fault.says(
                "the base template has this table already, and TOML allows none twice",
                "Remove the table, or write the whole template without the base.",
            ));
        }
        // A mistake in the operator's part is to be reported at its own line.
        if table.ends_with("/runc") && toml::parse(whole.as_bytes()).is_ok() {
            whole += &format!("\n{header}\nruntime_type = \"io.containerd.runc.v2\"\n");
        }
    }
    Ok(whole)
}
