//! A package's script that reads the kubelet's flags from a file, as a shell reads an array.

use super::Launch;
use crate::{
    model::{
        Gap,
        systemd::{MAX_VALUE, Word},
    },
    platform::ArgumentFile,
    probe::systemd::StartContext,
    syntax::{Format, Origin, numbered},
};

pub fn launch(start: &mut StartContext, source: &ArgumentFile) -> Result<Launch, Gap> {
    let path = source.path;
    let file = start.need("file of arguments", path, Format::Opaque, &Origin::file(path))?;
    if file.bytes.len() > MAX_VALUE {
        return Err(Gap::past_limit(path, "it is larger than 256 KiB"));
    }
    start.inputs.push(path.into());
    let sanitises = source.keeps_all.is_none_or(|lock| !start.has(lock));
    let mut words = Vec::new();
    for (line, text) in numbered(&file.text()) {
        let origin = file.origin(line);
        let split = shlex::split(&expand(text.trim(), source.variables));
        let split = split.ok_or_else(|| Gap::unknown(format!("{origin} has an open quote")))?;
        let name = split.first().and_then(|word| word.strip_prefix("--")?.split('=').next());
        if !(sanitises && name.is_some_and(|name| source.dropped.contains(&name))) {
            words.extend(split.into_iter().map(|value| Word { value, origin: origin.clone() }));
        }
    }
    Ok(Launch { program: source.program.into(), words, ..Launch::default() })
}

fn expand(text: &str, variables: &[(&str, &str)]) -> String {
    // One name may be the start of another, and stands before it.
    variables.iter().rev().fold(text.to_owned(), |text, (name, value)| {
        text.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value)
    })
}
