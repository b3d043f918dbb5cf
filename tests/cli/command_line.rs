//! Flags, exit codes, formats and the config file.

use crate::support::{Node, Run, nodevet};

fn healthy() -> Node {
    Node::kubeadm("1.34.3")
}

/// Its kubelet will not start.
fn broken() -> Node {
    let node = healthy();
    node.extra_args("--cloud-config=/etc/kubernetes/azure.json");
    node
}

#[track_caller]
fn refused(run: &Run, says: &str) {
    assert!(run.code == 2 && run.stdout.is_empty() && run.stderr.contains(says), "{run:#?}");
}

#[test]
fn text_has_problems_first_and_verdicts_last() {
    let run = broken().run(&["--check"]);
    let lines = Vec::from_iter(run.stdout.lines());
    assert_eq!(run.code, 1);
    assert_eq!(lines[0], "node1.example.test (kubeadm)");
    assert_eq!(lines[2], "FAIL kubelet.args, at the next restart");
    assert_eq!(lines[4], "  in:  /etc/default/kubelet:1");
    assert_eq!(lines.last(), Some(&"now: pass   restart: fail   reboot: fail"));
    assert!(!run.stdout.contains('\x1b'));
}

#[test]
fn exit_codes_of_each_format() {
    let (healthy, warned, failed, unseen) = (healthy(), broken(), broken(), healthy());
    warned.configure("[severity]\nkubelet = 'warn'");
    unseen.put("/etc/default/kubelet", vec![b'#'; 5 << 20]);
    for (format, codes) in [
        ("text", [0, 0, 1, 3]),
        ("json", [0, 0, 1, 3]),
        ("nagios", [0, 1, 2, 3]),
        ("npd", [0, 0, 1, 2]),
    ] {
        let code = |node: &Node| node.run(&["--check", "--format", format]).code;
        assert_eq!([&healthy, &warned, &failed, &unseen].map(code), codes, "{format}");
        let strict = warned.run(&["--check", "--format", format, "--fail-on", "warn"]);
        assert_eq!(strict.code, codes[2], "{format}");
    }
}

#[test]
fn plugins_print_one_line() {
    let node = broken();
    let npd = node.run(&["--check", "--format", "npd"]).stdout;
    assert!(npd.starts_with("kubelet.args (restart): ") && npd.len() <= 80, "{npd}");
    let nagios = node.run(&["--check", "--format", "nagios"]).stdout;
    assert!(nagios.starts_with("NODEVET CRITICAL - kubelet.args"), "{nagios}");
    assert!(nagios.split_once(" | ").unwrap().1.contains(" fail=1;;;0;"), "{nagios}");
    assert_eq!([npd, nagios].map(|text| text.lines().count()), [1, 1]);
}

#[test]
fn to_a_plugins_caller_an_error_is_unknown() {
    let node = healthy();
    let run = node.run(&["--check", "--format=nagios", "--wrong"]);
    assert!(run.code == 3 && run.stdout.starts_with("NODEVET UNKNOWN - "), "{run:?}");
    node.configure("intervall = '1s'");
    assert_eq!(node.run(&["--check", "--format", "nagios"]).code, 3);
    assert_eq!(node.run(&["--check", "--format", "npd"]).code, 2);
}

#[test]
fn checks_that_are_left_out_stay_listed() {
    let node = broken();
    let all = node.check().checks().len();
    let only = node.check_with(&["--only", "hostname"]);
    only.is("kubelet.args", "skip").is("hostname.valid", "pass");
    assert_eq!(only.checks().len(), all);
    node.check_with(&["--skip", "kubelet.args,dns"]).is("kubelet.args", "skip").quiet_but(&[]);
    node.configure("skip = ['kubelet']").check().is("kubelet.args", "skip");
    refused(&node.run(&["--check", "--only", "kube"]), "no check is named `kube`");
}

#[test]
fn a_config_error_names_its_place_and_no_value() {
    let node = healthy();
    for (text, says) in [
        ("\nintervall = '1s'", "config.toml:2: unknown field `intervall`"),
        ("interval = 'canary'", "config.toml:1: expected a duration"),
        ("[cluster]\nenabled = 'canary'", "config.toml:2: wrong value, expected a boolean"),
        ("state_dir = canary", "config.toml:1: "),
        ("metrics.tls_key = '/k'", "go together"),
        ("metrics.textfile = '/m.txt'", "ends in .prom"),
    ] {
        refused(&node.configure(text).run(&["--check"]), says);
    }
}

#[test]
fn config_files_add_up_however_they_were_saved() {
    let node = broken();
    node.configure("\u{feff}# ours\r\n\r\nskip = ['dns']\r\n");
    node.check().is("dns.search", "skip").is("kubelet.args", "fail");
    node.put("/etc/nodevet/config.d/10.toml", "skip = ['kubelet']");
    node.put("/etc/nodevet/config.d/20.toml.bak", "no toml");
    node.check().is("kubelet.args", "skip").is("dns.resolv-conf", "pass");
    refused(&node.run(&["--check", "--config", "/no/such.toml"]), "/no/such.toml does not exist");
}

#[test]
fn a_root_that_is_no_node_is_refused() {
    let node = Node::empty("1.34.3");
    refused(&node.run(&["--check"]), "not the root of a node");
    node.put("/report.tar.xz", "");
    for (path, says) in [("/report.tar.xz", "unpack"), ("/gone", "No such file")] {
        refused(&nodevet(&["--check", "--root", node.path(path).to_str().unwrap()]), says);
    }
}

#[test]
fn options_that_would_be_ignored_are_refused() {
    refused(&healthy().run(&["--format", "json"]), "go with --check");
    refused(&healthy().run(&["--check", "facts"]), "its own options");
}

#[test]
fn text_from_the_node_stays_text() {
    let node = healthy();
    node.put(
        "/etc/systemd/system/kubelet.service.d/z\x1b[2J\n\u{202e}.conf",
        "[Service]\nExecStart=/a\n",
    );
    for format in ["text", "json", "nagios"] {
        let run = node.run(&["--check", "--format", format]);
        assert!(run.code != 0 && !run.stdout.contains(['\x1b', '\u{202e}']), "{run:?}");
    }
    assert!(node.run(&["--check"]).stdout.contains(r"\u{1b}[2J\n\u{202e}.conf"));
}

#[test]
fn explain_covers_every_check() {
    let list = nodevet(&["explain"]).stdout;
    for check in healthy().check().checks() {
        assert!(list.contains(check["id"].as_str().unwrap()));
    }
    for id in ["dns", "kubelet.swap", "expect.mine", "inventory.hostname"] {
        assert!(nodevet(&["explain", id]).stdout.contains("\nHow to fix it\n"), "{id}");
    }
    refused(&nodevet(&["explain", "dns.nope"]), "no check is named");
}

#[test]
fn the_readme_shows_what_its_first_command_prints() {
    let readme = include_str!("../../README.md");
    let command = readme.lines().find_map(|line| line.strip_prefix("cargo run -q -- ")).unwrap();
    let run = nodevet(&Vec::from_iter(command.split(' ')));
    assert!(run.code == 1 && readme.contains(&run.stdout), "{}", run.stdout);
}

#[test]
fn verbose_says_what_each_probe_read_and_how_long_it_took() {
    let node = healthy();
    let (quiet, verbose) = (node.run(&["--check"]), node.run(&["--check", "-v"]));
    assert_eq!((&*quiet.stderr, &quiet.stdout), ("", &verbose.stdout));
    let kubelet =
        Vec::from_iter(verbose.stderr.lines().filter(|line| line.contains("\"kubelet\"")));
    let logs = |text| kubelet.iter().any(|line| line.contains(text));
    assert!(logs("/var/lib/kubelet/config.yaml") && logs("success=true took="), "{verbose:#?}");
}

#[test]
fn a_config_that_cannot_be_read_names_the_cause() {
    let utf16 = "\u{feff}interval = '1m'\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, cause) in [
        (utf16, "saved as UTF-16"),
        (Vec::from("interval\u{a0}= '1m'"), "no-break space"),
        (Vec::from("interval = \u{201c}1m\u{201d}"), "typographic quote"),
        (Vec::from(format!("skip = [{}]", "1,".repeat(1 << 20))), "larger than 1 MiB"),
    ] {
        let node = Node::kubeadm("1.34.3");
        refused(&node.put("/etc/nodevet/config.toml", bytes).run(&["--check"]), cause);
    }
}
