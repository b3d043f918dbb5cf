//! containerd's config. `tests/e2e/differential/containerd.py` holds many more edits against the
//! real program.

use super::*;

const FAILS: &str = "runtime.config fail restart";

#[test]
fn names_what_a_power_cut_leaves() {
    snapshot_findings!();
    only(node().put(CONFIG, [0; 300]), FAILS, "is empty but for zero bytes");
    only(node().put(CONFIG, "version = 2\n[plugins.\"io.cont"), FAILS, "cut off");
    only(
        node().put(CONFIG, ""),
        FAILS,
        "is empty, so containerd uses its defaults; then its cgroup",
    );
    only(node().put("/usr/bin/runc", "").chmod("/usr/bin/runc", 0o755), FAILS, "is empty");
    let database = "/var/lib/containerd/io.containerd.metadata.v1.bolt/meta.db";
    only(node().put(database, [0; 8192]), FAILS, "is empty");
    node().put(database, "").check().quiet_but(&[]);
}

#[test]
fn refuses_what_containerd_refuses() {
    snapshot_findings!();
    only(
        node().put(CONFIG, "disabled_plugins = [\"cri\"]\n"),
        &format!("{FAILS} {CONFIG}:1"),
        "cri",
    );
    for (lines, says) in [
        ("BinaryName = \"crun\"", "crun is not in"),
        ("[debug]\nlevel = \"verbose\"", "log level"),
        ("[grpc]\naddress = \"/run/other.sock\"", "the kubelet connects to"),
        ("[metrics]\naddress = \":10250\"", "port of the kubelet's"),
        ("[CRI]\nenable_selinux = \"no\"", "true or false"),
        ("[CRI]\nsandbox_image = \"https://a.test/pause\"", "no valid name"),
        ("[CRI.containerd]\nsnapshotter = \"overlay2\"", "overlay2"),
        ("[CRI.containerd]\ndefault_runtime_name = \"nvidia\"", "nvidia"),
        ("[CRI.registry.configs.a.auth]\npassword = canary", "does not parse"),
    ] {
        only(node().append(CONFIG, &format!("{}\n", lines.replace("CRI", CRI))), FAILS, says);
    }
    only(node().remove("/usr/bin/containerd-shim-runc-v2"), FAILS, "the shim");
}

#[test]
fn each_release_reads_the_file_in_its_own_way() {
    snapshot_findings!();
    let with = |release, edit: &dyn Fn(&Node) -> &Node| {
        let node = with_containerd("1.34.3", release);
        edit(&node);
        node
    };
    only(&with("1.7.24", &|it| it.replace(CONFIG, "version = 2", "version = 3")), FAILS, "too new");
    only(&with("1.7.24", &|it| it.replace(CONFIG, "version = 2", "")), FAILS, "version = 2");
    let mirror = format!("[{CRI}.registry.mirrors.a]\nendpoint = [\"https://u:canary@a.test\"]\n");
    only(&with("2.2.1", &|it| it.append(CONFIG, &mirror)), FAILS, "mirrors");
    with("2.2.2", &|it| it.append(CONFIG, &mirror)).check().quiet_but(&[]);
    fn import(node: &Node) -> &Node {
        node.replace(CONFIG, "version = 2", "version = 2\nimports = [\"/etc/conf.d/*.toml\"]")
            .put("/etc/conf.d/a.toml", format!("version = 2\n[{CRI}]\nenable_cdi = true\n"))
    }
    only(&with("1.7.24", &import), &format!("{FAILS} /etc/conf.d/a.toml:2"), "whole CRI table");
    with("2.1.4", &import).check().quiet_but(&[]);
}

#[test]
fn the_cgroup_drivers_must_agree_unless_the_kubelet_is_told() {
    snapshot_findings!();
    let cgroupfs = |kubelet, release| {
        let node = with_containerd(kubelet, release);
        node.replace(CONFIG, "= true", "= false");
        node
    };
    let fails = format!("runtime.cgroups fail restart {CONFIG}:5");
    only(&cgroupfs("1.34.3", "1.7.24"), &fails, "cgroupfs");
    only(&cgroupfs("1.30.2", "2.1.4"), &fails, "cgroupfs");
    cgroupfs("1.34.3", "2.1.4").check().quiet_but(&[]);
    let node = node();
    node.replace("/var/lib/kubelet/config.yaml", "systemd", "cgroupfs");
    only(&node, "runtime.cgroups fail restart /var/lib/kubelet/config.yaml:3", "systemd");
}

#[test]
fn the_two_must_share_a_version_of_cri() {
    snapshot_findings!();
    only(&with_containerd("1.34.3", "1.5.9"), "runtime.version fail restart", "lacks CRI v1");
    only(&with_containerd("1.22.4", "2.1.4"), "runtime.version fail restart", "v1alpha2");
    let old = with_containerd("1.25.3", "1.5.9-0ubuntu3");
    old.check().quiet_but(&[]);
    old.check_with(&["--upgrade-to", "1.26"]).has("runtime.version fail upgrade", "1.5.9");
}

#[test]
fn a_file_past_a_limit_is_unknown() {
    node().unreadable(CONFIG).check().is("runtime.config", "unknown");
    node().unreadable(NETWORK).check().is("net.cni", "unknown");
}
