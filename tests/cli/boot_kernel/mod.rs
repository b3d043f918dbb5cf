//! boot.kernel

mod command_line;
mod grub;
mod images;
mod loaders;

use crate::support::Node;

const ID: &str = "boot.kernel";
const CONFIG: &str = "/boot/grub/grub.cfg";
const KERNEL: &str = "/boot/vmlinuz-6.12.1-amd64";
const INITRD: &str = "/boot/initrd.img-6.12.1-amd64";
const MODULES: &str = "/usr/lib/modules/6.12.1-amd64";
const MENU: &str = r#"if [ -s $prefix/grubenv ]; then load_env; fi
if [ "${next_entry}" ] ; then set default="${next_entry}"; else set default="0"; fi
if [ x"${feature_menuentry_id}" = xy ]; then id="--id"; fi
export id
set timeout=5
menuentry 'Debian' --class os $id 'simple' {
	search --no-floppy --fs-uuid --set=root aa-11
	linux /boot/vmlinuz-6.12.1-amd64 root=LABEL=root ro token=canary
	initrd /boot/initrd.img-6.12.1-amd64
}
submenu 'Advanced' $id 'advanced' {
	menuentry 'Debian, 6.12.1' $id 'new' {
		linux /boot/vmlinuz-6.12.1-amd64 root=LABEL=root ro
		initrd /boot/initrd.img-6.12.1-amd64
	}
	menuentry 'Debian, 6.1.0' $id 'old' {
		linux /boot/vmlinuz-6.1.0-amd64 root=LABEL=root ro
	}
}
menuentry 'Firmware' { fwsetup }
if [ -f ${config_directory}/custom.cfg ]; then source ${config_directory}/custom.cfg; fi
"#;

/// A node under GRUB, as recorded while it ran.
fn machine() -> Node {
    on(Node::kubeadm("1.34.3"))
}

fn on(node: Node) -> Node {
    node.put(CONFIG, MENU)
        .put("/boot/grub/grubenv", "# GRUB Environment Block\n####")
        .put(KERNEL, images::kernel("6.12.1-amd64"))
        .put(INITRD, images::initrd("6.12.1-amd64", &["virtio_blk"]))
        .put(&format!("{MODULES}/modules.builtin"), "kernel/fs/ext4/ext4.ko\n")
        .put("/usr/share/initramfs-tools/init", "")
        .put("/proc/cmdline", "BOOT_IMAGE=/boot/vmlinuz-6.12.1-amd64 root=LABEL=root ro\n")
        .put("/proc/1/mountinfo", "1 0 254:1 / / rw - ext4 /dev/vda1 rw\n")
        .put("/sys/class/block/vda1/partition", "1\n")
        .put("/sys/class/block/vdb/size", "1\n")
        .link("/dev/disk/by-label/root", "../../vda1")
        .link("/dev/disk/by-uuid/aa-11", "../../vda1");
    node
}

/// What it says of itself, whatever the other checks make of such a bare node.
fn check(node: &Node) -> crate::support::Report {
    node.check_with(&["--only", ID])
}

/// Gives the default entry these words too.
fn with_words<'a>(node: &'a Node, words: &str) -> &'a Node {
    node.put(CONFIG, MENU.replace("token=canary", &format!("token=canary {words}")))
}

fn release(node: &Node) -> String {
    let facts: serde_json::Value = serde_json::from_str(&node.run(&["facts"]).stdout).unwrap();
    facts["boot_entry"]["release"]["value"].as_str().unwrap().to_owned()
}
