//! What a verdict promises, and what the report says of the rest.

use crate::support::Node;

fn host() -> Node {
    let host = Node::empty("1.34.3");
    host.put("/etc/hostname", "node1\n").put("/etc/resolv.conf", "nameserver 192.0.2.1\n");
    host
}

#[test]
fn a_healthy_nodes_report_is_a_few_lines_and_names_no_cloud() {
    let text = Node::kubeadm("1.34.3").run(&["--check"]).stdout;
    assert!(text.lines().count() <= 10 && text.ends_with("reboot: pass\n"), "{text}");
    for stranger in ["azure", "openstack", "openshift", "only the"] {
        assert!(!text.to_lowercase().contains(stranger), "{text}");
    }
}

#[test]
fn a_host_with_no_sign_of_a_kubelet_passes_as_a_host() {
    let host = host();
    assert_eq!(host.check().0["coverage"], "host");
    for format in ["text", "nagios"] {
        let run = host.run(&["--check", "--format", format]);
        assert!(run.code == 0 && run.stdout.contains("only the host was judged"), "{run:#?}");
    }
}

#[test]
fn a_narrowed_run_says_so_and_lists_only_what_was_asked_for() {
    let node = Node::kubeadm("1.34.3");
    let text = node.run(&["--check", "--only", "hostname.valid,azure.config"]).stdout;
    for line in ["1 passed: hostname.valid", "skipped azure.config: ", "only the selected checks"] {
        assert!(text.contains(line), "{text}");
    }
    assert!(!text.contains("openstack"), "{text}");
}

#[test]
fn a_kubelet_that_was_not_read_is_no_pass() {
    snapshot_findings!();
    for sign in ["/var/lib/kubelet/kubeconfig", "/var/snap/microk8s/current/args/kubelet"] {
        let host = host();
        let report = host.put(sign, "").check();
        report.has(&format!("kubelet.args unknown now {sign}"), "not judged");
        assert_eq!(report.0["verdict"]["now"], "unknown");
    }
}

#[test]
fn a_copy_with_nothing_to_judge_is_no_pass() {
    let copy = Node::empty("1.34.3");
    let run = copy.put("/etc/issue", "").put("/sos_commands/date", "").run(&["--check"]);
    assert!(run.code == 3 && run.stdout.contains("nothing that nodevet can judge"), "{run:#?}");
}

#[test]
fn a_check_that_a_fault_blocks_is_said_to_be_held_up() {
    let node = Node::kubeadm("1.34.3");
    let text = node.remove("/var/lib/kubelet/config.yaml").run(&["--check"]).stdout;
    assert!(text.contains("held up by kubelet.args: "), "{text}");
}
