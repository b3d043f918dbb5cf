use super::{ID, check, release};
use crate::support::Node;

const ENV: &str = "/boot/grub2/grubenv";

/// With an entry and stand-in files for each release.
fn with_entries(releases: &[&str], options: &str) -> Node {
    let node = Node::kubeadm("1.34.3");
    for release in releases {
        let entry = format!(
            "title Linux {release}\nlinux /vmlinuz-{release}\ninitrd /initramfs-{release}.img\n\
             options {options}\n"
        );
        node.put(&format!("/boot/loader/entries/a1-{release}.conf"), entry)
            .put(&format!("/boot/vmlinuz-{release}"), "kernel")
            .put(&format!("/boot/initramfs-{release}.img"), "initrd");
    }
    node
}

fn set_variable(node: &Node, name: &str, value: &str) {
    let path = format!("/sys/firmware/efi/efivars/{name}-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f");
    let units = [7, 0].into_iter().chain(value.encode_utf16()).chain([0]);
    node.put(&path, Vec::from_iter(units.flat_map(u16::to_le_bytes)));
}

#[test]
fn grub_takes_bls_entries_newest_first_with_words_from_grubenv() {
    snapshot_findings!();
    let node = with_entries(&["0-rescue", "4.18.0-80.el8", "4.18.0-553.el8"], "$kernelopts $tuned");
    node.put(
        "/boot/grub2/grub.cfg",
        "load_env\nset default=\"${saved_entry}\"\ntimeout=1\nblscfg\n",
    )
    .put("/boot/efi/EFI/redhat/grub.cfg", "configfile $prefix/grub.cfg\n")
    .put(ENV, "# GRUB Environment Block\nkernelopts=root=UUID=a ro\n");
    check(&node).is(ID, "pass");
    assert_eq!(release(&node), "4.18.0-553.el8");
    assert_eq!(release(node.append(ENV, "saved_entry=a1-4.18.0-80.el8\n")), "4.18.0-80.el8");
    node.append(ENV, "tuned=cgroup_disable=cpu\n");
    check(&node).has(&format!("{ID} fail reboot {ENV}:4"), "cgroup_disable=cpu");
}

#[test]
fn systemd_boot_follows_its_variables_then_its_config() {
    snapshot_findings!();
    let node = with_entries(&["6.9.0", "6.10.0", "6.11.0"], "root=UUID=a");
    let entries = node.path("/boot/loader/entries");
    std::fs::rename(entries.join("a1-6.11.0.conf"), entries.join("a1-6.11.0+0-3.conf")).unwrap();
    assert_eq!(release(node.put("/boot/loader/loader.conf", "timeout 3\n")), "6.10.0");
    assert_eq!(release(node.append("/boot/loader/loader.conf", "default a1-6.9*\n")), "6.9.0");
    set_variable(&node, "LoaderInfo", "systemd-boot 257");
    set_variable(&node, "LoaderEntryOneShot", "a1-6.10.0.conf");
    assert_eq!(release(&node), "6.10.0");
    check(node.remove("/boot/initramfs-6.10.0.img"))
        .has("boot.kernel fail reboot", "initramfs-6.10");
    check(node.remove("/boot/vmlinuz-6.10.0")).has("boot.kernel warn reboot", "falls back");
    node.append("/boot/loader/loader.conf", "timeout menu-force\n");
    check(&node).has("boot.kernel fail reboot /boot/loader/loader.conf:3", "for ever");
}

#[test]
fn a_unified_image_holds_its_release_and_command_line() {
    snapshot_findings!();
    let sections = [(".uname", "6.12.0"), (".cmdline", "root=UUID=a init=/bin/sh"), (".linux", "")];
    let mut image = vec![0; 2048];
    let mut write = |at: usize, bytes: &[u8]| image[at..][..bytes.len()].copy_from_slice(bytes);
    write(0, b"MZ");
    write(0x3c, b"\x40\0\0\0PE\0\0\0\0\x03");
    for (index, (name, content)) in sections.into_iter().enumerate() {
        write(0x58 + index * 40, name.as_bytes());
        write(0x58 + index * 40 + 16, &[0, 2, 0, 0, 0, 2 + 2 * index as u8]);
        write(512 + index * 512, content.as_bytes());
    }
    let (node, path) = (Node::kubeadm("1.34.3"), "/efi/EFI/Linux/os.efi");
    node.put("/efi/loader/loader.conf", "").put(path, &image);
    assert_eq!(release(&node), "6.12.0");
    check(&node).has(&format!("{ID} fail reboot {path}"), "init=/bin/sh");
    check(node.put(path, &image[..2000])).has("boot.kernel fail reboot", "cut off");
}

#[test]
fn a_staged_deployment_boots_unless_it_is_locked() {
    snapshot_findings!();
    const STAGED: &str = "/run/ostree/staged-deployment";
    const MODULES: &str = "/ostree/deploy/rhcos/deploy/b2.0/usr/lib/modules/5.14.0-2.el9";
    let node = with_entries(&["5.14.0-1.el9"], "root=UUID=a ostree=/ostree/boot.1/rhcos/a/0");
    node.put("/boot/grub2/grub.cfg", "set timeout=1\nblscfg\n")
        .put(STAGED, include_bytes!("../../../fuzz/seeds/gvariant"))
        .put(&format!("{MODULES}/vmlinuz"), "kernel")
        .put(&format!("{MODULES}/initramfs.img"), "initrd");
    assert_eq!(release(&node), "5.14.0-2.el9");
    check(&node).has(&format!("{ID} fail reboot {STAGED}"), "cgroup_disable=memory");
    check(node.put(&format!("{STAGED}-locked"), "")).is(ID, "pass");
    assert_eq!(release(&node), "5.14.0-1.el9");
}
