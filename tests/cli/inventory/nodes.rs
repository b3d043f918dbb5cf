//! Names, node groups, runtimes and selectors.

use serde_json::json;

use super::{Listing, vaulted};

const NAME: &str = "openshift_hostname";
const INFRA: &str = "node-role.kubernetes.io/infra=true";
const MASTER: &str = "node-role.kubernetes.io/master=true";

#[test]
fn a_name_must_be_valid_once_it_is_lower_cased() {
    snapshot_findings!();
    let named = |name: &str| Listing::sound("3.7").on("node1", NAME, name);
    named("app_1").gives("hostname fail", "node1 (app_1)");
    named("localhost").gives("hostname fail", "name for itself");
    named(&"a".repeat(64)).gives("hostname fail", "63");
    named("INFRA1").gives("hostname fail", "named infra1. Hosts: infra1, node1");
    named("node1 ansible_become_pass=canary").gives("hostname fail", "node1 …");
    named("{{ ansible_fqdn }}").gives("hostname unknown", NAME);
    for name in ["Node1.Example.Test", "192.0.2.7", &"a".repeat(63)] {
        named(name).is_clean();
    }
}

#[test]
fn an_alias_is_no_node_name() {
    snapshot_findings!();
    let mut listing = Listing::sound("3.11").grouped("app_1", "node-config-compute");
    listing.0["nodes"]["hosts"][2] = "app_1".into();
    listing.gives("hostname warn", "app_1");
    listing.on("app_1", "ansible_host", "192.0.2.7").is_clean();
}

#[test]
fn the_name_override_is_for_upgrades_and_azure() {
    snapshot_findings!();
    let mut listing = Listing::sound("3.11").on("node1", "openshift_kubelet_name_override", "old");
    listing.gives("hostname warn", "only an upgrade");
    let on_azure = listing.clone().set("openshift_cloudprovider_kind", "azure");
    on_azure.check().is("inventory.hostname", "pass");
    listing.0["new_nodes"] = json!({"hosts": ["node1"]});
    listing.gives("hostname fail", "new node");
}

#[test]
fn one_cause_is_one_finding_however_many_hosts_have_it() {
    snapshot_findings!();
    let mut listing = Listing::sound("3.11");
    let hosts = listing.0["nodes"]["hosts"].as_array_mut().unwrap();
    hosts.extend((0..500).map(|n| format!("app{n:03}").into()));
    let report = listing.gives("node-group fail", "500 hosts: app000, app001");
    assert_eq!(report.get("inventory.node-group")["findings"].as_array().unwrap().len(), 1);
    report.is("inventory.runtime", "skip").is("inventory.selectors", "skip");
}

/// Red Hat bug 1571194.
#[test]
fn infra_nodes_stay_infra_across_the_upgrade_to_3_10() {
    snapshot_findings!();
    let report = Listing::sound("3.9").check_with(&["--release", "3.10"]);
    report.has("inventory.node-group fail now", "compute node too. Host: infra1");
    let labelled = Listing::sound("3.10").region("infra1", "infra");
    labelled.check().is("inventory.node-group", "pass");
    for (group, says) in [("compute", "lacks the infra role"), ("all-in-one", "the compute role")] {
        let listing = labelled.clone().grouped("infra1", &format!("node-config-{group}"));
        listing.check().has("inventory.node-group fail now", says);
    }
    Listing::sound("3.10").is_clean();
}

/// Red Hat bug 1661232.
#[test]
fn openstack_group_names_count_only_for_all() {
    snapshot_findings!();
    const KEY: &str = "openshift_openstack_master_group_name";
    let crio = Listing::sound("3.11").provisioned().of("masters", "openshift_use_crio", true);
    let crio = crio.of("masters", "openshift_use_crio_only", true);
    for group in ["masters", "OSEv3"] {
        let report = crio.clone().of(group, KEY, "node-config-master-crio").check();
        report.has("inventory.node-group fail now", &format!("{KEY} is set for the group {group}"));
        report.has("inventory.runtime fail now", "node-config-master uses Docker");
    }
    let by_group =
        crio.clone().of("masters", "openshift_node_group_name", "node-config-master-crio");
    by_group.check().has("inventory.node-group fail now", "overrides that");
    let repaired = crio.of("all", KEY, "node-config-master-crio");
    repaired.grouped("master1", "node-config-master-crio").is_clean();
    // In a static inventory, that is how one sets a default.
    Listing::sound("3.11")
        .of("nodes", "openshift_node_group_name", "node-config-compute")
        .is_clean();
}

#[test]
fn own_node_groups_replace_the_defaults_and_must_be_well_formed() {
    snapshot_findings!();
    let with = |groups| Listing::sound("3.11").set("openshift_node_groups", groups);
    let master = json!({"name": "node-config-master", "labels": [MASTER]});
    let infra = json!({"name": "node-config-infra", "labels": [INFRA]});
    let compute = json!({"name": "node-config-compute", "labels": []});
    with(json!([master, infra, compute])).is_clean();
    with(json!([master, infra])).gives("node-group fail", "node-config-compute is not defined");
    with(json!([master, infra, compute, infra])).gives("node-group fail", "twice");
    with(json!([master, infra, {"name": "node-config-compute", "labels": "a=b"}]))
        .gives("node-group fail", "no list of labels");
    with(json!("[{'name': ")).gives("node-group fail", "not a list");
    with(json!([infra, compute]))
        .grouped("master1", "node-config-infra")
        .gives("node-group fail", MASTER);
    let report = with(json!("{{ mine }}")).check();
    report.is("inventory.node-group", "unknown").is("inventory.selectors", "unknown");
    assert_eq!(report.0["status"], "unknown");
}

#[test]
fn the_group_and_the_packages_must_agree_on_the_runtime() {
    snapshot_findings!();
    let sound = Listing::sound("3.11");
    let crio = |listing: &Listing| listing.clone().on("node1", "openshift_use_crio", "true");
    let only = |listing: &Listing| listing.clone().on("node1", "openshift_use_crio_only", "yes");
    only(&sound).gives("runtime fail", "no CRI-O is installed");
    crio(&sound).gives("runtime warn", "uses Docker");
    only(&crio(&sound)).gives("runtime fail", "leaves out. Host: node1");
    let in_group = sound.clone().grouped("node1", "node-config-compute-crio");
    in_group.gives("runtime fail", "uses CRI-O");
    only(&crio(&in_group)).is_clean();
    in_group.set("openshift_use_crio", vaulted()).gives("runtime unknown", "vaulted");
    for edits in [
        json!("{{ openshift_node_group_edits_crio }}"),
        json!([{"key": "kubeletArguments.container-runtime", "value": ["remote"]}]),
    ] {
        let groups = json!([{"name": "mine", "labels": [MASTER, INFRA], "edits": edits}]);
        let listing = sound.clone().set("openshift_node_groups", groups);
        let listing =
            ["master1", "infra1", "node1"].iter().fold(listing, |l, h| l.grouped(h, "mine"));
        listing.gives("runtime fail", "mine uses CRI-O");
        listing.set("openshift_use_crio", true).is_clean();
    }
}

/// Red Hat bug 1286375.
#[test]
fn the_default_selector_clashes_only_where_the_namespace_has_none() {
    snapshot_findings!();
    let clash =
        |release| Listing::sound(release).set("osm_default_node_selector", "region=primary");
    let report = clash("3.1").gives("selectors fail", "the router and the registry");
    assert_eq!(report.get("inventory.selectors")["findings"].as_array().unwrap().len(), 1);
    Listing::sound("3.1").is_clean();
    clash("3.7").is_clean();
    clash("3.7")
        .set("openshift_default_projects", json!({"logging": {"default_node_selector": ""}}))
        .gives("selectors fail", "region=primary");
    Listing::sound("3.1")
        .set("osm_default_node_selector", "zone=east")
        .gives("selectors fail", "no node matches region=infra,zone=east");
    let routers = json!([{"name": "edge", "namespace": "edge", "selector": INFRA}]);
    Listing::sound("3.11")
        .set("openshift_hosted_routers", routers)
        .gives("selectors fail", "compute=true, the selector of the router edge");
}

#[test]
fn a_schedulable_node_must_match() {
    snapshot_findings!();
    let none = |release| Listing::sound(release).region("infra1", "primary");
    none("3.7").gives("selectors fail", "no node matches region=infra");
    none("3.7").set("openshift_hosted_infra_selector", "region=primary").is_clean();
    none("3.7").set("openshift_hosted_infra_selector", "").is_clean();
    none("3.7").region("node1", "{{ mine }}").gives("selectors unknown", "openshift_node_labels");
    none("3.7").region("master1", "infra").gives("selectors fail", "unschedulable");
    none("3.7").region("master1", "infra").on("master1", "openshift_schedulable", true).is_clean();
    none("3.9").region("master1", "infra").is_clean();
    let unmanaged = none("3.7").set("openshift_hosted_manage_router", false);
    unmanaged.gives("selectors fail", "selector of the registry");
    let unmanaged = unmanaged.set("openshift_hosted_manage_registry", "False");
    unmanaged.check().is("inventory.selectors", "skip");
    let set = |key, value| Listing::sound("3.11").set(key, value);
    set("openshift_router_selector", "region=infra").gives("selectors fail", "of the router");
    set("openshift_router_selector", "infra").gives("selectors fail", "no selector");
    set("openshift_hosted_router_replicas", "2").gives("selectors warn", "2 routers");
    set("openshift_router_selector", "a=b")
        .set("openshift_hosted_router_selector", INFRA)
        .is_clean();
    let unread = Listing::sound("3.6").set("openshift_router_selector", "a=b");
    unread.gives("selectors warn", "does not read");
}

#[test]
fn a_groups_node_group_must_reach_some_host() {
    snapshot_findings!();
    let masters = |name| Listing::sound("3.11").of("masters", "openshift_node_group_name", name);
    masters("node-config-master-crio").gives("node-group warn", "group masters");
    masters("node-config-master").is_clean();
}

#[test]
fn a_variable_in_a_hosts_place() {
    snapshot_findings!();
    let mut listing = Listing::sound("3.7");
    listing.0["nodes"]["hosts"][2] = "password=canary".into();
    listing.gives("hostname fail", "a variable stands").is("inventory.node-group", "skip");
}

#[test]
fn a_public_name_has_a_limit() {
    snapshot_findings!();
    let listing = Listing::sound("3.11").on("node1", "openshift_public_hostname", "a".repeat(64));
    listing.gives("hostname fail", "63 characters");
}

#[test]
fn a_cluster_with_no_docker_is_noted() {
    snapshot_findings!();
    let mut listing =
        Listing::sound("3.11").set("openshift_use_crio", true).set("openshift_use_crio_only", true);
    for (host, role) in [("master1", "master"), ("infra1", "infra"), ("node1", "compute")] {
        listing = listing.grouped(host, &format!("node-config-{role}-crio"));
    }
    listing.check().has("inventory.runtime pass now", "no node gets Docker");
}

#[test]
fn an_own_group_may_have_no_counterpart_for_crio() {
    snapshot_findings!();
    let groups = json!([{"name": "mine", "labels": [MASTER, INFRA]}]);
    let mut listing = Listing::sound("3.11").set("openshift_node_groups", groups);
    for host in ["master1", "infra1", "node1"] {
        listing = listing.grouped(host, "mine");
    }
    listing.set("openshift_use_crio", true).gives("runtime warn", "mine uses Docker");
}

#[test]
fn a_label_that_the_kubelet_sets_cannot_be_seen() {
    snapshot_findings!();
    let listing =
        Listing::sound("3.11").set("openshift_router_selector", "kubernetes.io/hostname=infra1");
    listing.gives("selectors unknown", "no inventory shows");
}

#[test]
fn an_inventory_without_hosts_has_nothing_to_judge() {
    snapshot_findings!();
    let mut listing = Listing::sound("3.11");
    listing.0["_meta"]["hostvars"] = json!({});
    for group in ["masters", "nodes"] {
        listing.0[group]["hosts"] = json!([]);
    }
    listing.check().is("inventory.hostname", "skip").is("inventory.variables", "skip");
}
