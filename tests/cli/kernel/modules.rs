//! Modules that the next boot does not load.

use std::{
    fs::File,
    time::{Duration, SystemTime},
};

use super::{INDEX, LIST, LOADED, NETWORK, TREE, node, only, passes, with_script};
use crate::support::Node;

const RULES: &str = "/etc/modprobe.d/hardening.conf";
const FAILS: &str = "kernel.modules fail reboot";

fn loaded_by_hand() -> Node {
    let node = node();
    node.put(LIST, "overlay\n");
    node
}

#[test]
fn rules_that_stop_nothing_that_the_node_uses() {
    let node = node();
    node.put(LIST, "; remark\r\n  br-netfilter \r\nnf_conntrack_ipv4\n")
        .put("/sys/module/nf_conntrack/parameters/hashsize", "65536\n")
        .put("/etc/modprobe.d/old.conf.bak", "install veth /bin/false\n")
        .put("/etc/modprobe.d/.hidden.conf", "install veth /bin/false\n")
        .put("/usr/lib/modprobe.d/vendor.conf", "install veth /bin/false\n")
        .link("/etc/modprobe.d/vendor.conf", "/dev/null")
        .put("/proc/cmdline", "module_blacklist=veth module_blacklist=br-netfilter,sctp\n")
        .put("/etc/fstab", "/dev/vdb /mnt vfat nofail 0 0\n")
        .put(
            RULES,
            "blacklist overlay\nblacklist bridge\nblacklist nf_conntrack\n# blacklist veth\n\
             blacklist veth\r\nblacklist sctp veth\ninstall xt_recent /bin/false\n\
             install vfat /bin/true\ninstall llc /bin/false\nsoftdep llc pre: sctp\n\
             install veth /sbin/modprobe --ignore-install veth && /bin/true\n\
             options nf_conntrack hashsize=131072 gone=x # more\n",
        );
    passes(&node);
}

#[test]
fn a_rule_stops_a_module_or_one_that_it_needs() {
    snapshot_findings!();
    for (rule, says) in [
        ("blacklist br-netfilter", "br_netfilter"),
        ("blacklist veth", "veth"),
        ("blacklist xt_nat", "xt_nat"),
        ("install overlay /bin/true", "overlay"),
        ("install llc \\\n  /bin/false # unused", "in place of llc"),
        ("install nf_* /usr/bin/logger refused; exit 1", "nf_conntrack"),
        ("alias br_netfilter off", "alias"),
        ("options nf_conntrack hashsize=256k", "hashsize"),
        ("options nf_conntrack hashsize = 4096", "hashsize"),
    ] {
        let node = node();
        node.put(RULES, format!("# hardening\n{rule}\n"))
            .put("/sys/module/nf_conntrack/parameters/hashsize", "65536\n");
        only(&node, &format!("{FAILS} {RULES}:2"), says);
    }
    only(node().put(RULES, "install veth /opt/guard\n"), "kernel.modules warn reboot", "unless");
}

#[test]
fn a_blacklist_stops_overlay_where_no_unit_asks_for_it() {
    let node = node();
    node.put(RULES, "blacklist overlay\n").service("containerd", "ExecStart=/usr/bin/containerd\n");
    only(&node, FAILS, "overlay");
}

#[test]
fn the_command_line_stops_a_module() {
    snapshot_findings!();
    for word in ["module_blacklist=sctp,llc", "modprobe.blacklist=veth"] {
        only(node().put("/proc/cmdline", format!("ro key=canary {word}\n")), FAILS, "");
    }
}

#[test]
fn nothing_loads_br_netfilter() {
    snapshot_findings!();
    only(&loaded_by_hand(), FAILS, "br_netfilter");
    for (path, text) in [
        (LIST, "overlay br_netfilter\n"),
        (LIST, "\u{feff}br_netfilter\n"),
        ("/etc/modules", "br_netfilter\n"),
        ("/etc/modules-load.d/bridge", "br_netfilter\n"),
        ("/run/modules-load.d/bridge.conf", "br_netfilter\n"),
    ] {
        only(loaded_by_hand().put(path, text), &format!("{FAILS} {path}:1"), "br_netfilter");
    }
    let mask = "/etc/systemd/system/systemd-modules-load.service";
    only(node().link(mask, "/dev/null"), &format!("{FAILS} {mask}"), "masked");
}

#[test]
fn something_else_loads_br_netfilter() {
    let linked = loaded_by_hand();
    linked
        .put("/etc/modules", "br_netfilter\n")
        .link("/etc/modules-load.d/modules.conf", "../modules");
    passes(&linked);
    passes(loaded_by_hand().put("/proc/cmdline", "modules-load=loop,br_netfilter\n"));
    passes(loaded_by_hand().put("/etc/initramfs-tools/modules", "br_netfilter\n"));
    passes(loaded_by_hand().service("setup", "ExecStart=/sbin/modprobe -a overlay br_netfilter\n"));
    passes(loaded_by_hand().put(&format!("{TREE}/modules.builtin"), "kernel/br_netfilter.ko\n"));
    for script in
        ["for m in veth br_netfilter; do modprobe $m; done", "echo br_netfilter | xargs modprobe"]
    {
        let node = loaded_by_hand();
        with_script(node.put(RULES, "blacklist br_netfilter\n"), script);
        passes(&node);
    }
}

#[test]
fn a_network_without_a_bridge_needs_no_br_netfilter() {
    passes(loaded_by_hand().replace(NETWORK, "\"bridge\"", "\"ptp\""));
}

#[test]
fn what_is_not_seen_may_load_br_netfilter() {
    snapshot_findings!();
    let node = loaded_by_hand();
    with_script(&node, "modprobe -r br_netfilter");
    only(&node, FAILS, "br_netfilter");
    with_script(&node, "xargs modprobe -a </etc/wanted; modprobe $more");
    only(&node, "kernel.modules warn reboot", "/etc/rc.local:2");
    only(loaded_by_hand().remove("/proc/modules"), "kernel.modules warn reboot", "unless a pod");
    passes(loaded_by_hand().service("docker", "ExecStart=/usr/bin/dockerd\n"));
}

#[test]
fn a_module_that_is_already_absent_bites_now() {
    snapshot_findings!();
    let node = loaded_by_hand();
    node.put("/proc/modules", LOADED.replace("br_netfilter 1 0 - Live 0x0\n", ""));
    only(&node, "kernel.modules warn now", "is not loaded");
    only(node.put(RULES, "install br_netfilter /bin/true\n"), "kernel.modules fail now", "install");
}

#[test]
fn the_loading_of_modules_is_turned_off() {
    snapshot_findings!();
    let (node, path) = (node(), "/etc/sysctl.d/99-lock.conf");
    only(node.put(path, "kernel.modprobe = /bin/false\n"), &format!("{FAILS} {path}:1"), "veth");
    only(node.put(path, "kernel.modules_disabled = 1\n"), &format!("{FAILS} {path}:1"), "xt_nat");
    passes(node.append(LIST, "veth\nxt_nat\n"));
}

#[test]
fn the_next_kernel_lacks_modules() {
    snapshot_findings!();
    let path = |name: &str| format!("{TREE}/{name}");
    only(node().replace(&path("modules.dep"), "kernel/veth.ko.xz:\n", ""), FAILS, "no such module");
    only(
        node().remove(&path("kernel/llc.ko.xz")).put(&path("kernel/veth.ko.xz"), ""),
        FAILS,
        "file",
    );
    only(node().put(&path("modules.dep"), "").put(&path("modules.dep.bin"), ""), FAILS, "index");
    only(node().remove(&path("modules.alias.bin")), FAILS, "index");
    // libkmod does not read this one.
    passes(node().put(&path("modules.dep"), ""));
    passes(node().remove(&path("kernel/xt_recent.ko.xz")));
}

#[test]
fn a_driver_is_stopped_once_the_initrd_has_the_rule() {
    snapshot_findings!();
    let (node, initrd) = (node(), "/boot/initrd.img-6.12.1");
    node.put(RULES, "blacklist virtio_net\n").put(initrd, "initrd");
    only(&node, FAILS, "eth0");
    let earlier = SystemTime::now() - Duration::from_secs(3600);
    File::open(node.path(initrd)).unwrap().set_modified(earlier).unwrap();
    only(&node, "kernel.modules warn reboot", "initrd");
}

#[test]
fn a_disk_and_a_required_mount_need_their_modules() {
    snapshot_findings!();
    let node = node();
    node.put("/etc/fstab", "UUID=1 /boot/efi vfat umask=0077 0 1\n");
    only(node.put(RULES, "install vfat /bin/true\n"), FAILS, "/boot/efi");
    node.put("/proc/self/mountinfo", "1 0 253:0 / / rw - ext4 /dev/mapper/root rw\n")
        .append("/proc/modules", "nvme 1 1 - Live 0x0\n")
        .link("/sys/dev/block/253:0", "../../devices/virtual/block/dm-0")
        .link("/sys/devices/virtual/block/dm-0/slaves/nvme0n1", "/sys/devices/pci0/1/nvme/nvme0n1")
        .link("/sys/devices/pci0/1/driver/module", "/sys/module/nvme");
    only(node.remove(RULES), FAILS, "nvme, which the disk of /");
}

#[test]
fn the_boot_loader_tells_which_kernel_counts() {
    let (node, next) = (node(), "/usr/lib/modules/6.13.0");
    let menu = "set timeout=0\nmenuentry a {\n linux /boot/vmlinuz-6.13.0 root=/dev/vda1\n}\n";
    node.put("/proc/sys/kernel/osrelease", "6.12.1\n").put("/boot/grub/grub.cfg", menu);
    node.check().is("boot.kernel", "fail").is("kernel.modules", "skip");
    node.put(&format!("{next}/modules.builtin"), "kernel/virtio_net.ko\n")
        .put(&format!("{next}/modules.dep"), INDEX.replace("kernel/overlay.ko.xz:\n", ""));
    only(&node, &format!("{FAILS} {next}/modules.dep"), "overlay");
}
