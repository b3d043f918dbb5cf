//! Every file of a node in turn, replaced by something that is no such file or seeded with secrets.
//! `Run` searches each output for a secret, and for a panic.

use std::{fs, path::Path, process::Command};

use crate::support::Node;

fn node() -> Node {
    let node = Node::kubeadm("1.17.5");
    node.extra_args("--cloud-provider=azure --cloud-config=/etc/kubernetes/azure.json")
        .put("/etc/kubernetes/azure.json", r#"{"useManagedIdentityExtension": true, "subscriptionId": "9d4e7a21-0b3c-4f68-a5d2-1e6c8b9f0a73", "resourceGroup": "rg", "location": "westus"}"#)
        .put("/etc/fstab", "/dev/sda1 / ext4 defaults 0 1\n");
    node
}

fn files(directory: &Path, path: &str) -> Vec<String> {
    let visit = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry.unwrap();
        let path = format!("{path}/{}", entry.file_name().display());
        match entry.file_type().unwrap() {
            kind if kind.is_dir() => files(&entry.path(), &path),
            kind => Vec::from_iter(kind.is_file().then_some(path)),
        }
    };
    fs::read_dir(directory).unwrap().flat_map(visit).collect()
}

/// Files that the kubelet cannot start without.
const VITAL: [&str; 5] = [
    "/usr/lib/systemd/system/kubelet.service",
    "/var/lib/kubelet/config.yaml",
    "/var/lib/kubelet/pki/kubelet-client-current.pem",
    "/etc/kubernetes/kubelet.conf",
    "/etc/kubernetes/azure.json",
];

fn with_each_file(spoil: impl Fn(&Node, &str)) {
    node().check().quiet_but(&[]);
    for path in files(&node().path("/"), "") {
        let node = node();
        spoil(node.remove(&path), &path);
        let report = node.check();
        assert!(!VITAL.contains(&&*path) || report.0["status"] != "pass", "green without {path}");
    }
}

#[test]
fn a_fifo() {
    with_each_file(|node, path| {
        nix::unistd::mkfifo(&node.path(path), nix::sys::stat::Mode::S_IRWXU).unwrap()
    });
}

#[test]
fn a_directory() {
    with_each_file(|node, path| fs::create_dir(node.path(path)).unwrap());
}

#[test]
fn a_loop_of_links() {
    with_each_file(|node, path| _ = node.link(path, path));
}

#[test]
fn bytes_that_are_not_utf8() {
    with_each_file(|node, path| _ = node.put(path, b"\xff\xfe\x00{\x80\n[\xc3=\xf0\x9f"));
}

/// `ulimit` ends a run that reads or expands any of these whole.
#[test]
fn input_past_the_limits_is_refused_under_a_cap_on_memory_and_time() {
    let aliases = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    let bombs = ["[".repeat(1 << 20), "a0: &a0 x\n".to_owned() + &String::from_iter(aliases)];
    let capped = |node: &Node| {
        let mut command = Command::new("sh");
        command.args(["-c", "ulimit -d 262144 && ulimit -t 20 && exec \"$@\"", "sh"]);
        command.args([env!("CARGO_BIN_EXE_nodevet"), "--check", "--kubelet-version", node.version]);
        crate::support::Run::of(command.arg("--root").arg(node.path("/")))
    };
    for path in VITAL {
        let node = node();
        fs::File::create(node.path(path)).unwrap().set_len(1 << 36).unwrap();
        let run = capped(&node);
        assert!(run.code == 3 && run.stdout.contains("larger than 4 MiB"), "{path}: {run:#?}");
    }
    for path in [
        "/var/lib/kubelet/config.yaml",
        "/etc/kubernetes/kubelet.conf",
        "/etc/kubernetes/azure.json",
    ] {
        for bomb in &bombs {
            let run = capped(node().put(path, bomb));
            assert!(run.code == 3 && run.stdout.contains(path), "{path}: {run:#?}");
        }
    }
}

/// Ways in which a secret lands in a file, in the right place or the wrong one.
const PLANTS: [&str; 9] = [
    "# password: canary",
    "password=canary",
    "password: canary",
    "password: \"canary",
    "token: [canary",
    "Environment=HTTPS_PROXY=http://user:canary@proxy.test TOKEN=canary",
    "KUBELET_EXTRA_ARGS=--token=canary --secret canary --manifest-url=http://u:canary@a.test/?t=canary",
    "KUBELET_EXTRA_ARGS=--manifest-url-header=Authorization:canary --v=password=canary",
    "staticPodURLHeader: {Authorization: [canary]}",
];

#[test]
fn a_secret_reaches_no_output_and_no_state() {
    let node = node();
    // A line of /etc/hostname is a name, which findings must be able to show.
    let paths = files(&node.path("/"), "").into_iter().filter(|path| path != "/etc/hostname");
    let originals = Vec::from_iter(paths.map(|path| (node.text(&path), path)));
    let daemon = crate::daemon::Daemon::start(&node, "");
    for (before, path) in &originals {
        for plant in PLANTS {
            fs::write(node.path(path), format!("{before}\n{plant}\n")).unwrap();
            node.check();
            // Shows the change, and stores it.
            node.run(&["drift", "accept"]);
        }
        fs::write(node.path(path), before).unwrap();
    }
    assert_eq!(node.run(&["drift", "show", "--history", "--format", "json"]).code, 0);
    assert!(!daemon.get("/metrics").contains("canary"));
    daemon.stop();
    let state = files(&node.path("/state"), "/state");
    assert!(!state.is_empty() && state.iter().all(|path| !node.text(path).contains("canary")));
}
