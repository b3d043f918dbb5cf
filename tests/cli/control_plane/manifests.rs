use super::{API_SERVER, API_SERVER_POD, CERTIFICATES, MANIFESTS, PKI, master, worker};

const OTHER: &str = "/etc/kubernetes/manifests/helper.yaml";
const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: helper}\n\
                   spec:\n  containers: [{name: c, image: i}]\n";

#[test]
fn a_backup_is_read_unless_it_is_hidden() {
    snapshot_findings!();
    let node = master().0;
    node.put("/etc/kubernetes/manifests/.kube-apiserver.yaml.swp", "\0")
        .put("/etc/kubernetes/manifests/old/kube-apiserver.yaml", API_SERVER_POD);
    node.check().is(MANIFESTS, "pass");
    let (before, after) = (API_SERVER.replace(".yaml", "-old.yaml"), format!("{API_SERVER}.bak"));
    for (backup, winner) in [(&before, API_SERVER), (&after, &after)] {
        let report = node.put(backup, API_SERVER_POD).check();
        report.has(&format!("{MANIFESTS} warn now {backup}"), &format!("runs the one in {winner}"));
        node.remove(backup);
    }
    node.put(&after, "").check().has(&format!("{MANIFESTS} warn now {after}"), "is empty");
}

#[test]
fn a_control_plane_pod_that_is_refused_fails_once() {
    snapshot_findings!();
    for (text, says) in [
        ("", "is empty"),
        (&"\0".repeat(99), "is zeroed"),
        (&API_SERVER_POD[..200], "cut off"),
        (&API_SERVER_POD.replace("    image", "\timage"), "does not parse"),
        (&API_SERVER_POD.replace("{name: certs, host", "{name: pki, host"), "names no volume"),
    ] {
        let report = master().0.put(API_SERVER, text).check();
        report.has(&format!("{MANIFESTS} fail now {API_SERVER}"), says).is(CERTIFICATES, "pass");
        assert_ne!(report.get("control-plane.cloud-provider")["status"], "fail");
    }
    master().0.unreadable(API_SERVER).check().is(MANIFESTS, "unknown");
}

#[test]
fn a_workers_pods_are_judged_by_its_kubelets_version() {
    snapshot_findings!();
    let with_account = format!("{POD}  serviceAccountName: helper\n");
    let [old, new] = ["1.33.4", "1.34.3"].map(worker);
    old.put(OTHER, &with_account).check().is(MANIFESTS, "pass");
    let report = old.check_with(&["--upgrade-to", "1.34"]);
    report.has(&format!("{MANIFESTS} warn upgrade {OTHER}:6"), "ServiceAccount");
    new.put(OTHER, &with_account).check().has(&format!("{MANIFESTS} warn now {OTHER}:6"), "1.34");
    new.extra_args("--feature-gates=PreventStaticPodAPIReferences=false")
        .check()
        .is(MANIFESTS, "pass");
    let report = new.put(OTHER, format!("{POD}---\n{POD}")).check();
    report.has(&format!("{MANIFESTS} warn now {OTHER}:7"), "first pod");
    new.link(OTHER, "/gone").check().has(&format!("{MANIFESTS} warn now {OTHER}"), "nowhere");
}

#[test]
fn a_flags_file_is_mounted_and_there() {
    snapshot_findings!();
    const POLICY: &str = "/etc/kubernetes/audit.yaml";
    let node = master().0;
    let has = |line: u32, says| {
        let report = node.check();
        report.has(&format!("{MANIFESTS} fail reboot {API_SERVER}:{line}"), says);
        assert_eq!(report.get(MANIFESTS)["findings"].as_array().unwrap().len(), 1);
        report.is(CERTIFICATES, "pass");
    };
    node.replace(API_SERVER, "oidc-client-secret=canary", &format!("audit-policy-file={POLICY}"));
    has(12, "no hostPath volume");
    node.replace(API_SERVER, "Mounts: [", &format!("Mounts: [{{name: a, mountPath: {POLICY}}}, "))
        .append(
            API_SERVER,
            &format!("  - {{name: a, hostPath: {{path: {POLICY}, type: File}}}}\n"),
        );
    has(20, "does not exist");
    node.put(POLICY, "");
    has(12, "is empty");
    node.put(POLICY, "kind: Policy\n").check().is(MANIFESTS, "pass");
    node.remove(&format!("{PKI}/apiserver.crt"));
    has(10, "does not exist");
}

#[test]
fn the_kubelet_must_be_told_of_the_directory() {
    snapshot_findings!();
    let node = master().0;
    node.replace("/var/lib/kubelet/config.yaml", "staticPodPath", "#");
    node.check().has(&format!("{MANIFESTS} fail restart"), "no static pod path");
    node.extra_args("--pod-manifest-path=/etc/kubernetes/manifests/").check().is(MANIFESTS, "pass");
}
