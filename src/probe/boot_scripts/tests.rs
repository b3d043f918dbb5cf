use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use super::*;

const UNITS: &str = "etc/systemd/system";

/// The commands of a node with these executable files and enabled units, as `starter: words`.
fn commands(files: &[(&str, &str)], enabled: &[&str]) -> Vec<String> {
    let node = tempfile::tempdir().unwrap();
    let wants = node.path().join(UNITS).join("multi-user.target.wants");
    fs::create_dir_all(&wants).unwrap();
    for (path, text) in files {
        let path = node.path().join(UNITS).join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    }
    for name in enabled {
        symlink(format!("../{name}"), wants.join(name)).unwrap();
    }
    let found = read(&Root::copy(node.path()), &Facts::default()).unwrap();
    assert_eq!(found.unread, []);
    found.commands.iter().map(|it| format!("{:?}: {}", it.starter, it.words.join(" "))).collect()
}

#[test]
fn follows_units_into_shells_and_scripts() {
    let files = [
        ("a.service", "[Unit]\nWants=b.service\n[Service]\nExecStart=/bin/gone\n"),
        ("a.service.d/x.conf", "[Service]\nExecStart=\nExecStart=-/bin/sh -ec 'A=1 /etc/up'\n"),
        ("b.service", "[Service]\nExecStartPre=modprobe veth\n"),
        ("off.service", "[Service]\nExecStart=/bin/never\n"),
        ("../../up", "#!/bin/sh\nif true; then sudo mount /data; /etc/up\n"),
    ];
    let expected = [
        r#"Service("a.service"): /bin/sh -ec A=1 /etc/up"#,
        r#"Service("a.service"): /etc/up"#,
        r#"Service("a.service"): true"#,
        r#"Service("a.service"): mount /data"#,
        r#"Service("a.service"): /etc/up"#,
        r#"Service("b.service"): modprobe veth"#,
    ];
    assert_eq!(commands(&files, &["a.service"]), expected);
}

#[test]
fn tells_timers_and_hooks_from_services() {
    let files = [
        ("t.timer", "[Timer]\nOnBootSec=1min\n"),
        ("t.service", "[Service]\nExecStart=sysctl -p\n"),
        ("../../cron.d/x", "0 * * * * root hourly\n@reboot root ip link\n"),
        ("../../rc.local", "#!/bin/sh\necho 1 >/proc/sys/a\n"),
    ];
    let expected =
        [r#"Timer("t.timer"): sysctl -p"#, r#"Timer("cron"): ip link"#, "Hook: echo 1 /proc/sys/a"];
    assert_eq!(commands(&files, &["t.timer"]), expected);
}
