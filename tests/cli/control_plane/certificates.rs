use super::{API_SERVER, CERTIFICATES, MANIFESTS, PKI, Pair, YEAR, master, openshift, rancher};

const SERVING: &str = "/etc/kubernetes/pki/apiserver";
const SCHEDULER: &str = "/etc/kubernetes/scheduler.conf";

fn found(status: &str, path: &str) -> String {
    format!("{CERTIFICATES} {status} {path}")
}

#[test]
fn warns_thirty_days_before_the_end_and_once_for_a_batch() {
    snapshot_findings!();
    let (node, ca) = master();
    let at = format!("{SERVING}.crt");
    let with = |days| Pair::new(days, Some(&ca)).put(&node, SERVING).check();
    with(31).is(CERTIFICATES, "pass");
    with(29).has(&found("warn now", &at), "expires");
    with(-1).has(&found("fail now", &at), "expired");
    let expired = Pair::new(-1, Some(&ca)).kubeconfig(&ca);
    node.put("/etc/kubernetes/admin.conf", &expired);
    with(YEAR).has(&found("warn now", "/etc/kubernetes/admin.conf"), "expired");
    node.put(SCHEDULER, &expired);
    let report = with(-1);
    report.has(&found("fail now", &at), "scheduler.conf, admin.conf");
    assert_eq!(report.get(CERTIFICATES)["findings"].as_array().unwrap().len(), 1);
}

#[test]
fn of_a_bundle_the_ca_in_use_counts() {
    snapshot_findings!();
    let ((node, _), ending) = (master(), Pair::new(9, None));
    let path = format!("{PKI}/etcd/ca.crt");
    Pair::new(YEAR, Some(&ending)).put(&node, &format!("{PKI}/etcd/server"));
    node.put(&path, Pair::new(YEAR, None).certificate + &ending.certificate);
    node.check().has(&found("warn now", &path), "expires");
}

#[test]
fn names_what_a_power_cut_leaves() {
    snapshot_findings!();
    for path in [&format!("{SERVING}.crt"), &format!("{SERVING}.key"), SCHEDULER] {
        let node = master().0;
        let whole = node.text(path);
        for (text, says) in [
            ("", "is empty"),
            (&"\0".repeat(99), "is zeroed"),
            (&whole[..whole.len() - 62], "cut off"),
        ] {
            let report = node.put(path, text).check();
            report.has(&found("fail reboot", path), says).is(MANIFESTS, "pass");
        }
    }
    let (node, key) = (master().0, format!("{PKI}/ca.key"));
    node.put(&key, "").check().has(&found("warn now", &key), "is empty");
    master().0.unreadable(SCHEDULER).check().is(CERTIFICATES, "unknown");
}

#[test]
fn each_is_from_its_ca_and_has_its_key() {
    snapshot_findings!();
    let ((node, ca), other) = (master(), Pair::new(YEAR, None));
    let report = Pair::new(YEAR, Some(&other)).put(&node, SERVING).check();
    report.has(&found("fail now", &format!("{SERVING}.crt")), "not from the CA");
    let report =
        node.put(&format!("{SERVING}.crt"), Pair::new(YEAR, Some(&ca)).certificate).check();
    report.has(&found("fail reboot", &format!("{SERVING}.key")), "not that of");
    let report = other.put(&master().0, &format!("{PKI}/ca")).check();
    report.has(&found("fail now", &format!("{PKI}/ca.crt")), "signed none");
    assert_eq!(report.get(CERTIFICATES)["findings"].as_array().unwrap().len(), 1);
}

#[test]
fn the_manifest_says_which_certificate_is_served_and_where() {
    snapshot_findings!();
    let (node, public) = (master().0, Pair::new(YEAR, None));
    node.replace(API_SERVER, "192.0.2.11", "192.0.2.12");
    node.check().has(&found("warn now", &format!("{SERVING}.crt")), "192.0.2.12");
    Pair::new(YEAR, Some(&public)).put(&node, &format!("{PKI}/public"));
    node.put(&format!("{SERVING}.crt"), "").replace(API_SERVER, "pki/apiserver", "pki/public");
    node.check().is(CERTIFICATES, "pass");
}

#[test]
fn k3s_and_rke2_renew_at_a_start_but_not_a_ca() {
    snapshot_findings!();
    for product in ["k3s", "rke2"] {
        let (node, ca) = (rancher(product), Pair::new(YEAR, None));
        node.check().is(CERTIFICATES, "skip");
        let [signer, serving] =
            ["server-ca", "serving-kube-apiserver"].map(|name| format!("/data/server/tls/{name}"));
        let with = |ca: &Pair, days| {
            Pair::new(days, Some(ca)).put(ca.put(&node, &signer), &serving).check()
        };
        with(&ca, YEAR).is(CERTIFICATES, "pass");
        with(&ca, -1).has(&found("warn now", &format!("{serving}.crt")), "expired");
        with(&Pair::new(-1, None), YEAR)
            .has(&found("fail now", &format!("{signer}.crt")), "expired");
        with(&ca, YEAR);
        let path = format!("{serving}.crt");
        node.put(&path, "").check().has(&found("fail restart", &path), "is empty");
    }
}

#[test]
fn openshift_has_playbooks_and_certificates_that_its_config_names() {
    snapshot_findings!();
    for version in ["1.7.6", "1.11.0"] {
        let (node, ca) = (openshift(version), Pair::new(YEAR, None));
        ca.put(&node, "/etc/origin/master/ca");
        for (stem, days) in [
            ("/etc/origin/master/master.server", 20),
            ("/etc/etcd/peer", 10),
            ("/etc/origin/master/named/public", 5),
        ] {
            Pair::new(days, Some(&ca)).put(&node, stem);
            node.check().has(&found("warn now", &format!("{stem}.crt")), "expires");
        }
    }
}
