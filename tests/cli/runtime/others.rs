//! CRI-O, Docker, and the containerd of k3s.

use super::*;

const FLAGS: &str = "/var/lib/kubelet/kubeadm-flags.env";
const FAILS: &str = "runtime.config fail restart";

fn with_crio() -> Node {
    let node = node();
    install(&node, "/usr/bin", "crio");
    package(&node, "cri-o", "1.34.1-1.1");
    node.service("crio", "ExecStart=/usr/bin/crio\n")
        .replace(FLAGS, "/run/containerd/containerd.sock", "/var/run/crio/crio.sock")
        .put("/etc/crio/crio.conf.d/10-own.conf", "[crio.runtime]\ndefault_runtime = \"runc\"\n");
    node
}

#[test]
fn crio_reads_every_file_among_its_drop_ins() {
    snapshot_findings!();
    with_crio().check().is("runtime.config", "pass").quiet_but(&[]);
    let later = "/etc/crio/crio.conf.d/10-own.conf.bak";
    for (text, says) in [
        ("our notes\n", "does not parse"),
        ("[crio.runtime]\ndefault_runtime = \"kata\"\n", "no table"),
        ("[crio.runtime]\ndefault_runtime = \"crun\"\n", "crun is not in"),
        ("[crio.runtime]\nconmon_cgroup = \"own\"\n", "conmon"),
        ("[crio.runtime]\npids_limit = \"9\"\n", "whole number"),
    ] {
        only(with_crio().put(later, text), &format!("{FAILS} {later}"), says);
    }
    only(with_crio().put("/etc/containers/registries.conf", [0; 9]), FAILS, "is empty");
    only(with_crio().put("/etc/cni/net.d/05-a.conf", ""), "net.cni warn now", NETWORK);
    let node = with_crio();
    package(&node, "cri-o", "1.31.2");
    only(&node, "runtime.version warn restart", "1.31.2");
}

#[test]
fn docker_refuses_unknown_keys_and_those_of_its_flags() {
    snapshot_findings!();
    let with = |json: &str| {
        let node = node();
        package(&node, "cri-dockerd", "0.3.15");
        node.service("docker", "ExecStart=/usr/bin/dockerd -H fd://\n")
            .service(
                "cri-docker",
                "ExecStart=/usr/bin/cri-dockerd --container-runtime-endpoint fd://\n",
            )
            .replace(FLAGS, "/run/containerd/containerd.sock", "/run/cri-dockerd.sock")
            .put("/etc/docker/daemon.json", json);
        node
    };
    let driver = |name| format!(r#"{{"exec-opts": ["native.cgroupdriver={name}"]}}"#);
    with(&driver("systemd")).check().is("net.cni", "pass").quiet_but(&[]);
    with("").check().quiet_but(&[]);
    only(&with(&driver("cgroupfs")), "runtime.cgroups fail restart", "cgroupfs");
    only(&with(r#"{"hosts": ["tcp://:2375"]}"#), FAILS, "also given as a flag");
    only(&with(r#"{"canary": 1}"#), FAILS, "no such key");
    only(&with("{\"debug\": true,}\n"), FAILS, "does not parse");
}

#[test]
fn k3s_makes_the_config_of_a_template() {
    snapshot_findings!();
    const TEMPLATE: &str = "/var/lib/rancher/k3s/agent/etc/containerd/config-v3.toml.tmpl";
    let with = |path: &str, text: &str| {
        let node = Node::empty("1.33.4");
        node.service("k3s-agent", "ExecStart=/usr/local/bin/k3s agent\n").put(path, text);
        node.check_with(&["--only", "runtime"])
    };
    let runtimes = "plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes";
    let added = |name| {
        format!("{{{{ template \"base\" . }}}}\n[{runtimes}.{name}]\nruntime_type = 'a.b'\n")
    };
    with(TEMPLATE, &added("kata")).is("runtime.config", "pass").quiet_but(&[]);
    with(TEMPLATE, &added("runc")).has(&format!("{FAILS} {TEMPLATE}:2"), "has this table already");
    with(TEMPLATE, "").has(FAILS, "is empty");
    with(TEMPLATE, "{{ if .A }}\n").has(FAILS, "end");
    with(TEMPLATE, "root = {{ .Root }}\n").is("runtime.config", "unknown");
    with("/etc/rancher/k3s/registries.yaml", "configs: {password: canary\n")
        .has(FAILS, "not parse");
    let mirror = |endpoint| format!("mirrors:\n  docker.io:\n    endpoint: {endpoint}\n");
    with("/etc/rancher/k3s/registries.yaml", &mirror("https://canary")).has(FAILS, "a list");
    with("/etc/rancher/k3s/registries.yaml", &mirror("[https://a]")).quiet_but(&[]);
}
