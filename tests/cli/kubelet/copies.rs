//! What a copy can and cannot show: sosreports, and the version.

use super::{CONFIG, DEFAULTS, kubeadm, kubelet_facts};
use crate::support::{Node, nodevet};

/// What Debian's sosreport keeps of a kubeadm node.
fn sosreport() -> Node {
    let node = kubeadm();
    node.put("/sos_commands/dpkg/dpkg_-l", "ii  kubelet   1.31.4-1.1   amd64   Node agent\n")
        .link("/installed-debs", "sos_commands/dpkg/dpkg_-l")
        .put("/etc/fstab", "/swap none swap sw\n")
        .put("/etc/resolv.conf", "nameserver 127.0.0.53\n");
    for directory in ["/var/lib/kubelet", "/etc/kubernetes"] {
        std::fs::remove_dir_all(node.path(directory)).unwrap();
    }
    node
}

#[test]
fn what_a_sosreport_leaves_out_is_not_missing_and_not_a_pass() {
    snapshot_findings!();
    let node = sosreport();
    let report = node.check();
    for id in ["kubelet.swap", "kubelet.node-name", "dns.resolv-conf"] {
        report.is(id, "skip");
    }
    report.has("kubelet.args unknown restart", "leaves out").quiet_but(&["kubelet.args"]);
    node.extra_args("--cloud-provider=aws");
    node.check().has(&format!("kubelet.cloud-provider fail restart {DEFAULTS}:1"), "aws");
}

#[test]
fn a_sosreport_gives_the_version_by_its_packages() {
    let node = sosreport();
    let facts = nodevet(&["facts", "--root", node.path("/").to_str().unwrap()]).stdout;
    assert!(facts.contains("\"1.31.4\""), "{facts}");
}

#[test]
fn an_unreadable_input_is_unknown() {
    snapshot_findings!();
    for path in [CONFIG, DEFAULTS] {
        let node = kubeadm();
        std::fs::File::create(node.path(path)).unwrap().set_len(1 << 30).unwrap();
        node.check().has("kubelet.args unknown restart", path).is("kubelet.swap", "unknown");
    }
}

/// A 64-bit ELF file whose `.data` points at each of these strings in `.rodata`.
fn binary(strings: &[&str]) -> Vec<u8> {
    const ADDRESS: u64 = 0x40_0000;
    let (mut text, mut data) = (Vec::new(), Vec::new());
    for string in strings {
        let header = [ADDRESS + text.len() as u64, string.trim_end_matches('\0').len() as u64];
        data.extend(header.map(u64::to_le_bytes).concat());
        text.extend(string.bytes());
    }
    let mut file = b"\x7fELF\x02\x01".to_vec();
    file.resize(64, 0);
    let mut table = Vec::new();
    for (name, address, bytes) in
        [(0, 0, &b"\0.rodata\0.data\0"[..]), (1, ADDRESS, &text), (9, 0, &data)]
    {
        let entry = [name, 0, address, file.len() as u64, bytes.len() as u64, 0, 0, 0];
        table.extend(entry.map(u64::to_le_bytes).concat());
        file.extend(bytes);
    }
    let table_at = file.len() as u64;
    file[40..48].copy_from_slice(&table_at.to_le_bytes());
    file[60] = 3;
    [file, table].concat()
}

#[test]
fn the_binary_gives_the_version_where_it_can() {
    let node = kubeadm();
    let whole = binary(&["v1.29.4+k3s1\0", "v3.11.0\0", "v1.20.0", "a library's literal"]);
    assert_eq!(kubelet_facts(node.put("/usr/bin/kubelet", &whole))["version"], "1.29.4");
    for damaged in [whole[..100].to_vec(), [&whole[..6], &[0xff; 300]].concat(), Vec::new()] {
        assert_eq!(kubelet_facts(node.put("/usr/bin/kubelet", damaged))["version"], "1.34.3");
    }
}
