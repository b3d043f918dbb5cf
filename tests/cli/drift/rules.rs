//! `[[expect]]`, `[[waive]]` and `[severity]`.

use super::*;

fn rule(name: &str, keys: &str) -> String {
    format!("[[expect]]\nname = '{name}'\n{}\n", keys.replace("; ", "\n"))
}

#[test]
fn each_test_holds_and_fails() {
    snapshot_findings!();
    let node = Node::kubeadm("1.34.3");
    node.extra_args("--max-pods=50 --node-labels=tier=edge,a=b --feature-gates=NodeSwap=true")
        .append(CONFIG, "maxPods: 10\nclusterDNS: [10.96.0.10, 10.96.0.11]\nevictionHard: {memory.available: 5%}\n")
        .put("/opt/cloud.conf", "[Global]\npassword = canary\n")
        .put("/opt/app.toml", "[runtime]\nmanager = \"systemd\"\n")
        .put("/proc/sys/net/ipv4/ip_forward", "1\n");
    let config = format!("file = '{CONFIG}'");
    let cases = [
        ("fact = 'platform'", "equals = 'kubeadm'", "equals = 'eks'"),
        ("fact = 'node.name'", "matches = '^node[0-9]'", "matches = '^[0-9]'"),
        ("fact = 'host.name'", "contains = 'example'", "contains = 'corp'"),
        ("fact = 'host.static_name'", "present = true", "absent = true"),
        ("fact = 'dns.search'", "contains = 'example.test'", "contains = 'example'"),
        ("fact = 'dns.nameservers'", "equals = ['192.0.2.1']", "equals = ['192.0.2.1', '::1']"),
        ("fact = 'kubelet.version'", "matches = '^1.34.'", "equals = '1.34'"),
        ("fact = 'kubelet.flag.max-pods'", "equals = 50", "equals = 5"),
        ("fact = 'kubelet.flag.node-labels'", "contains = 'a=b'", "contains = 'tier'"),
        ("fact = 'kubelet.flag.node-ip'", "absent = true", "equals = ''"),
        ("fact = 'kubelet.config.maxPods'", "equals = 50", "equals = 10"),
        ("fact = 'kubelet.config.clusterDNS'", "contains = '10.96.0.11'", "equals = '10.96.0.11'"),
        ("fact = 'kubelet.label.tier'", "equals = 'edge'", "present = false"),
        ("fact = 'kubelet.gate.NodeSwap'", "equals = true", "equals = false"),
        (&format!("{config}; key = 'maxPods'"), "equals = 10", "equals = 50"),
        (&format!("{config}; key = 'evictionHard'"), "present = true", "equals = ''"),
        (
            &format!("{config}; key = 'evictionHard.memory.available'"),
            "equals = '5%'",
            "absent = true",
        ),
        (
            "file = '/etc/default/kubelet'; key = 'KUBELET_EXTRA_ARGS'",
            "contains = '--max-pods'",
            "contains = '--v'",
        ),
        (
            "file = '/etc/default/kubelet'; key = 'KUBELET_EXTRA_ARGS --max-pods'",
            "equals = 50",
            "equals = 5",
        ),
        (
            "file = '/opt/cloud.conf'; key = 'Global.password'",
            "equals = 'canary'",
            "equals = 'canary2'",
        ),
        ("file = '/opt/cloud.conf'", "matches = '^password'", "contains = 'canary2'"),
        (
            "file = '/opt/app.toml'; key = 'runtime.manager'",
            "equals = 'systemd'",
            "equals = 'other'",
        ),
        ("file = '/opt/none'", "absent = true", "present = true"),
        ("file = '/proc/sys/net/ipv4/ip_forward'", "equals = 1", "equals = 0"),
    ];
    let rules = cases.iter().enumerate().map(|(n, (subject, good, bad))| {
        rule(&format!("good{n}"), &format!("{subject}; {good}"))
            + &rule(&format!("bad{n}"), &format!("{subject}; {bad}"))
    });
    let report = node.configure(&String::from_iter(rules)).check_with(&["--only", "expect"]);
    for n in 0..cases.len() {
        report
            .is(&format!("expect.good{n}"), "pass")
            .has(&format!("expect.bad{n} fail now"), "should");
    }
    report.has(
        "expect.bad7 fail now /etc/default/kubelet:1",
        "kubelet.flag.max-pods should equal 5, but it is 50",
    );
    for format in ["text", "nagios"] {
        assert!(
            node.run(&["--check", "--only", "expect.bad0", "--format", format])
                .stdout
                .contains("expect.bad0")
        );
    }
}

#[test]
fn what_a_rule_cannot_see_is_no_pass() {
    snapshot_findings!();
    let node = Node::kubeadm("1.34.3");
    node.put("/opt/a.yaml", "a: [canary")
        .put("/opt/script", "echo hello\n")
        .put("/opt/dir/file", "");
    node.extra_args("--manifest-url=https://u:canary@h");
    let rules = [
        ("broken", "file = '/opt/a.yaml'; key = 'a'; absent = true"),
        ("keyless", "file = '/opt/script'; key = 'a'; absent = true"),
        ("directory", "file = '/opt/dir'; key = 'a'; absent = true"),
        ("secret", "fact = 'kubelet.flag.manifest-url'; contains = 'hidden'"),
    ];
    let fleeting = rule("fleeting", "file = '/run/a'; absent = true");
    let report = node
        .configure(&(String::from_iter(rules.map(|(n, keys)| rule(n, keys))) + &fleeting))
        .check();
    rules.iter().for_each(|(name, _)| _ = report.is(&format!("expect.{name}"), "unknown"));
    report.is("expect.fleeting", "skip");
}

#[test]
fn a_bad_rule_is_refused_with_its_cause() {
    let node = Node::kubeadm("1.34.3");
    let good = "fact = 'platform'; present = true";
    for (config, says) in [
        (rule("a\"b", good), "letters, digits"),
        (rule("a", good) + &rule("a", good), "two [[expect]] rules"),
        (rule("a", "fact = 'platform'"), "config.toml:1: expect.a: give one of"),
        (rule("a", &format!("{good}; equals = 'canary'")), "give one of"),
        (rule("a", &format!("{good}; file = '/a'")), "either `fact`"),
        (rule("a", "fact = 'kubelet.flag.'; present = true"), "kubelet.flag.NAME"),
        (rule("a", "file = 'a'; present = true"), "must start with /"),
        (rule("a", "file = '/a'; matches = '(canary'"), "no regular expression"),
        (rule("a", "file = '/a'; equals = {a = 'canary'}"), "a string, a number"),
        ("[[waive]]\ncheck = 'drift.file'\nreason = 'a'".into(), "no check is named"),
        ("[[waive]]\ncheck = 'drift'\nreason = ' '".into(), "needs a reason"),
        ("[[waive]]\ncheck = 'drift'\nreason = 'a'\nuntil = 'soon'".into(), "a date such as"),
        ("[severity]\ndrift = 'fatal'".into(), "config.toml:2"),
    ] {
        let run = node.configure(&config).run(&["--check"]);
        assert!(run.code == 2 && run.stderr.contains(says), "{says}: {run:?}");
    }
}

#[test]
fn a_waived_finding_stays_visible_and_comes_back() {
    snapshot_findings!();
    let node = accepted(|node| node);
    node.append("/etc/hosts", "::1 a\n");
    let args = ["--check", "--only", "drift"];
    assert_eq!(node.run(&args).code, 0);
    let severe = "[severity]\ndrift.files = 'fail'\n";
    assert_eq!(node.configure(severe).run(&args).code, 1);

    let waiver = |until| {
        format!(
            "{severe}[[waive]]\ncheck = 'drift.files'\npath = '/etc/hosts'\nreason = 'new registry'\nuntil = {until}"
        )
    };
    let run = node.configure(&waiver("2999-01-01")).run(&args);
    assert!(
        run.code == 0 && run.stdout.contains("new registry") && run.stdout.contains("/etc/hosts"),
        "{run:?}"
    );
    assert_eq!(
        node.check().is(CHECK, "skip").get(CHECK)["findings"][0]["waived"]["until"],
        "2999-01-01"
    );
    assert_eq!(node.configure(&waiver("2001-01-01")).run(&args).code, 1);
    assert_eq!(node.configure(&waiver("2999-01-01")).extra_args("--v=2").run(&args).code, 1);
}

#[test]
fn a_rule_is_quoted_only_under_a_harmless_key() {
    snapshot_findings!();
    let rules = [
        rule("empty", "file = '/opt/a.env'; key = 'TOKEN'; equals = 'canary'"),
        rule("unset", "fact = 'kubelet.flag.pods-per-core'; equals = 7"),
    ];
    let node = Node::kubeadm("1.34.3");
    node.put("/opt/a.env", "TOKEN=\n")
        .configure(&rules.concat())
        .check()
        .has("expect.empty fail now", "should equal what the rule gives, but it is empty")
        .has("expect.unset fail now", "should equal 7, but it is not set");
}
