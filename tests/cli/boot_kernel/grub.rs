use super::{CONFIG, ID, KERNEL, MENU, check, machine};
use crate::support::Node;

const ENV: &str = "/boot/grub/grubenv";
const CUSTOM: &str = "/boot/grub/custom.cfg";

fn once<'a>(node: &'a Node, entry: &str) -> &'a Node {
    node.put(ENV, format!("# GRUB Environment Block\nnext_entry={entry}\n####"))
}

#[test]
fn a_healthy_menu_passes_however_it_was_saved() {
    let node = machine();
    node.put("/boot/vmlinuz-5.10.0-amd64", "");
    for text in [MENU.to_owned(), MENU.replace('\n', "\r\n"), format!("\u{feff}#\n{MENU}")] {
        check(node.put(CONFIG, text)).is(ID, "pass");
    }
    check(&Node::kubeadm("1.34.3")).is(ID, "skip");
    check(node.put("/run/systemd/container", "lxc\n").remove(KERNEL)).is(ID, "skip");
}

#[test]
fn the_default_goes_by_number_title_or_id() {
    snapshot_findings!();
    let node = machine();
    for old in ["1>1", "advanced>old", "Advanced>Debian, 6.1.0", "1>old"] {
        check(once(&node, old)).has("boot.kernel fail reboot /boot/grub/grub.cfg:17", "6.1.0");
    }
    for new in ["1", "advanced>new", "9", "old", "advanced>gone"] {
        check(once(&node, new)).is(ID, "pass");
    }
    check(once(&node, "Firmware")).has("boot.kernel fail reboot", "no Linux");
    node.append(CONFIG, "set fallback=0\n");
    check(once(&node, "1>1")).has("boot.kernel warn reboot", "falls back");
}

#[test]
fn a_broken_config_fails_only_where_no_entry_is_left() {
    snapshot_findings!();
    let node = machine();
    let cut_at = |text| &MENU[..MENU.find(text).unwrap()];
    check(node.put(CONFIG, cut_at("initrd"))).has("boot.kernel fail reboot", "ends inside");
    check(node.put(CONFIG, cut_at("linux /boot/vmlinuz-6.1.0"))).is(ID, "warn");
    check(node.put(CONFIG, format!("fi\n{MENU}"))).has("boot.kernel warn reboot", "`fi`");
    check(node.put(CONFIG, format!("if true; then\n{MENU}"))).is(ID, "fail");
    check(node.put(CONFIG, "")).has("boot.kernel fail reboot", "no entry");
    check(node.put(CONFIG, [0; 4096])).has("boot.kernel fail reboot", "no entry");
    check(node.remove(CONFIG)).has("boot.kernel fail reboot", "does not exist");
}

#[test]
fn a_menu_that_waits_for_somebody() {
    snapshot_findings!();
    let node = machine();
    node.put(CUSTOM, "set timeout=-1\n");
    check(&node).has(&format!("{ID} fail reboot {CUSTOM}:1"), "for ever");
    check(node.put(CUSTOM, "unset timeout\n")).has("boot.kernel fail reboot", "for ever");
    node.put(CUSTOM, "set superusers=root\npassword root canary\n");
    check(&node).has(&format!("{ID} fail reboot {CUSTOM}:1"), "password");
    check(node.replace(CONFIG, "--class os", "--class os --unrestricted")).is(ID, "pass");
}

#[test]
fn what_grub_may_get_over() {
    snapshot_findings!();
    let node = machine();
    node.put("/etc/default/grub", "GRUB_CMDLINE_LINUX=\"ro cgroup_disable=memory\"\n");
    check(&node).is(ID, "pass").has("boot.kernel pass now /etc/default/grub:1", "lacks");
    check(node.replace(CONFIG, "aa-11", "AA-11")).is(ID, "pass");
    check(node.replace(CONFIG, "AA-11", "bb-22")).has("boot.kernel warn reboot", "UUID=bb-22");
}

#[test]
fn grubs_own_modules_matter_under_a_bios() {
    snapshot_findings!();
    let node = machine();
    node.put("/sys/firmware/acpi/pm_profile", "0").put("/usr/lib/grub/i386-pc/normal.mod", "");
    check(&node).has("boot.kernel fail reboot /boot/grub/i386-pc/normal.mod", "cannot load");
    check(node.put("/sys/firmware/efi/fw_platform_size", "64")).is(ID, "pass");
}

#[test]
fn what_cannot_be_read_is_unknown() {
    snapshot_findings!();
    let node = machine();
    for endless in ["while true; do a=$a$a-; done", "source $prefix/custom.cfg"] {
        check(node.put(CUSTOM, endless)).has("boot.kernel unknown reboot", "too long");
    }
    check(node.remove(CUSTOM).unreadable(ENV)).has("boot.kernel unknown reboot", ENV);
    check(node.unreadable(CONFIG)).has("boot.kernel unknown reboot", CONFIG);
}
