//! What programs written against nodevet rely on. `tests/contract.txt` may only ever gain lines.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use serde_json::Value;

use crate::{
    control_plane,
    daemon::Daemon,
    support::{Node, Run, nodevet},
};

#[test]
fn the_public_contract_is_pinned() {
    let mut surface = BTreeSet::new();
    flags(env!("CARGO_BIN_EXE_nodevet").as_ref(), &[], &mut surface);
    let directory = tempfile::tempdir().unwrap();
    let plugin = directory.path().join("kubectl-nodevet");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_nodevet"), &plugin).unwrap();
    flags(&plugin, &[], &mut surface);
    config_keys("", &mut surface);
    let list = nodevet(&["explain"]).stdout;
    surface.extend(list.lines().map(|line| format!("check {}", line.split(' ').next().unwrap())));

    let (node, _) = control_plane::master();
    let daemon =
        Daemon::start(&node, "[[waive]]\ncheck = 'kubelet'\nreason = 'r'\nuntil = 9999-01-01");
    node.extra_args("--nonsense");
    daemon.logs("drift.files (warn");
    daemon.serves("nodevet_drifted_files 1");
    for sample in daemon.get("/metrics").lines().filter(|line| line.starts_with("nodevet_")) {
        let without_values = sample.rsplit_once(' ').unwrap().0.split('"').step_by(2);
        surface.insert(format!("metric {}", String::from_iter(without_values).replace('=', "")));
    }
    fields("json check ", &node.check_with(&["--upgrade-to", "1.35"]).0, &mut surface);
    for (name, file) in [("a", "/etc/a"), ("b", "/etc/b")] {
        let mut report = node.check_with(&["--skip", "azure"]).0;
        (report["node"], report["kernel"]) = (name.into(), name.into());
        node.put(file, report.to_string());
    }
    node.put("/etc/c", r#"{"schema": 1, "node": "c", "unanswered": "why"} cut"#);
    let reports = ["/etc/a", "/etc/b", "/etc/c"].map(|file| node.path(file).display().to_string());
    let answer = nodevet(&["fleet", "--format", "json", &reports[0], &reports[1], &reports[2]]);
    fields("json fleet ", &answer.report().0, &mut surface);
    for history in [&[][..], &["--history"]] {
        let shown = node.run(&[&["drift", "show", "--format", "json"], history].concat());
        fields("json drift ", &shown.report().0, &mut surface);
    }

    let pinned = BTreeSet::from_iter(include_str!("../contract.txt").lines().map(String::from));
    let lines = |a: &BTreeSet<String>, b| Vec::from_iter(a.difference(b).cloned()).join("\n");
    let (gone, new) = (lines(&pinned, &surface), lines(&surface, &pinned));
    assert!(gone.is_empty(), "a release has promised these:\n{gone}");
    assert!(new.is_empty(), "add these to tests/contract.txt, to keep forever:\n{new}");
}

fn flags(program: &Path, command: &[&str], surface: &mut BTreeSet<String>) {
    let help = Run::of(Command::new(program).args(command).arg("-h")).stdout;
    let name = [&[program.file_name().unwrap().to_str().unwrap()], command].concat().join(" ");
    for line in help.lines().map(str::trim).filter(|line| line.starts_with('-')) {
        let (flag, text) = line.split_once("  ").unwrap_or((line, ""));
        for spelling in flag.split(", ") {
            surface.insert(format!("flag {name} {}", spelling.split(' ').next().unwrap()));
        }
        let values = text.split("[possible values: ").skip(1).flat_map(|list| list.split(", "));
        let flag = flag.split(" <").next().unwrap();
        surface.extend(values.map(|v| format!("flag {name} {flag} {}", v.trim_end_matches(']'))));
    }
    let commands = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    for sub in commands.map_while(|line| line.split_whitespace().next()).filter(|s| *s != "help") {
        flags(program, &[command, &[sub]].concat(), surface);
    }
}

/// The error for an unknown key lists the known ones.
fn config_keys(table: &str, surface: &mut BTreeSet<String>) {
    let header = match table {
        "" => String::new(),
        "expect" | "waive" => format!("[[{table}]]"),
        _ => format!("[{table}]"),
    };
    let node = Node::empty("1.34.3");
    let error = node.configure(&format!("{header}\nunheard_of = 1")).run(&["--check"]).stderr;
    let known = error.split("unknown field `unheard_of`").nth(1).unwrap_or_default();
    for key in known.split('`').skip(1).step_by(2) {
        surface.insert(format!("config {}", format!("{table}.{key}").trim_start_matches('.')));
        if table.is_empty() {
            config_keys(key, surface);
        }
    }
}

fn fields(prefix: &str, value: &Value, surface: &mut BTreeSet<String>) {
    match value {
        Value::Object(map) if !prefix.ends_with(".settings") => {
            map.iter().for_each(|(key, value)| fields(&format!("{prefix}.{key}"), value, surface));
        }
        Value::Array(list) => list.iter().for_each(|v| fields(&format!("{prefix}[]"), v, surface)),
        _ => drop(surface.insert(prefix.into())),
    }
}

#[test]
fn the_reference_pages_are_those_that_the_code_gives() {
    let out = tempfile::tempdir().unwrap();
    assert_eq!(nodevet(&["generate", out.path().to_str().unwrap()]).code, 0);
    for page in ["docs/checks.md", "docs/reference.md"] {
        let read = |base: &Path| fs::read_to_string(base.join(page)).unwrap();
        let current = read(out.path()) == read(env!("CARGO_MANIFEST_DIR").as_ref());
        assert!(current, "{page} is out of date; its first line says what to do");
    }
}
