use super::{CONFIG, ID, check, machine, on, with_words};
use crate::support::Node;

const FAILS: &str = "boot.kernel fail reboot /boot/grub/grub.cfg:8";
const WARNS: &str = "boot.kernel warn reboot /boot/grub/grub.cfg:8";
const KUBELET: &str = "/var/lib/kubelet/config.yaml";
const V1: &str = "systemd.unified_cgroup_hierarchy=0";

fn with_systemd(node: &Node, release: u32) -> &Node {
    std::fs::remove_dir_all(node.path("/usr/lib64")).ok();
    node.put(&format!("/usr/lib64/systemd/libsystemd-shared-{release}.so"), "")
}

#[test]
fn harmless_words_pass() {
    let node = machine();
    node.put("/proc/meminfo", "MemTotal: 2000000 kB\n")
        .put("/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages", "0\n");
    for words in [
        "audit=1 ipv6.disable=1 cgroup_enable=memory swapaccount=1 cgroup_disable=pressure,hugetlb",
        "root=UUID=aa-11 rootfstype=ext4 init=/lib/systemd/systemd resume=UUID=gone mem=8G",
        "root=/dev/vda1 hugepages=64 hugepagesz=1G hugepages=16 nosmt",
    ] {
        check(with_words(&node, words)).is(ID, "pass");
    }
}

#[test]
fn the_root_must_exist_and_mount() {
    snapshot_findings!();
    let node = machine();
    for root in ["root=UUID=bb-22", "root=/dev/sda1", "root=/dev/vdb", "root=/dev/mapper/vg-root"] {
        check(with_words(&node, root)).has(FAILS, root);
    }
    node.put("/sys/class/block/dm-0/dm/name", "vg-root\n")
        .link("/dev/disk/by-uuid/cc-33", "../../dm-0");
    check(with_words(&node, "root=/dev/vg/root")).has(WARNS, "dm-0");
    check(with_words(&node, "rootfstype=xfs")).has(FAILS, "the root is ext4");
    check(with_words(&node, "").replace(CONFIG, "root=LABEL=root", "")).has(FAILS, "lost root=");
    check(with_words(&node, "").remove("/dev/disk/by-label/root")).has(FAILS, "LABEL=root");
}

#[test]
fn words_that_stop_the_boot() {
    snapshot_findings!();
    let node = machine();
    node.put("/sbin/init", "").put("/bin/bash", "");
    for (words, says) in [
        ("init=/bin/bash", "in place of systemd"),
        ("break=mount", "shell"),
        ("fips=1 boot=UUID=aa-11", "boot="),
        ("security=selinux enforcing=1", "no policy"),
        ("cgroup_disable=io,memory", "cgroup_disable=memory"),
    ] {
        check(with_words(&node, words)).has(FAILS, says);
    }
    check(with_words(&node, "init=/sbin/gone")).has(WARNS, "falls back");
    node.extra_args("--node-ip=192.0.2.11,2001:db8::11");
    check(with_words(&node, "ipv6.disable=1")).has(FAILS, "2001:db8::11");
}

#[test]
fn a_word_that_the_node_runs_with_is_no_fault() {
    let (node, words) = (machine(), "cgroup_disable=pids init=/opt/start rootflags=discard");
    check(with_words(node.put("/proc/cmdline", words), words)).is(ID, "pass");
}

#[test]
fn cgroup_v1_depends_on_systemd_the_kernel_and_the_kubelet() {
    snapshot_findings!();
    let node = on(Node::kubeadm("1.35.0"));
    with_words(node.put("/sys/fs/cgroup/cgroup.controllers", "cpu memory\n"), V1);
    check(with_systemd(&node, 257)).is(ID, "pass");
    check(with_systemd(&node, 252)).has(FAILS, "failCgroupV1");
    check(node.append(KUBELET, "failCgroupV1: false\n")).has(WARNS, "other version");
    with_words(&node, &format!("{V1} SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"))
        .put("/boot/config-6.12.1-amd64", "# CONFIG_MEMCG_V1 is not set\n");
    check(with_systemd(&node, 257)).has(FAILS, "CONFIG_MEMCG_V1");
    check(with_systemd(&node, 258)).is(ID, "pass");
}

#[test]
fn an_old_kubelet_needs_the_word_that_keeps_v1() {
    snapshot_findings!();
    let node = on(Node::kubeadm("1.18.20"));
    with_systemd(&node, 249).put("/proc/cmdline", V1);
    check(&node).has(FAILS, "before 1.19");
    check(with_words(&node, V1)).is(ID, "pass");
}

#[test]
fn memory_and_cpus_against_what_the_kubelet_reserves() {
    snapshot_findings!();
    let node = machine();
    node.put("/proc/meminfo", "MemTotal: 8388608 kB\n")
        .put("/sys/devices/system/cpu/online", "0-3\n")
        .append(KUBELET, "systemReserved: {memory: 2Gi}\nreservedSystemCPUs: '2-3'\n");
    check(with_words(&node, "mem=1G")).has(FAILS, "reserved memory");
    check(with_words(&node, "mem=4G")).has(WARNS, "8192 MiB");
    check(with_words(&node, "hugepages=3500")).has(FAILS, "7000 MiB");
    check(with_words(&node, "hugepagesz=1G hugepages=8")).has(WARNS, "may leave");
    check(with_words(&node, "nr_cpus=2")).has(FAILS, "reservedSystemCPUs");
    check(with_words(&node, "nr_cpus=4 hugepages=1024")).is(ID, "pass");
}

#[test]
fn the_hostname_comes_from_the_next_command_line() {
    snapshot_findings!();
    let (node, only) = (machine(), ["--only", "hostname.persistent"]);
    let report = with_words(&node, "systemd.hostname=other").check_with(&only);
    report.has("hostname.persistent fail reboot /boot/grub/grub.cfg:8", "to other");
    with_words(&node, "").put("/proc/cmdline", "systemd.hostname=other\n");
    node.check_with(&only).is("hostname.persistent", "pass");
}

#[test]
fn a_word_that_is_joined_to_the_next_is_cut() {
    let node = machine();
    let report = check(with_words(&node, "root=UUID=aa-11,rd.luks.key=canary"));
    report.has(FAILS, "UUID=aa-11…");
    assert!(!node.run(&["facts"]).stdout.contains("canary"));
}
