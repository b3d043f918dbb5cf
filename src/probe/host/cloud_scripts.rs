//! The commands that name the host among those that cloud-init runs at every boot.

use crate::{
    model::{Gap, path::file_name},
    root::Root,
    syntax::{
        Format, Located, Origin, hostname, jinja,
        script::{self, Word},
        yaml::Node,
    },
};

const PER_BOOT: &str = "/var/lib/cloud/scripts/per-boot";
const MAX_SCRIPTS: usize = 64;
/// After one of these, a command may or may not run.
const BRANCHES: [&str; 7] = ["if", "case", "for", "while", "until", "exit", "{"];

/// The name that a command gives; `None` where only running it would tell.
pub type Naming = Located<Option<String>>;

/// The last in `bootcmd`, whose items are lines of script or lists of words.
pub fn in_bootcmd(path: &str, list: &Node) -> Option<Naming> {
    let line = |item: &Node| {
        let words = Vec::from_iter(item.items().iter().filter_map(Node::scalar));
        match &words[..] {
            [] => item.scalar(),
            [shell, flag, script] if shell.ends_with("sh") && flag == "-c" => Some(script.clone()),
            _ => shlex::try_join(words.iter().map(String::as_str)).ok(),
        }
    };
    let mut branches = false;
    let namings = list.items().iter().filter_map(|item| {
        let (_, value) = last_naming(&line(item)?, &mut branches)?;
        Some(Located { value, origin: Origin::line(path, item.line) })
    });
    namings.fold(None, |_, last| Some(last))
}

/// The last in the scripts that run late in each boot.
pub fn in_per_boot(root: &Root) -> Result<Option<Naming>, Gap> {
    for name in root.list(PER_BOOT, "", Format::Opaque)?.iter().rev().take(MAX_SCRIPTS) {
        let path = format!("{PER_BOOT}/{name}");
        let file = match root.read(&path, Format::Opaque) {
            Err(error) if error.is_fault() => continue,
            other => other?,
        };
        let text = file.text();
        let is_shell =
            text.lines().next().is_some_and(|it| it.starts_with("#!") && it.contains("sh"));
        if is_shell
            && file.mode() & 0o111 != 0
            && let Some((line, value)) = last_naming(&text, &mut false)
        {
            return Ok(Some(Located { value, origin: file.origin(line) }));
        }
    }
    Ok(None)
}

fn last_naming(text: &str, branches: &mut bool) -> Option<(u32, Option<String>)> {
    let (lines, mut last) = (Vec::from_iter(text.lines()), None);
    for command in script::skim(text) {
        let words = Vec::from_iter(command.iter().map(Word::text));
        *branches |= BRANCHES.contains(&words[0].as_str());
        let line = command[0].line;
        let written = lines.get(line as usize - 1).unwrap_or(&"");
        let is_redirected_to = |name: &str| {
            written
                .split('>')
                .skip(1)
                .any(|it| it.trim_start_matches([' ', '"', '\'']).starts_with(name))
        };
        let Some(name) = name_given(&words).filter(|name| !is_redirected_to(name)) else {
            continue;
        };
        let is_chained = written.contains("&&") || written.contains("||");
        let is_certain = !*branches
            && !is_chained
            && !words.iter().any(|it| it.contains('$') || it.contains(jinja::UNKNOWN));
        let read = hostname::parse(name, hostname::RECENT)
            .filter(|it| is_certain && name.starts_with(&it.name));
        last = Some((line, read.map(|it| it.name)));
    }
    last
}

/// The argument of `hostname NAME` or `hostnamectl set-hostname NAME`.
fn name_given(words: &[String]) -> Option<&str> {
    const BEFORE: [&str; 6] = ["then", "else", "do", "sudo", "exec", jinja::UNKNOWN];
    let mut words = words.iter().map(String::as_str).skip_while(|word| BEFORE.contains(word));
    let program = file_name(words.next()?);
    let (options, operands): (Vec<_>, Vec<_>) = words.partition(|word| word.starts_with('-'));
    // The static name beats a transient one.
    let sets_static = options.contains(&"--static")
        || !options.iter().any(|it| ["--pretty", "--transient"].contains(it));
    let name = match (program, &operands[..]) {
        ("hostname", [name, ..]) if options.is_empty() => name,
        ("hostnamectl", ["set-hostname" | "hostname", name, ..]) if sets_static => name,
        _ => return None,
    };
    // What is left of a redirection.
    Some(*name).filter(|name| !name.contains('/') && name.parse::<u8>().is_err())
}
