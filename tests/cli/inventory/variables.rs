//! The installer's own sanity checks, and the choice of release.

use serde_json::{Value, json};

use super::{Listing, vaulted};

#[test]
fn each_fault_is_caught_and_its_look_alike_is_not() {
    snapshot_findings!();
    let htpasswd = |key: &str| json!([{"kind": "HTPasswdPasswordIdentityProvider", key: "canary"}]);
    for (key, bad, good) in [
        ("openshift_deployment_type", json!("enterprise"), json!("origin")),
        ("openshift_release", json!("3.11-beta"), json!(3.11)),
        ("openshift_pkg_version", json!("3.11.0"), json!("-3.11*")),
        ("openshift_image_tag", json!("stable"), json!("latest")),
        ("openshift_use_calico", json!("yes"), json!("false")),
        ("openshift_metrics_storage_kind", json!("nfs"), json!("dynamic")),
        ("openshift_master_identity_providers", htpasswd("filename"), htpasswd("name")),
        ("openshift_master_htpasswd_users", json!("{'a': 'canary"), json!("{\"a\": \"canary\"}")),
    ] {
        Listing::sound("3.11").set(key, bad).gives("variables fail", key);
        Listing::sound("3.11").set(key, good).is_clean();
    }
}

#[test]
fn all_faults_come_in_one_pass() {
    snapshot_findings!();
    let keys = ["openshift_set_node_ip", "oreg_url_node", "openshift_hosted_metrics_deploy"];
    let listing =
        keys.iter().fold(Listing::sound("3.11"), |listing, key| listing.set(key, "canary"));
    let report = listing.check();
    for key in keys {
        report.has("inventory.variables fail now", key);
    }
}

#[test]
fn a_variable_is_judged_by_the_release() {
    snapshot_findings!();
    for (key, statuses) in [
        ("openshift_node_kubelet_args", ["pass", "warn", "fail"]),
        ("openshift_set_node_ip", ["pass", "fail", "fail"]),
        ("openshift_logging_fluentd_image_prefix", ["pass", "fail", "pass"]),
    ] {
        for (release, status) in ["3.9", "3.10", "3.11"].into_iter().zip(statuses) {
            Listing::sound(release).set(key, json!({})).check().is("inventory.variables", status);
        }
    }
}

#[test]
fn secrets_are_measured_and_never_shown() {
    snapshot_findings!();
    let with = |auth: Value, encryption: Value| {
        let listing = Listing::sound("3.11").set("openshift_master_session_auth_secrets", auth);
        listing.set("openshift_master_session_encryption_secrets", encryption)
    };
    let secret = |length: usize| json!([format!("{:-<length$}", "canary")]);
    with(secret(32), secret(24)).is_clean();
    with(secret(31), secret(24)).gives("variables fail", "shorter than 32");
    with(secret(32), secret(25)).gives("variables fail", "16, 24 or 32");
    with(secret(32), json!([])).gives("variables fail", "one length");
    with(json!([vaulted()]), secret(24)).gives("variables unknown", "vaulted");
}

#[test]
fn registries_need_a_password_and_a_place_in_the_allowed_list() {
    snapshot_findings!();
    let enterprise =
        Listing::sound("3.11").set("openshift_deployment_type", "openshift-enterprise");
    enterprise.gives("variables fail", "oreg_auth_password");
    enterprise.clone().set("oreg_url", "mirror.test/ose-${component}").is_clean();
    enterprise.set("oreg_auth_password", vaulted()).is_clean();
    let allowed = "openshift_master_image_policy_allowed_registries_for_import";
    let listing = Listing::sound("3.11").set(allowed, json!(["*.example.test:443"]));
    let from = |prefix| listing.clone().set("openshift_logging_image_prefix", prefix);
    from("images.example.test:5000/ose-").is_clean();
    from("images.other.test/ose-").gives("variables fail", "does not allow");
}

#[test]
fn an_unquoted_3_10_is_still_judged_as_3_10() {
    snapshot_findings!();
    let listing = Listing::sound("3.10").set("openshift_release", 3.1);
    listing.gives("variables fail", "without quotes").is("inventory.node-group", "pass");
}

#[test]
fn with_no_release_only_what_turns_on_it_is_unknown() {
    snapshot_findings!();
    let unnamed = Listing::sound("3.11").set("openshift_release", Value::Null);
    unnamed.is_clean();
    unnamed.clone().set("openshift_set_node_ip", true).gives("variables fail", "set_node_ip");
    let disputed = unnamed.set("oreg_url_node", "x");
    disputed.gives("variables unknown", "--release");
    disputed.check_with(&["--release", "3.10"]).quiet_but(&[]);
    disputed.set("openshift_image_tag", "v3.11.0").gives("variables fail", "oreg_url_node");
}

#[test]
fn each_fault_has_its_own_advice() {
    snapshot_findings!();
    for (key, value, says) in [
        ("openshift_deployment_type", json!("origin # free"), "a comment after it"),
        ("openshift_deployment_type", Value::Null, "is not set"),
        ("openshift_master_session_encryption_secrets", json!(["canary"]), "is set without"),
        ("oreg_auth_credentials_replace", json!(true), "refuses"),
        ("logging_ops_hostname", json!("a"), "refuses"),
        ("openshift_hosted_logging_deploy", json!(true), "refuses"),
        ("openshift_hosted_logging_storage_host", json!("a"), "refuses"),
    ] {
        Listing::sound("3.11").set(key, value).gives("variables fail", says);
    }
}

#[test]
fn a_map_may_be_python_in_quotes_and_a_variable_may_name_another() {
    let labels = "{'region': 'infra', u'ssd': True, 'note': \"it's\",}";
    Listing::sound("3.9").on("infra1", "openshift_node_labels", labels).is_clean();
    let aliased = Listing::sound("3.9").set("openshift_deployment_type", "{{ kind }}");
    aliased.clone().set("kind", "origin").is_clean();
    aliased
        .clone()
        .set("kind", "other")
        .gives("variables fail", "not one that the installer knows");
    aliased.set("kind", "{{ kind }}").check().is("inventory.variables", "unknown");
}

#[test]
fn from_3_2_the_default_selector_spares_the_namespace_default() {
    let listing = Listing::sound("3.4").set("osm_default_node_selector", "region=compute");
    listing.check().is("inventory.selectors", "pass");
    listing.check_with(&["--release", "3.1"]).is("inventory.selectors", "fail");
}
