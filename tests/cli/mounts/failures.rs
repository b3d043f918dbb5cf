//! Mounts that fail, and what each costs.

use super::*;

const FAILS: &str = "boot.mounts fail reboot /etc/fstab:2";
const WARNS: &str = "boot.mounts warn reboot /etc/fstab:2";
const DROP_IN: &str = "/etc/systemd/system/containerd.service.d/disk.conf";

#[test]
fn a_required_mount_that_fails_ends_in_emergency_mode() {
    snapshot_findings!();
    let node = machine();
    disk(&node, "loop0", "7:0", Some(("image", 20)));
    for (line, says) in [
        ("UUID=a-1 /srv ext4 defaults 0 2", "no device UUID=a-1"),
        ("/dev/vdz /srv ext4 defaults, nofail 0 2", "no device /dev/vdz"),
        ("label=data /srv ext4 defaults", "no device or image"),
        ("/dev/vdb /srv ext4 defaults", "/dev/vdb holds no file system"),
        ("LABEL=data /srv xfs defaults", "of type ext4, not xfs"),
        ("LABEL=data /srv ext3 defaults", "of type ext4, not ext3"),
        ("LABEL=data /srv defaults 0 2", "type `defaults`"),
        ("LABEL=data /srv auto default", "no option `default`"),
        ("LABEL=data /srv ext4 password=canary", "no option `password`"),
        ("LABEL=data /srv ext4 noacl", "no option `noacl`"),
        ("LABEL=data /srv ext4 prjquota", "feature `project`"),
        ("tmpfs /srv tmpfs size=2GB", "value of `size`"),
        ("//server/share /srv password=canary", "type `password…`"),
        ("/srv.img /srv ext4 loop", "/srv.img does not exist"),
        ("LABEL=image /srv ext4 defaults", "/dev/loop0 was set up by hand"),
        ("tmpfs /etc/hosts tmpfs defaults", "mount point is a file"),
        ("/etc/hosts /var/lib none bind", "source a file"),
        ("/dev/vdz /srv ext4 nofail\ntmpfs /srv/a tmpfs defaults", "emergency mode"),
        ("/dev/vdz /srv ext4 noauto\n/srv/a /mnt none bind", "emergency mode"),
    ] {
        with_lines(&node, line).has(FAILS, says);
    }
}

#[test]
fn look_alikes_pass() {
    let lines = "UUID=a-1 /a ext4 defaults,nofail 0 2\r\n\
                 /dev/vdz /b vfat noauto 0 0\n\
                 /dev/vdz /c ext4 x-systemd.automount\n\
                 /dev/vdb /d ext4 x-systemd.makefs\n\
                 LABEL=\"data\" /e\\040f auto noatime,,nobarrier,commit=60,context=\"a,b\",X-a.b\n\
                 tmpfs /tmp tmpfs rw,nosuid,nodev,noexec,size=50%,mode=1777 0 0\n\
                 /tmp /var/tmp none bind,anything\n\
                 tmpfs /dev/shm tmpfs defaults,noexec,seclabel\n\
                 proc /proc proc hidepid=2\n\
                 tmpfs /var/log tmpfs defaults\n\
                 /not/there /g none bind\n\
                 /etc/hosts /etc/hostname none bind\n\
                 //server/share /h cifs password=canary\n\
                 UUID=a-2 none swap sw\n\
                 a stray line\n\
                 LABEL=root / ext4 defaults 0 1";
    with_lines(&machine(), lines).is(ID, "pass");
}

#[test]
fn what_the_boot_goes_on_from_is_a_warning() {
    snapshot_findings!();
    let node = machine();
    with_lines(&node, "/dev/vdz /srv ext4 _netdev").has(WARNS, "go on without /srv");
    with_lines(&node, "tmpfs /dev/shm tmpfs noexe").has(WARNS, "cannot apply");
    with_lines(&node, "/dev/vdb /srv ext4 x-systemd.requires=format.service").has(WARNS, "unless");
    with_lines(&node, "LABEL=data /srv ext4 defaults\n/dev/vdz /srv/ ext4 defaults")
        .has("boot.mounts warn reboot /etc/fstab:3", "/etc/fstab:2 has /srv already")
        .is(ID, "warn");
}

#[test]
fn a_root_that_is_not_remounted_stays_read_only() {
    snapshot_findings!();
    let node = machine();
    for (line, says) in [
        ("UUID=a-1 / ext4 defaults 0 1", "no device UUID=a-1"),
        ("LABEL=root / ext4 noatim 0 1", "no option `noatim`"),
        ("LABEL=root / ext4 defaults, noatime 0 1", "cannot parse"),
        ("LABEL=root / ext4 data=writeback 0 1", "`data=writeback`"),
        ("LABEL=root / ext4 ro,defaults 0 1", "makes / read-only"),
        ("# LABEL=root / ext4 defaults 0 1", "no line for /"),
    ] {
        node.put(FSTAB, line).check().has("boot.mounts fail reboot /etc/fstab", says);
    }
    node.put(FSTAB, "/dev/sda1 / xfs errors=remount-ro,data=ordered 0 1").check().is(ID, "pass");
    node.put("/proc/cmdline", "ro rw").put(FSTAB, "").check().is(ID, "pass");
    node.put(FSTAB, "LABEL=root / ext4 noatim 0 1").check().is(ID, "warn");
}

#[test]
fn the_superblock_outranks_a_stale_link() {
    snapshot_findings!();
    let node = machine();
    mount(&node, "254:32", "/", "/srv", "ext4 /dev/vdc");
    node.put("/dev/vdc", ext4("new", 900));
    with_lines(&node, "LABEL=data /srv ext4 defaults").has(FAILS, "no longer LABEL=data");
    with_lines(&node, "LABEL=new /srv ext4 defaults").is(ID, "pass");
}

#[test]
fn a_service_fails_with_a_mount_that_it_requires() {
    snapshot_findings!();
    let (node, line) = (machine(), "/dev/vdz /srv ext4 nofail");
    node.put(DROP_IN, "[Unit]\nRequiresMountsFor=/srv/images\n");
    with_lines(&node, line).has(FAILS, "containerd.service requires /srv");
    with_lines(&node, "").is(ID, "pass");
    node.put(DROP_IN, "[Unit]\nRequires=srv.mount\n");
    with_lines(&node, "").has(&format!("{ID} fail reboot {DROP_IN}:2"), "defines it");
    node.put(DROP_IN, "[Unit]\nWants=srv.mount\nAfter=srv.mount\n");
    with_lines(&node, line).is(ID, "pass");
    with_lines(&node, &format!("{line},x-systemd.required-by=kubelet.service"))
        .has(FAILS, "kubelet.service requires /srv");
}

#[test]
fn a_mount_unit_costs_what_requires_it() {
    snapshot_findings!();
    let (node, unit) = (machine(), "/etc/systemd/system/srv.mount");
    node.put(unit, "[Mount]\nWhat=/dev/vdz\nWhere=/srv\n").check().is(ID, "pass");
    node.link("/etc/systemd/system/local-fs.target.wants/srv.mount", unit).check().is(ID, "warn");
    node.link("/etc/systemd/system/local-fs.target.requires/srv.mount", unit);
    node.check().has(&format!("{ID} fail reboot {unit}:2"), "emergency mode");
    node.link(unit, "/dev/null");
    with_lines(&node, "/dev/vdz /srv ext4 defaults").is(ID, "pass");
}

#[test]
fn an_image_needs_its_file_and_the_loop_module() {
    snapshot_findings!();
    let (node, line) = (machine(), "/mnt/srv.img /srv ext4 loop");
    node.put("/mnt/srv.img", ext4("image", 20))
        .put("/proc/modules", "")
        .put(&format!("{MODULES}/modules.dep"), "kernel/drivers/block/loop.ko.xz:\n");
    with_lines(&node, line).is(ID, "pass");
    node.put("/etc/modprobe.d/cis.conf", "install loop /bin/false\n");
    with_lines(&node, line).has(FAILS, "/etc/modprobe.d/cis.conf:1 keeps the module loop");
    mount(&node, "254:32", "/", "/mnt", "ext4 /dev/vdc");
    with_lines(node.remove("/etc/modprobe.d/cis.conf"), line).has(FAILS, "is on /mnt");
}
