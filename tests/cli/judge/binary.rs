//! What the kubelet's own binary says of its version and its names.

use super::{CONFIG, EXTRA, only};
use crate::support::Node;

const KUBELET: &str = "/usr/bin/kubelet";
const NAMES: &str = "kubeconfig config node-ip hostname-override image-gc-high-threshold max-pods \
    authorization-webhook-cache-authorized-ttl container-runtime-endpoint feature-gates";
const TAGS: &str =
    r#"json:"kind,omitempty" json:"apiVersion" json:"staticPodPath" json:"novelPodLimit""#;

/// A 64-bit ELF file as Go's linker lays it out: literals by length, then what `-X` fills in.
fn binary(version: &str, more_names: &str) -> Vec<u8> {
    const ADDRESS: u64 = 0x40_0000;
    let (mut text, mut data) = (Vec::from(TAGS), Vec::new());
    let mut add = |text: &mut Vec<u8>, string: &str| {
        let header = [ADDRESS + text.len() as u64, string.trim_end_matches('\0').len() as u64];
        data.extend(header.map(u64::to_le_bytes).concat());
        text.extend(string.bytes());
    };
    for length in 2..60 {
        (0..32).for_each(|_| add(&mut text, &"~".repeat(length)));
        let names = NAMES.split(' ').chain(more_names.split(' '));
        text.extend(names.filter(|name| name.len() == length).flat_map(str::bytes));
    }
    [&format!("{version}\0"), "v3.11.0\0", "v1.20.0"].iter().for_each(|it| add(&mut text, it));
    let mut file = b"\x7fELF\x02\x01".to_vec();
    file.resize(64, 0);
    file[18] = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
    let mut table = Vec::new();
    let names = &b"\0.rodata\0.data\0.noptrdata\0"[..];
    for (name, address, bytes) in [(0, 0, names), (1, ADDRESS, &text), (9, 0, &data), (15, 0, &[])]
    {
        let entry = [name, 0, address, file.len() as u64, bytes.len() as u64, 0, 0, 0];
        table.extend(entry.map(u64::to_le_bytes).concat());
        file.extend(bytes);
    }
    let table_at = file.len() as u64;
    file[40..48].copy_from_slice(&table_at.to_le_bytes());
    file[60] = 4;
    [file, table].concat()
}

/// Each with the cause that nodevet gives.
fn unreadable() -> Vec<(Vec<u8>, &'static str)> {
    let whole = binary("v1.50.1", "");
    let with = |at: usize, byte| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    vec![
        (whole[..1000].to_vec(), "is cut off"),
        (with(60, 0), "is stripped"),
        (with(18, 243), "another architecture"),
        (with(60, 3), "is no Go program"),
        (b"<html>404</html>".to_vec(), "is no ELF program"),
    ]
}

#[test]
fn gives_the_version_where_it_can() {
    let node = Node::kubeadm("1.34.3");
    let version = |bytes: &[u8]| {
        let facts = node.put(KUBELET, bytes).run(&["facts"]).stdout;
        serde_json::from_str::<serde_json::Value>(&facts).unwrap()["kubelet"]["version"].clone()
    };
    let whole = binary("v1.29.4+k3s1", "");
    assert_eq!(version(&whole), "1.29.4");
    for damaged in [&whole[..100], &[&whole[..6], &[0xff; 300]].concat(), &[]] {
        assert_eq!(version(damaged), "1.34.3");
    }
}

#[test]
fn judges_a_release_that_no_table_has() {
    snapshot_findings!();
    let node = Node::kubeadm("1.50.1");
    node.put(KUBELET, binary("v1.50.1", "novel-flag novel_library_flag NovelGate"));
    let check = |flags| node.extra_args(flags).check();
    let novel = "--novel-flag=1 --novel-library-flag=1 --feature-gates=NovelGate=true";
    assert_eq!(
        check(novel).is("kubelet.args", "pass").get("kubelet.args")["findings"][0],
        serde_json::Value::Null
    );
    for (flags, says) in [
        ("--max-pod=5", "no --max-pod flag"),
        ("--maxPods=5", "no --maxPods flag"),
        ("--node-labels=a=b", "no --node-labels flag"),
        ("--feature-gates=NodeSwap=true", "NodeSwap has been removed"),
    ] {
        only(&check(flags), &format!("fail restart {EXTRA}:1"), says);
    }
    node.append(CONFIG, "novelPodLimit: 5\nmaxPods: 5\n");
    only(&check(""), &format!("warn restart {CONFIG}:4"), "ignores maxPods");
}

#[test]
fn a_vendors_build_of_a_known_release_may_have_a_flag_of_its_own() {
    let node = Node::kubeadm("1.34.3");
    node.put(KUBELET, binary("v1.34.3-acme.1", "acme-pod-limit")).extra_args("--acme-pod-limit=1");
    node.check().is("kubelet.args", "pass");
}

#[test]
fn one_that_cannot_be_read_gives_the_cause_and_no_failure() {
    for (bytes, cause) in unreadable() {
        let node = Node::kubeadm("1.50.1");
        let report = node.put(KUBELET, &bytes).check();
        report.is("kubelet.args", "pass").has("kubelet.args pass now", cause);
        let node = Node::kubeadm("1.34.3");
        let path = node.put("/opt/kubelet", bytes).path("/opt/kubelet");
        only(&node.check_with(&["--upgrade-to", path.to_str().unwrap()]), "unknown upgrade", cause);
    }
}

#[test]
fn judges_an_upgrade_by_a_downloaded_one() {
    snapshot_findings!();
    let node = Node::kubeadm("1.49.0");
    node.put("/opt/kubelet", binary("v1.50.1", "")).configure("upgrade_to = '/opt/kubelet'");
    assert_eq!(node.check().0["verdict"]["upgrade"], "pass");
    only(&node.extra_args("--node-labels=a=b").check(), "fail upgrade", "kubelet 1.50.1 has no");
}
