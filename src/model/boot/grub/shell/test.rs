//! `[ … ]`, as in `grub-core/commands/test.c`.

use super::Shell;
use crate::model::Gap;

/// One level of parentheses.
struct Group {
    /// An alternative before the last `-o` holds.
    any: bool,
    /// Every test since then does.
    all: bool,
    negates: bool,
}

impl Group {
    const NEW: Self = Self { any: false, all: true, negates: false };

    fn add(&mut self, holds: bool) {
        self.all &= holds != std::mem::take(&mut self.negates);
    }
}

pub fn holds(shell: &Shell, mut words: &[&str]) -> Result<bool, Gap> {
    let (mut group, mut outer) = (Group::NEW, Vec::new());
    while let [first, rest @ ..] = words {
        if let [operator, second, after @ ..] = rest
            && let Some(holds) = compare(first, operator, second)
        {
            group.add(holds);
            words = after;
            continue;
        }
        if let [operand, after @ ..] = rest
            && let Some(holds) = examine(shell, first, operand)?
        {
            group.add(holds);
            words = after;
            continue;
        }
        match *first {
            "(" => outer.push(std::mem::replace(&mut group, Group::NEW)),
            ")" => {
                let Some(around) = outer.pop() else { break };
                let inner = std::mem::replace(&mut group, around);
                group.add(inner.any || inner.all);
            }
            "!" => group.negates ^= true,
            "-a" => {}
            "-o" => group = Group { any: group.any || group.all, ..Group::NEW },
            text => group.add(!text.is_empty()),
        }
        words = rest;
    }
    Ok(group.any || group.all)
}

fn compare(left: &str, operator: &str, right: &str) -> Option<bool> {
    let [a, b] = [left, right].map(|text| text.parse::<i64>().unwrap_or(0));
    Some(match operator {
        "=" | "==" => left == right,
        "!=" => left != right,
        "<" => left < right,
        "<=" => left <= right,
        ">" => left > right,
        ">=" => left >= right,
        "-eq" => a == b,
        "-ne" => a != b,
        "-lt" => a < b,
        "-le" => a <= b,
        "-gt" => a > b,
        "-ge" => a >= b,
        _ => return None,
    })
}

fn examine(shell: &Shell, operator: &str, operand: &str) -> Result<Option<bool>, Gap> {
    // A bare device, such as `(md/boot)`, is taken not to be there.
    let stat = || match operand.contains(")/") || operand.starts_with('/') {
        true => shell.disk.stat(&shell.locate(operand)?),
        false => Ok(None),
    };
    Ok(Some(match operator {
        "-n" => !operand.is_empty(),
        "-z" => operand.is_empty(),
        "-e" => stat()?.is_some(),
        "-d" => stat()?.is_some_and(|it| it.is_directory),
        "-f" => stat()?.is_some_and(|it| !it.is_directory),
        "-s" => stat()?.is_some_and(|it| it.size > 0),
        _ => return Ok(None),
    }))
}
