//! Follows `sh -c`, and a plain script, to the command that starts the kubelet.

use std::os::unix::fs::FileExt;

use super::{container, locate};
use crate::{
    model::{
        Gap,
        path::file_name,
        systemd::{Environment, MAX_VALUE, Variable, Word},
    },
    probe::systemd::StartContext,
    syntax::{
        Format, Origin,
        envfile::is_variable_name,
        script::{self, Part},
    },
};

const SHELLS: [&str; 4] = ["sh", "bash", "dash", "ash"];
/// After one of these, only running the script would tell.
const CONTROL: [&str; 12] =
    ["if", "for", "while", "until", "case", "source", ".", "eval", "shift", "unset", "read", "cd"];
/// What may stand before the program that a script runs.
const PREFIXES: [&str; 8] =
    ["exec", "env", "nice", "ionice", "taskset", "numactl", "nohup", "hyperkube"];

/// `None` unless the words run a shell or a script; no words if that cannot be followed.
pub fn follow(
    start: &StartContext,
    words: &[Word],
    environment: &mut Environment,
) -> Result<Option<Vec<Word>>, Gap> {
    let Some((program, mut arguments)) = words.split_first() else { return Ok(None) };
    let mut path = &program.value;
    if SHELLS.contains(&file_name(path)) {
        let (options, rest) =
            arguments.split_at(arguments.iter().take_while(|w| w.value.starts_with('-')).count());
        let Some((operand, rest)) = rest.split_first() else { return Ok(None) };
        if options
            .iter()
            .any(|option| !option.value.starts_with("--") && option.value.contains('c'))
        {
            let arguments = rest.get(1..).unwrap_or_default();
            let mut shell = Shell { environment, arguments, place: &|_| operand.origin.clone() };
            return shell.run(&operand.value).map(Some);
        }
        (path, arguments) = (&operand.value, rest);
    } else if !is_script(start, path) {
        return Ok(None);
    }
    let Some(file) = start.root.read_optional(path, Format::Opaque)? else { return Ok(None) };
    Shell { environment, arguments, place: &|line| file.origin(line) }.run(&file.text()).map(Some)
}

fn is_script(start: &StartContext, path: &str) -> bool {
    let mut head = [0; 2];
    start.root.with_file(path, |file, _| file.read_exact_at(&mut head, 0)).is_ok() && head == *b"#!"
}

struct Shell<'a> {
    environment: &'a mut Environment,
    arguments: &'a [Word],
    /// The origin of a line of the script.
    place: &'a dyn Fn(u32) -> Origin,
}

impl Shell<'_> {
    fn run(&mut self, text: &str) -> Result<Vec<Word>, Gap> {
        let commands = (text.len() <= MAX_VALUE).then(|| script::parse(text)).flatten();
        for command in commands.unwrap_or_default() {
            let mut words = Vec::new();
            let mut certain = true;
            for word in &command {
                let may_assign = words.iter().all(|w: &Word| w.value == "export");
                let assigned = if may_assign { assigned_name(word) } else { None };
                match (self.expand(word, assigned.is_some())?, assigned) {
                    (None, Some(_)) => return Ok(Vec::new()),
                    (None, None) => certain = false,
                    (Some(fields), None) => words.extend(fields),
                    (Some(fields), Some(name)) => {
                        for Word { value, origin } in fields {
                            let variable =
                                Variable::new(value[name.len() + 1..].to_owned(), origin);
                            self.environment.variables.insert(name.to_owned(), variable);
                        }
                    }
                }
            }
            let Some(first) = words.first().map(|word| file_name(&word.value)) else { continue };
            let starts_it = first == "exec" && words.len() > 1
                || container::is_run(&words)
                || (first.starts_with("kubelet") || PREFIXES.contains(&first))
                    && locate(&words).is_some();
            if CONTROL.contains(&first) || starts_it && !certain {
                break;
            } else if starts_it {
                return Ok(words.split_off(usize::from(first == "exec")));
            }
        }
        Ok(Vec::new())
    }

    /// The fields that a word becomes; `None` if only running it would tell.
    fn expand(&mut self, word: &script::Word, whole: bool) -> Result<Option<Vec<Word>>, Gap> {
        let (mut fields, mut open) = (Vec::new(), None::<Word>);
        let blank = |origin| Word { value: String::new(), origin };
        for part in &word.parts {
            match part {
                Part::Text(text) => {
                    open.get_or_insert_with(|| blank((self.place)(word.line))).value += text
                }
                Part::Variable { name, .. } if name == "@" && !whole => {
                    let alone = word
                        .parts
                        .iter()
                        .all(|p| std::ptr::eq(p, part) || *p == Part::Text(String::new()));
                    // Handed out once, so that a script cannot multiply them.
                    return Ok(alone.then(|| std::mem::take(&mut self.arguments).to_vec()));
                }
                Part::Variable { name, quoted } if name != "@" && name != "HOSTNAME" => {
                    let Some(variable) = self.environment.take(name)? else { continue };
                    let splits = |c| !whole && !quoted && matches!(c, ' ' | '\t' | '\n');
                    for (index, piece) in variable.value.split(splits).enumerate() {
                        fields.extend(open.take_if(|_| index > 0));
                        if !piece.is_empty() {
                            let field = open.get_or_insert_with(|| blank(variable.origin.clone()));
                            field.value += piece;
                            field.origin.clone_from(&variable.origin);
                        }
                    }
                }
                _ => return Ok(None),
            }
        }
        fields.extend(open);
        Ok(Some(fields))
    }
}

fn assigned_name(word: &script::Word) -> Option<&str> {
    let Part::Text(text) = word.parts.first()? else { return None };
    Some(text.split_once('=')?.0).filter(|name| is_variable_name(name))
}
