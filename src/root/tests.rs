use std::os::unix::fs::symlink;

use super::*;

fn cause(root: &Root, path: &str) -> Cause {
    root.read(path, Format::Opaque).err().unwrap().cause
}

#[test]
fn links_stay_inside_a_copy() {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("etc")).unwrap();
    fs::write(dir.path().join("etc/passwd"), "inside").unwrap();
    symlink("/etc/passwd", dir.path().join("absolute")).unwrap();
    symlink("../../../../../../etc", dir.path().join("up")).unwrap();
    symlink(NULL, dir.path().join("masked")).unwrap();
    let root = Root::copy(dir.path());
    for path in ["/absolute", "/up/passwd", "/../../etc/passwd", "/nowhere/../absolute"] {
        assert_eq!(root.read(path, Format::Opaque).unwrap().text(), "inside", "{path}");
    }
    assert_eq!(root.read("/masked", Format::Unit).unwrap().text(), "");
    assert_eq!(root.link_target("/absolute").unwrap().unwrap(), "/etc/passwd");
    assert_eq!(root.resolve("/up/passwd").unwrap().links, ["/up"]);
}

#[test]
fn says_what_stands_in_a_files_place() {
    let dir = tempfile::tempdir().unwrap();
    nix::unistd::mkfifo(&dir.path().join("fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    symlink("loop", dir.path().join("loop")).unwrap();
    fs::File::create(dir.path().join("huge")).unwrap().set_len(1 << 40).unwrap();
    let root = Root::copy(dir.path());
    assert_eq!(cause(&root, "/fifo"), Cause::NotAFile(Special::Fifo));
    assert_eq!(cause(&root, "/"), Cause::NotAFile(Special::Directory));
    assert_eq!(cause(&root, "/loop"), Cause::NotAFile(Special::LinkLoop));
    assert_eq!(cause(&Root::this_machine(), "/dev/zero"), Cause::NotAFile(Special::Device));
    assert_eq!(cause(&root, "/huge"), Cause::Unseen("larger than 4 MiB".into()));
}

#[test]
fn a_copy_does_not_prove_every_absence() {
    let dir = tempfile::tempdir().unwrap();
    symlink("run/resolv.conf", dir.path().join("link")).unwrap();
    let image = Root::copy(dir.path());
    assert_eq!(cause(&image, "/etc/hosts"), Cause::Absent);
    assert_eq!(cause(&image, "/link"), Cause::NotCopied);
    assert!(image.seen().files.contains_key("/etc/hosts"));
    fs::create_dir(dir.path().join("sos_commands")).unwrap();
    assert_eq!(cause(&Root::copy(dir.path()), "/etc/hosts"), Cause::NotCopied);
}

#[test]
fn a_live_node_under_another_directory_is_read_there() {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir(dir.path().join("etc")).unwrap();
    fs::write(dir.path().join("etc/passwd"), "inside").unwrap();
    symlink("/etc/passwd", dir.path().join("link")).unwrap();
    let root = Root::running_at(dir.path());
    assert_eq!(root.read("/link", Watch::No).unwrap().text(), "inside");
    assert_eq!(cause(&root, "/run/nothing"), Cause::Absent);
    assert_eq!(root.socket("/run/bus").unwrap(), dir.path().join("run/bus"));
    assert!(Root::copy(dir.path()).live().is_err());
}

#[test]
fn the_probe_that_knows_a_files_format_decides_it() {
    let watches = [Watch::Wake, Format::Opaque.into(), Format::Ini.into(), Format::Unit.into()];
    for order in [[0, 1, 2, 3], [3, 2, 1, 0]] {
        let root = Root::this_machine();
        order.into_iter().for_each(|index| root.watch("/a", watches[index]));
        assert_eq!(root.seen().files["/a"], Watch::Drift(Format::Unit));
    }
}
