//! The words of the command line: flags that exist, values that parse, and nothing else.
//! Follows pflag's `FlagSet.Parse`, and what `NewKubeletCommand` does with its result.

use super::{Effect, validator::Validator};
use crate::{
    model::kubelet::{
        Flag, Form, Stray,
        build::Kind,
        catalog::{self, FLAGS, Presence},
        go,
    },
    syntax::secret::HIDDEN,
};

/// Switches that the kubelet borrows from its libraries. With a config file it parses its words
/// a second time, and then takes each of these for a flag that needs a value: see
/// `newFakeFlagSet` in `cmd/kubelet/app/server.go`.
const BORROWED_SWITCHES: [&str; 11] = [
    "add-dir-header",
    "alsologtostderr",
    "docker-only",
    "docker-tls",
    "enable-load-reader",
    "log-cadvisor-usage",
    "logtostderr",
    "one-output",
    "skip-headers",
    "skip-log-headers",
    "storage-driver-secure",
];

/// Returns whether every word ended up where it was meant to.
pub fn validate(validator: &mut Validator) -> bool {
    let command = &validator.settings.command;
    let mut whole = command.strays.is_empty();
    for flag in &command.flags {
        if exists(validator, flag) {
            value(validator, flag);
            whole &= flag.form != Form::Swallowed;
        } else {
            // A flag that no version has is a slip for one that is now missing.
            whole &= !flag.kind.is_empty() || catalog::removal(&flag.name).is_some();
        }
    }
    command.strays.iter().for_each(|it| stray(validator, it));
    last_switch(validator);
    whole
}

fn exists(validator: &mut Validator, flag: &Flag) -> bool {
    let (name, at) = (format!("--{}", flag.name), &flag.origin);
    let entry = validator.build.look_up(Kind::Flag, &flag.name);
    match entry.presence {
        Presence::Present => {}
        // Every release has most flags, so only one of unknown type is worth a remark.
        Presence::Unsure if entry.kind().is_some() && !validator.since(17) => {}
        Presence::Unsure => validator.result.unjudged.push(name),
        Presence::Unheard => {
            let fix = fix_for_absent(validator, flag, entry.presence);
            validator.unheard(&name, at, &format!("a {name} flag"), fix);
        }
        Presence::Removed | Presence::NotYet | Presence::Never => {
            let message = format!("{validator} has no {name} flag and will not start");
            let fix = fix_for_absent(validator, flag, entry.presence);
            validator.report(Effect::Fatal, &name, at, message, fix);
        }
    }
    !entry.presence.is_absent()
}

fn fix_for_absent(validator: &Validator, flag: &Flag, presence: Presence) -> String {
    let name = &flag.name;
    let has = |name: &&str| !catalog::flag(name, validator.minor()).presence.is_absent();
    match presence {
        Presence::Removed => {
            let advice = catalog::removal(name).map_or("", |removal| removal.advice);
            let mut advised = advice.split([' ', '.']).filter_map(|word| word.strip_prefix("--"));
            let usable =
                advised.all(|it| !catalog::flag(it, validator.minor()).presence.is_absent());
            format!("Remove --{name}. {}", if usable { advice } else { "" }).trim_end().into()
        }
        Presence::NotYet => format!("Remove --{name} until the kubelet is upgraded."),
        _ => match validator.suggest(name, FLAGS.names().filter(has)) {
            Some(meant) => format!("Write --{meant}, if that was meant; or else remove --{name}."),
            None => format!("Remove --{name}."),
        },
    }
}

fn value(validator: &mut Validator, flag: &Flag) {
    let (name, at, text) = (format!("--{}", flag.name), &flag.origin, flag.value.as_str());
    let give = format!("Write {name}=VALUE, or remove {name}.");
    if flag.form == Form::Starved {
        validator.fail(&name, at, &format!("{name} has no value"), give);
    } else if matches!((flag.name.as_str(), text), ("help", "true") | ("version", "true" | "raw")) {
        let message = format!("with {name}, {validator} only prints and exits");
        validator.report(Effect::Fatal, &name, at, message, format!("Remove {name}."));
    } else if let Some(wanted) = misfit(validator, flag) {
        let (cause, fix) = match flag.form {
            Form::Swallowed => (format!("{name} has no value, and takes {text} for one"), give),
            _ => (format!("{name} is {text:?}, and must be {wanted}"), fix_for_value(flag, wanted)),
        };
        validator.fail(&name, at, &cause, fix);
    } else if flag.form == Form::Swallowed {
        validator.warn(&name, at, format!("{name} has no value, and takes {text} for one"), give);
    }
}

fn fix_for_value(flag: &Flag, wanted: &str) -> String {
    let hint = if flag.value.contains('$') {
        " Inside a word, systemd expands only ${NAME}, and only in the unit itself."
    } else if flag.value.contains(" --") {
        " Quotes or ${NAME} have made one word of several flags."
    } else {
        ""
    };
    format!("Set --{} to {wanted}, or remove it.{hint}", flag.name)
}

/// What the value should have been, where pflag refuses it. Taints are `kubelet.labels`'s.
fn misfit(validator: &Validator, flag: &Flag) -> Option<&'static str> {
    let text = flag.value.as_str();
    let kind = catalog::FLAGS.look_up(&flag.name, validator.minor()).kind()?;
    let is_level = |text: &str| text.parse::<i32>().is_ok_and(|it| it >= 0 || validator.before(23));
    let (fits, wanted) = match kind {
        "bool" => (go::boolean(text).is_some(), "true or false"),
        "int32" | "int64" | "uint64" => {
            (go::integer(text).is_some_and(|it| go::fits(kind, it)), "a whole number in range")
        }
        "level" => (is_level(text), "a log level such as 2"),
        "float" => (text.parse::<f64>().is_ok(), "a number"),
        "duration" => (go::duration(text).is_some(), "a duration such as 90s or 1h30m"),
        "quantity" => (go::quantity(text).is_some(), "a quantity such as 512Mi"),
        "ip" => (text.is_empty() || go::ip(text).is_some(), "an IP address"),
        "strings" => (go::csv(text).is_some(), "a list with commas and no stray quotes"),
        "pairs" | "pair" => (flag.pairs().is_some(), "a list of NAME=VALUE"),
        "thresholds" => (flag.pairs().is_some(), "a list such as memory.available<100Mi"),
        "headers" => (go::pairs(kind, text).is_some(), "a list of NAME:VALUE"),
        "gates" => {
            let is_switch = |(_, value): (_, &str)| go::boolean(value).is_some();
            (flag.pairs().is_some_and(|mut all| all.all(is_switch)), "a list of NAME=true|false")
        }
        "vmodule" => {
            let is_filter =
                |(pattern, level): &(&str, &str)| !pattern.is_empty() && is_level(level);
            let fits = go::pairs(kind, text).is_some_and(|all| all.iter().all(is_filter));
            (fits, "a list of PATTERN=LEVEL")
        }
        "numa" => (text.is_empty() || text.split(';').all(is_numa), "such as 0:memory=1Gi"),
        "severity" => {
            let named = ["INFO", "WARNING", "ERROR", "FATAL"].contains(&&*text.to_uppercase());
            (named || text.parse::<i32>().is_ok(), "INFO, WARNING, ERROR or FATAL")
        }
        _ => return None,
    };
    (!fits).then_some(wanted)
}

fn is_numa(text: &str) -> bool {
    let is_limit = |(name, size): &(&str, &str)| {
        (*name == "memory" || name.starts_with("hugepages-")) && go::quantity(size).is_some()
    };
    text.split_once(':').is_some_and(|(node, limits)| {
        node.parse::<i32>().is_ok()
            && go::pairs("", limits).is_some_and(|it| it.iter().all(is_limit))
    })
}

fn stray(validator: &mut Validator, stray: &Stray) {
    let word = stray.word.as_str();
    let after = stray.after.as_ref().map(|flag| format!(" after --{flag}")).unwrap_or_default();
    let kind = stray.after.as_ref().and_then(|flag| FLAGS.look_up(flag, None).kind());
    let flag = word.trim_start_matches(|c: char| !c.is_alphanumeric()).split('=').next();
    let fix = if word.is_empty() {
        "Write $NAME in place of ${NAME}, which is one word even when it is empty.".into()
    } else if word.starts_with('#') {
        "Move the comment to a line of its own.".into()
    } else if word.starts_with('$') {
        "Write the value out: a variable is not expanded here.".into()
    } else if let Some(flag) = &stray.after
        && kind == Some("bool")
        && go::boolean(word).is_some()
    {
        format!("Write --{flag}={word}.")
    } else if flag.is_some_and(|flag| FLAGS.knows(flag)) {
        "Start the flag with two plain hyphens, or remove it.".into()
    } else {
        "Remove the word, or the space that cut it off from its flag.".to_owned()
    };
    let what = match word {
        "" => "an empty word".into(),
        HIDDEN => "a stray word (not shown, as it may be a secret)".into(),
        _ => format!("the stray word `{word}`"),
    };
    let cause = format!("{what}{after} is neither a flag nor a value");
    validator.fail(&cause, &stray.origin, &cause, fix);
}

fn last_switch(validator: &mut Validator) {
    let flags = &validator.settings.command.flags;
    let is_bare =
        |flag: &&Flag| flag.form == Form::Bare && BORROWED_SWITCHES.contains(&&*flag.name);
    // Of two in a row, the first takes the second for its value.
    let starves = flags.iter().rev().take_while(is_bare).count() % 2 == 1;
    if let Some(last) = flags.last()
        && starves
        && !validator.settings.configs.is_empty()
    {
        let name = format!("--{}", last.name);
        let cause = format!("beside a config file, {name} needs a value when it is the last word");
        validator.fail(&name, &last.origin, &cause, format!("Write {name}=true, or remove it."));
    }
}
