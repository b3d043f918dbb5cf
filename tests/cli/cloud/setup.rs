use super::{NODE_CONFIG, SYSCONFIG, azure, openshift};
use crate::support::Node;

const PLANE: &str = "control-plane.cloud-provider";

#[test]
fn a_master_gives_both_components_the_provider() {
    snapshot_findings!();
    const PATH: &str = "/etc/origin/master/master-config.yaml";
    const GOOD: &str = "{cloud-provider: [azure], cloud-config: [/etc/azure/azure.conf]}";
    let master = |controllers: &str| {
        let text = format!(
            "kubernetesMasterConfig:\n  apiServerArguments: {GOOD}\n  \
             controllerArguments: {controllers}\noauthConfig: {{clientSecret: canary}}\n"
        );
        azure::on_openshift().put(PATH, text).check()
    };
    azure::on_openshift().check().is(PLANE, "skip");
    master(GOOD).is(PLANE, "pass").quiet_but(&[]);
    let node = azure::on_openshift();
    node.put(PATH, format!("kubernetesMasterConfig: {{apiServerArguments: {GOOD}}}"));
    node.check_with(&["--upgrade-to", "1.30"]).is(PLANE, "fail");
    node.replace(PATH, "{api", &format!("{{controllerArguments: {GOOD}, api"));
    node.replace(NODE_CONFIG, "azure.conf", "typo.conf").check().quiet_but(&["azure.config"]);
    for (controllers, when, says) in [
        ("", "now", "controllerArguments has no cloud-provider"),
        ("{cloud-provider: [azure]}", "now", "no cloud-config"),
        (&GOOD.replace("azure.conf", "other.conf"), "now", "missing"),
        ("{cloud-provider: azure}", "reboot", "not a list"),
        ("*canary", "reboot", "alias"),
    ] {
        master(controllers).has(&format!("{PLANE} fail {when} {PATH}:3"), says).quiet_but(&[PLANE]);
    }
}

const MANIFEST: &str = "/etc/kubernetes/manifests/kube-controller-manager.yaml";

fn master_on_aws() -> Node {
    let node = Node::kubeadm("1.17.5");
    node.extra_args("--cloud-provider=aws --cloud-config=/etc/aws.conf").put("/etc/aws.conf", "");
    node.put(
        MANIFEST,
        "spec:\n  containers:\n  - command:\n    - kube-controller-manager\n    \
         - --cloud-provider=aws\n    args: [--cloud-config, /host/aws.conf]\n    \
         volumeMounts: [{name: etc, mountPath: /host}]\n  \
         volumes: [{name: etc, hostPath: {path: /etc}}]\n",
    );
    node
}

#[test]
fn a_static_pod_mounts_the_providers_file() {
    snapshot_findings!();
    master_on_aws().check().is(PLANE, "pass");
    let report = master_on_aws().replace(MANIFEST, "mountPath: /host", "mountPath: /ho").check();
    report.has(&format!("{PLANE} fail now {MANIFEST}:6"), "no volume");
}

#[test]
fn a_static_pod_follows_the_kubelet_to_an_external_provider() {
    snapshot_findings!();
    let node = master_on_aws();
    node.extra_args("--cloud-provider=external");
    node.check().has(&format!("{PLANE} warn now {MANIFEST}:5"), "external");
    node.replace(MANIFEST, "=aws", "=").check().is(PLANE, "pass");
}

#[test]
fn a_broken_manifest_counts_only_where_a_pod_is_lost() {
    snapshot_findings!();
    let node = Node::kubeadm("1.34.3");
    let manifest = |name: &str| {
        let pod = format!("spec: {{containers: [{{command: [{name}]}}]}}");
        node.put(&format!("/etc/kubernetes/manifests/{name}.yaml"), pod);
    };
    node.put("/etc/kubernetes/manifests/old.yaml", "command: [kube-apiserver");
    manifest("kube-controller-manager");
    node.check().is(PLANE, "fail");
    manifest("kube-apiserver");
    node.check().is(PLANE, "pass");
}

fn infra_node() -> Node {
    let node = openshift("1.11.0", "node1.example.test");
    node.append(SYSCONFIG, "BOOTSTRAP_CONFIG_NAME=node-config-infra\n");
    node.append(NODE_CONFIG, "  node-labels: [node-role.kubernetes.io/infra=true]\n");
    node
}

#[test]
fn the_group_is_read_as_the_sync_pod_reads_it() {
    snapshot_findings!();
    infra_node().check().is("node.group", "pass").quiet_but(&[]);
    infra_node().replace(SYSCONFIG, "node-config-infra", "gpu").check().is("node.group", "pass");
    let report = infra_node().replace(NODE_CONFIG, "io/infra", "io/in fra").check();
    report.is("node.group", "skip").is("kubelet.labels", "fail");
    openshift("1.9.1", "node1.example.test").check().is("node.group", "skip");
    for (from, to, status, says) in [
        ("BOOTSTRAP", "#BOOTSTRAP", "fail", "no node group"),
        ("node-config-infra", "\"node-config-infra\"", "fail", "no ConfigMap"),
        ("infra", "infra\r", "fail", "\\r"),
        ("infra", "infra TOKEN=canary", "fail", "no ConfigMap"),
        ("infra", "infra\nBOOTSTRAP_CONFIG_NAME=gpu", "warn", "takes the first"),
        ("infra", "compute", "warn", "does not ask for the compute role"),
        ("infra", "infra-crio", "warn", "uses Docker"),
    ] {
        let report = infra_node().replace(SYSCONFIG, from, to).check();
        report.has(&format!("node.group {status} now {SYSCONFIG}"), says);
    }
}

#[test]
fn an_edit_that_the_sync_pod_will_undo() {
    snapshot_findings!();
    let node = infra_node();
    node.put("/etc/origin/node/tmp/node-config.yaml", node.text(NODE_CONFIG));
    node.check().is("node.group", "pass");
    node.append(NODE_CONFIG, "  max-pods: ['50']\n")
        .check()
        .has("node.group warn reboot", "replaced");
}

#[test]
fn a_crio_host_needs_a_crio_group() {
    snapshot_findings!();
    let node = infra_node();
    node.remove("/usr/lib/systemd/system/docker.service")
        .remove("/etc/systemd/system/multi-user.target.wants/docker.service")
        .service("crio", "ExecStart=/usr/bin/crio\n");
    let report = node.check();
    report.has("node.runtime fail restart", "docker, which is not installed; found crio");
    report.quiet_but(&["node.runtime"]);
    node.replace(SYSCONFIG, "infra", "infra-crio").append(
        NODE_CONFIG,
        "  container-runtime: [remote]\n  container-runtime-endpoint: [/var/run/crio/crio.sock]\n",
    );
    node.check().is("node.runtime", "pass").quiet_but(&[]);
}

#[test]
fn the_runtime_is_the_endpoints() {
    snapshot_findings!();
    let check = |socket: &str| {
        let flag = format!("--container-runtime-endpoint=unix://{socket}");
        Node::kubeadm("1.34.3").extra_args(&flag).check()
    };
    Node::kubeadm("1.34.3").check().is("node.runtime", "pass");
    check("/run/crio/crio.sock").has("node.runtime fail restart /etc/default/kubelet:1", "crio");
    check("/var/snap/k8s/containerd.sock").is("node.runtime", "skip");
}

#[test]
fn the_runtime_must_not_be_masked() {
    snapshot_findings!();
    let node = Node::kubeadm("1.34.3");
    node.link("/etc/systemd/system/containerd.service", "/dev/null");
    node.check().has("node.runtime fail restart", "masked");
}

#[test]
fn a_copy_asks_no_service() {
    snapshot_findings!();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let node = azure::on_openshift();
    node.replace("/etc/origin/node/node.kubeconfig", "https://api.example.test:6443", &url);
    node.configure(&format!("cloud.metadata_url = '{url}'\ncluster.enabled = true\n"));
    node.check().is("node.registered", "skip").is("azure.instance", "pass").quiet_but(&[]);
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn the_control_plane_is_not_held_to_a_provider_that_is_wrong() {
    snapshot_findings!();
    let report = master_on_aws().extra_args("--cloud-provider=AWS").check();
    report.is("kubelet.cloud-provider", "fail").is(PLANE, "skip");
}

#[test]
fn a_static_pod_with_a_config_of_its_own() {
    snapshot_findings!();
    let node = master_on_aws();
    node.put("/etc/other.conf", "[Global]\n").replace(
        MANIFEST,
        "/host/aws.conf",
        "/host/other.conf",
    );
    node.check().has(&format!("{PLANE} warn now {MANIFEST}:6"), "the kubelet has /etc/aws.conf");
}

#[test]
fn an_infra_node_does_not_ask_for_the_compute_role() {
    snapshot_findings!();
    let both = "infra=true,node-role.kubernetes.io/compute=true";
    let report = infra_node().replace(NODE_CONFIG, "infra=true", both).check();
    report.has("node.group warn now", "asks for the compute role");
}

#[test]
fn a_host_with_no_runtime_at_all() {
    snapshot_findings!();
    let node = Node::kubeadm("1.34.3");
    node.remove("/usr/lib/systemd/system/containerd.service");
    node.check().has("node.runtime fail restart", "no other runtime");
}

#[test]
fn a_copy_of_a_plain_node_says_why_it_skips_each_check() {
    snapshot_findings!();
    let report = Node::kubeadm("1.34.3").check();
    for check in report.quiet_but(&[]).checks() {
        crate::snapshot::record(check);
    }
}
