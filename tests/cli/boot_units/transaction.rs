//! Which units get a job, and keep it.

use super::*;

const WANTS: &str = "/etc/systemd/system/multi-user.target.wants";
const PROXY: &str = "[Service]\nExecStart=/usr/bin/kube-proxy\n";

#[test]
fn the_default_target_must_lead_to_the_kubelet() {
    snapshot_findings!();
    let link = format!("{ADMIN}/default.target");
    fails(node().link(&link, &format!("{VENDOR}/rescue.target")), &link, "rescue.target");
    fails(node().link(&link, &format!("{VENDOR}/gone.target")), &link, "does not exist");
    passes(node().link(&link, "/lib/systemd/system/multi-user.target"));
    let mask = format!("{ADMIN}/basic.target");
    fails(node().link(&mask, "/dev/null"), &mask, "basic.target, which is masked");
    let required = format!("{ADMIN}/multi-user.target.requires/gone.service");
    fails(node().link(&required, "../gone.service"), &required, "gone.service");
    passes(node().link(&format!("{WANTS}/gone.service"), "../gone.service"));
}

#[test]
fn only_a_link_in_a_target_that_is_reached_enables_a_unit() {
    snapshot_findings!();
    let (node, unit) = (node(), format!("{VENDOR}/kubelet.service"));
    let link = format!("{WANTS}/kubelet.service");
    fails(node.put(&link, node.text(&unit)), &unit, "nothing starts it");
    node.remove(&link).link(&format!("{ADMIN}/graphical.target.wants/kubelet.service"), &unit);
    passes(&node);
    node.link(&format!("{ADMIN}/default.target"), &format!("{VENDOR}/multi-user.target"));
    fails(&node, &unit, "multi-user.target");
    passes(node.link(&format!("{ADMIN}/default.target.wants/kubelet.service"), &unit));
}

#[test]
fn a_required_unit_must_load() {
    snapshot_findings!();
    let at = format!("{KUBELET}:2");
    fails(node().put(KUBELET, "[Unit]\nRequires=data.mount\n"), &at, "data.mount");
    passes(
        node()
            .put(KUBELET, "[Unit]\nRequires=data.mount\n")
            .put("/etc/fstab", "/dev/b /data xfs\n"),
    );
    passes(node().put(KUBELET, "[Unit]\nWants=gone.service\nAfter=gone.service\nRequires=gone\n"));
    let node = node();
    node.put(KUBELET, "[Unit]\nRequires=vpn@a.service\n");
    fails(&node, &at, "vpn@a.service");
    let template = format!("{VENDOR}/vpn@.service");
    node.put(&template, "[Service]\nEnvironmentFile=/etc/vpn/%i\nExecStart=/bin/sleep 1\n");
    passes(node.put("/etc/vpn/a", "").append(KUBELET, "After=vpn@a.service\n"));
    fails(node.remove("/etc/vpn/a"), &format!("{template}:2"), "/etc/vpn/a");
    fails(node.append(&template, "ExecStart=/bin/sleep 2\n"), "", "second ExecStart=");
}

#[test]
fn an_ordering_cycle_fails_where_it_can_cost_the_node() {
    snapshot_findings!();
    let cyclic = node();
    cyclic.put(RUNTIME, "[Unit]\nAfter=kubelet.service\n");
    passes(&cyclic);
    cyclic.put(KUBELET, "[Unit]\nAfter=containerd.service\n");
    fails(&cyclic, &format!("{RUNTIME}:2"), "kubelet.service waits for containerd.service");

    let late = node();
    enable(&late, "a.target", "[Unit]\nAfter=multi-user.target b.target\n");
    enable(&late, "b.target", "[Unit]\nAfter=a.target\n");
    passes(&late);
    enable(&late, "b.target", "[Unit]\nAfter=multi-user.target\nBefore=kubelet.service\n");
    fails(&late, "", "multi-user.target");
    passes(late.remove(&format!("{WANTS}/b.target")));

    let mounted = node();
    let entry = "/dev/b /data xfs x-systemd.after=containerd.service";
    fails(mounted.put("/etc/fstab", format!("{entry}\n")), "/etc/fstab:1", "data.mount");
    passes(mounted.put("/etc/fstab", format!("{entry},nofail\n")));
}

#[test]
fn of_two_units_in_conflict_the_one_that_names_the_other_starts() {
    snapshot_findings!();
    let node = node();
    enable(&node, "helper.service", "[Service]\nExecStart=/bin/sleep 1\n");
    passes(node.put(RUNTIME, "[Unit]\nConflicts=helper.service\n"));
    node.remove(RUNTIME).append(HELPER, "[Unit]\nConflicts=containerd.service\n");
    fails(&node, &format!("{HELPER}:4"), "conflicts with helper.service");
    passes(node.remove(&format!("{WANTS}/helper.service")));
}

#[test]
fn a_service_that_the_node_runs_on_must_come_back() {
    snapshot_findings!();
    let (node, unit) = (node(), format!("{ADMIN}/kube-proxy.service"));
    enable(&node, "kube-proxy.service", PROXY);
    passes(&node);
    fails(node.remove(&format!("{WANTS}/kube-proxy.service")), &unit, "nothing starts it");
    passes(node.put("/var/log/pods/kube-system_kube-proxy-a_1/0.log", ""));
    node.put("/run/systemd/transient/run-u7.service", PROXY);
    fails(node.link("/run/systemd/units/invocation:run-u7.service", "1"), "", "run-u7.service");
}

#[test]
fn the_next_command_line_may_choose_the_target_and_mask_units() {
    snapshot_findings!();
    let with = |words: &str| {
        let node = node();
        let entry = format!("linux /boot/vmlinuz-6.1.0 root=/dev/sda1 {words}");
        node.put("/boot/grub/grub.cfg", format!("menuentry 'a' {{\n{entry}\n}}\n"));
        node.put("/boot/vmlinuz-6.1.0", "kernel");
        node
    };
    let at = "/boot/grub/grub.cfg:2";
    fails(&with("single"), at, "rescue.target");
    fails(&with("systemd.mask=containerd.service"), at, "masked");
    passes(&with("single systemd.unit=multi-user.target systemd.mask=a.service"));
}

#[test]
fn a_mask_on_udev_counts_where_udev_runs() {
    snapshot_findings!();
    let (node, mask) = (node(), format!("{ADMIN}/systemd-udevd.service"));
    passes(node.link(&mask, "/dev/null"));
    fails(node.link("/run/systemd/units/invocation:systemd-udevd.service", "1"), &mask, "masked");
}
