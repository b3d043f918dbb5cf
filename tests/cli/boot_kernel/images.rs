use super::{CONFIG, ID, INITRD, KERNEL, MODULES, check, machine, release};

/// A bzImage of one sector of setup code, and 2 KiB more.
pub fn kernel(release: &str) -> Vec<u8> {
    let mut image = vec![0; 3072];
    (image[0x1f1], image[0x1f4], image[0x20f]) = (1, 128, 1);
    image[0x202..0x206].copy_from_slice(b"HdrS");
    image[0x300..][..release.len()].copy_from_slice(release.as_bytes());
    image
}

fn cpio(names: impl IntoIterator<Item = String>) -> Vec<u8> {
    let mut archive = Vec::new();
    for name in names.into_iter().chain(["TRAILER!!!".into()]) {
        let length = name.len() + 1;
        archive.extend(format!("070701{:088}{length:08x}{:08}{name}\0", 0, 0).bytes());
        archive.resize(archive.len().next_multiple_of(4), 0);
    }
    archive.resize(archive.len().next_multiple_of(512), 0);
    archive
}

fn framed(start: &[u8], end: &[u8]) -> Vec<u8> {
    [start, &[0xa7; 1024], end].concat()
}

fn gzip() -> Vec<u8> {
    framed(b"\x1f\x8b\x08", &4096_u32.to_le_bytes())
}

/// As initramfs-tools makes it: the modules, then the rest compressed.
pub fn initrd(release: &str, modules: &[&str]) -> Vec<u8> {
    let paths = modules.iter().map(|name| format!("usr/lib/modules/{release}/kernel/{name}.ko.xz"));
    [cpio(paths), gzip()].concat()
}

#[test]
fn a_kernel_that_does_not_load() {
    snapshot_findings!();
    let (node, at) = (machine(), "boot.kernel fail reboot /boot/grub/grub.cfg:8");
    check(node.put(KERNEL, &kernel("6.12.1-amd64")[..3000])).has(at, "cut off");
    check(node.put(KERNEL, [0; 3072])).has(at, "garbled");
    check(node.put(KERNEL, "")).has(at, "empty");
    check(node.remove(KERNEL)).has(at, "does not exist");
}

#[test]
fn the_release_is_the_images_own() {
    snapshot_findings!();
    let node = machine();
    node.put(KERNEL, kernel("6.13.0-amd64"));
    assert_eq!(release(&node), "6.13.0-amd64");
    check(&node).has("boot.kernel fail reboot", "/usr/lib/modules/6.13.0-amd64 is missing");
}

#[test]
fn a_copy_may_have_stand_ins_or_nothing() {
    let node = machine();
    node.put(KERNEL, "kernel\n").put(INITRD, "initrd\n").replace(CONFIG, "set timeout=5", "");
    check(&node).is(ID, "pass");
    assert_eq!(release(&node), "6.12.1-amd64");
    std::fs::remove_dir_all(node.path("/usr/lib/modules")).unwrap();
    check(node.remove(KERNEL).remove(INITRD)).is(ID, "pass");
}

#[test]
fn each_compressor_shows_a_cut() {
    snapshot_findings!();
    let node = machine();
    let microcode = cpio(["kernel/x86/microcode/GenuineIntel.bin".into()]);
    for main in [
        gzip(),
        framed(b"\xfd7zXZ\0", b"YZ"),
        framed(b"\x28\xb5\x2f\xfd\x04\x00\x01\x20\x00", b"csum"),
        framed(b"\x02\x21\x4c\x18\x00\x04\x00\x00", b""),
        cpio(["init", "a", "b", "c", "d", "e"].map(String::from)),
    ] {
        let whole = [&microcode[..], &main].concat();
        check(node.put(INITRD, &whole)).is(ID, "pass");
        check(node.put(INITRD, [&whole[..], &[0; 8]].concat())).is(ID, "pass");
        check(node.put(INITRD, &whole[..whole.len() - 500]))
            .has("boot.kernel fail reboot", "cut off");
    }
    check(node.put(INITRD, microcode)).has("boot.kernel fail reboot", "cut off");
    check(node.put(INITRD, "")).has("boot.kernel fail reboot", "empty");
    check(node.remove(INITRD)).has("boot.kernel fail reboot /boot/grub/grub.cfg:9", "not exist");
}

#[test]
fn an_initrd_without_the_disks_driver() {
    snapshot_findings!();
    let node = machine();
    node.put(INITRD, initrd("6.12.1-amd64", &["nvme"]));
    check(&node).has("boot.kernel fail reboot", "virtio_blk");
    check(node.put(INITRD, initrd("6.1.0-amd64", &["virtio_blk"]))).is(ID, "fail");
    node.put("/etc/initramfs-tools/conf.d/small", "MODULES=list\n").put(INITRD, gzip());
    check(&node).has("boot.kernel fail reboot", "virtio_blk");
    check(node.put("/etc/initramfs-tools/modules", "virtio-blk\n")).is(ID, "pass");
}

#[test]
fn an_entry_without_an_initrd_needs_a_root_that_the_kernel_finds() {
    snapshot_findings!();
    let node = machine();
    node.replace(CONFIG, &format!("initrd {INITRD}"), "");
    check(&node).has("boot.kernel fail reboot", "root=LABEL=root");
    check(node.replace(CONFIG, "LABEL=root", "/dev/vda1"))
        .has("boot.kernel fail reboot", "virtio_blk");
    // Ubuntu's cloud images try without one first.
    check(node.append(CONFIG, "set initrdfail=1\n")).is(ID, "pass");
    node.append(&format!("{MODULES}/modules.builtin"), "kernel/drivers/block/virtio_blk.ko\n");
    check(node.append(CONFIG, "unset initrdfail\n")).is(ID, "pass");
}
