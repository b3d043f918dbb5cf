//! `--for`, `when`, `--image`, `--host` and `/verdict`.

use crate::{
    daemon::Daemon,
    support::{Node, nodevet},
};

const SWAP: &str = "/dev/sda2 none swap sw 0 0\n";

fn codes(node: &Node, more: &[&str]) -> [i32; 3] {
    ["now", "restart", "reboot"]
        .map(|it| node.run(&[&["--check", "--for", it], more].concat()).code)
}

#[test]
fn the_exit_code_follows_one_verdict() {
    let node = Node::kubeadm("1.34.3");
    assert_eq!(codes(&node, &[]), [0, 0, 0]);
    node.put("/etc/fstab", SWAP);
    assert_eq!(codes(&node, &[]), [0, 0, 1]);
    assert_eq!(codes(&node, &["--format", "nagios"]), [0, 0, 2]);
    node.configure("severity.kubelet = 'warn'");
    assert_eq!((codes(&node, &[]), codes(&node, &["--fail-on", "warn"])), ([0; 3], [0, 0, 1]));
    assert_eq!(codes(&node, &["--only", "azure"]), [3; 3], "nothing was judged");
    assert_eq!(node.run(&["--check", "--for", "upgrade"]).code, 2);
}

#[test]
fn a_rule_bites_when_it_says() {
    let node = Node::kubeadm("1.34.3");
    let rule = "[[expect]]\nname = 'a'\nfile = '/etc/a'\ncontains = 'b'\n";
    for (when, expected) in [("", [1, 1, 1]), ("restart", [0, 1, 1]), ("reboot", [0, 0, 1])] {
        let when = if when.is_empty() { String::new() } else { format!("when = '{when}'") };
        assert_eq!(codes(node.configure(&format!("{rule}{when}")), &[]), expected);
    }
    assert_eq!(codes(node.unreadable("/etc/a"), &[]), [0, 0, 3]);
    node.configure(&format!("{rule}when = 'upgrade'").replace("/etc/a", "/etc/b"));
    assert_eq!(node.run(&["--check"]).code, 0);
    assert_eq!(node.run(&["--check", "--upgrade-to", "1.35", "--for", "upgrade"]).code, 1);
}

fn image() -> Node {
    let node = Node::kubeadm("1.34.3");
    for directory in ["/etc/kubernetes", "/var/lib/kubelet"] {
        std::fs::remove_dir_all(node.path(directory)).unwrap();
    }
    node.put("/etc/hostname", "localhost\n");
    node
}

#[test]
fn an_image_need_not_have_what_a_join_writes() {
    assert_eq!(image().run(&["--check"]).code, 1);
    image().check_with(&["--image"]).is("kubelet.args", "pass").quiet_but(&[]);
}

#[test]
fn an_image_fails_for_its_own_faults() {
    image()
        .extra_args("--nonsense")
        .check_with(&["--image"])
        .has("kubelet.args fail restart", "--nonsense");
    image()
        .put("/etc/fstab", SWAP)
        .check_with(&["--image"])
        .has("kubelet.swap fail reboot", "sda2");
    let node = image();
    node.put("/etc/containerd/config.toml", "x = = [");
    node.check_with(&["--image"]).has("runtime.config fail restart", "does not parse");
    node.remove("/usr/lib/systemd/system/containerd.service");
    node.check_with(&["--image"]).is("node.runtime", "fail");
    let bare = Node::empty("1.34.3");
    bare.put("/etc/hostname", "a\n")
        .check_with(&["--image"])
        .has("kubelet.args fail now", "holds no kubelet");
}

#[test]
fn a_host_whose_namespaces_are_not_ours_is_unknown() {
    let node = Node::kubeadm("1.34.3");
    let run = nodevet(&["--check", "--format", "json", "--host", node.path("/").to_str().unwrap()]);
    assert_eq!(run.code, 3, "{}", run.stdout);
    for id in ["hostname.valid", "dns.nameservers"] {
        run.report().has(&format!("{id} unknown now"), "give it hostPID");
    }
}

#[test]
fn root_on_a_live_root_says_how_to_do_it_right() {
    let (node, args) = (Node::kubeadm("1.34.3"), ["--check", "--only", "hostname.valid"]);
    assert_eq!(node.run(&args).stderr, "");
    assert!(node.link("/proc", "/proc").run(&args).stderr.contains("use --host"));
}

#[test]
fn the_endpoint_gates_each_event() {
    let node = Node::kubeadm("1.34.3");
    let daemon = Daemon::start(node.put("/etc/fstab", SWAP), "");
    daemon.serves("nodevet_runs_total 1");
    for (event, code, body) in [
        ("restart", 200, "pass"),
        ("reboot", 503, "fail"),
        ("upgrade", 503, "unknown"),
        ("x", 404, "EVENT"),
    ] {
        let reply = daemon.get(&format!("/verdict/{event}"));
        assert!(reply.starts_with(&format!("HTTP/1.1 {code}")), "{reply}");
        assert!(reply.ends_with(&format!("{body}\n")), "{reply}");
    }
}

#[test]
fn a_termination_message_holds_the_verdicts_and_the_worst_findings() {
    let (node, flags) = (Node::kubeadm("1.34.3"), (0..60).map(|n| format!("--wrong-{n} ")));
    node.extra_args(&String::from_iter(flags)).put("/etc/fstab", SWAP).put("/message", "");
    let path = node.path("/message");
    node.run(&["--check", "--format", "json", "--termination-log", path.to_str().unwrap()]);
    assert!(node.text("/message").len() <= 4096);
    let answer = nodevet(&["fleet", path.to_str().unwrap()]).stdout;
    assert!(answer.contains("restart: 0 of 1") && answer.contains("--wrong-0"), "{answer}");
}
