use super::{INSTANCE_DATA, NODE_CONFIG, openshift};
use crate::support::Node;

const JSON: &str = "/etc/kubernetes/azure.json";
const CONF: &str = "/etc/azure/azure.conf";
const CONFIG: &str = "\
cloud: AzurePublicCloud
tenantId: 3f2b8c1e-0000-4000-8000-000000000000
subscriptionId: 9d4e7a21-0000-4000-8000-000000000000
aadClientId: c71a5e90-0000-4000-8000-000000000000
aadClientSecret: Qx8-canary
resourceGroup: cluster-rg
location: westus
";
const VM: &str = r#"{"v1": {"cloud_name": "azure"}, "ds": {"meta_data": {"imds": {"compute": {
    "name": "Node1", "vmScaleSetName": "", "location": "WestUS", "userData": "canary",
    "resourceGroupName": "Cluster-RG", "subscriptionId": "9d4e7a21-0000-4000-8000-000000000000"}}}}}"#;

fn in_tree(version: &'static str) -> Node {
    let node = Node::kubeadm(version);
    node.extra_args(&format!("--cloud-provider=azure --cloud-config={JSON}"));
    node.put(JSON, CONFIG).chmod(JSON, 0o600);
    node
}

fn external() -> Node {
    let node = in_tree("1.31.4");
    node.extra_args("--cloud-provider=external");
    node
}

pub fn on_openshift() -> Node {
    let node = openshift("1.7.6", "node1");
    node.append(NODE_CONFIG, &format!("  cloud-provider: [azure]\n  cloud-config: [{CONF}]\n"));
    node.put(CONF, CONFIG).chmod(CONF, 0o600).put(INSTANCE_DATA, VM);
    node
}

#[test]
fn takes_what_the_provider_takes() {
    snapshot_findings!();
    for (from, to) in [
        ("\n", "\r\n"),
        ("cloud:", "\u{feff}# note\n\nCLOUD:"),
        ("cluster-rg", "123"),
        ("aadClientSecret: Qx8-canary", "aadClientSecret: msi\nuseManagedIdentityExtension: yes"),
        ("cloud: AzurePublicCloud", "cloud: nonesuch\ncloud:\naadTenantId: [xxx]"),
        (CONFIG, "cloudConfigType: secret\nuseInstanceMetadata: true"),
    ] {
        let report = in_tree("1.17.5").replace(JSON, from, to).check();
        report.is("azure.config", "pass").is("azure.location", "pass").quiet_but(&[]);
    }
}

#[test]
fn names_the_line_that_is_wrong() {
    snapshot_findings!();
    for (from, to, line, says) in [
        ("AzurePublicCloud", "AzureCloud", ":1", "no cloud named"),
        ("AzurePublicCloud", "AzureStackCloud", ":1", "AZURE_ENVIRONMENT_FILEPATH"),
        ("3f2b8c1e-0000-4000-8000-000000000000", "<tenant>", ":2", "tenantId holds a placeholder"),
        ("3f2b8c1e-0000-4000-8000-000000000000", "123", ":2", "tenantId is a number"),
        ("Qx8-canary", "msi", ":5", "placeholder"),
        ("Qx8-canary", "*canary", ":5", "alias"),
        ("aadClientId", "clientId", "", "aadClientId is not set"),
        ("resourceGroup", "group", "", "resourceGroup is not set"),
        ("Secret: Qx8-canary", "CertPath: /none\naadClientCertPassword: canary", ":5", "not exist"),
        ("aadClientSecret: Qx8-canary", "cloudConfigType: file", "", "no way to sign in"),
        (CONFIG, "cloudConfigType: secret", "", "no way to sign in"),
        ("westus", "westus\ncloudConfigType: File", ":8", "refuses"),
        ("westus", "westus\nuseInstanceMetadata: 'true'", ":8", "is a string"),
        ("westus", "westus\ncloudProviderBackoffRetries: 1.5", ":8", "whole number"),
        (": ", "=", ":1", "not a map"),
    ] {
        let report = in_tree("1.17.5").replace(JSON, from, to).check();
        report.has(&format!("azure.config fail restart {JSON}{line}"), says);
        report.quiet_but(&["azure.config"]);
    }
}

#[test]
fn judges_by_who_reads_the_file() {
    snapshot_findings!();
    in_tree("1.25.3").replace(JSON, "Public", "").check().quiet_but(&[]);
    on_openshift()
        .put(CONF, "location: westus")
        .check()
        .has("azure.config fail restart", "sign in");
    external().replace(JSON, "Cloud", "").check().has("azure.config warn reboot", "public one");
    let delegated = "aadMSIDataPlaneIdentityPath: /in/the/pod\ncloudConfigType: file";
    external().replace(JSON, "aadClientSecret: Qx8-canary", delegated).check().quiet_but(&[]);
    external().put(JSON, "{}").check().is("azure.config", "pass").quiet_but(&[]);
    external().remove(JSON).check().is("azure.config", "skip").quiet_but(&[]);
}

#[test]
fn a_file_past_the_limits_is_never_a_pass() {
    snapshot_findings!();
    let node = in_tree("1.17.5");
    let report = node.put(JSON, "[".repeat(100)).chmod(JSON, 0o600).check();
    report.is("azure.config", "unknown").is("cloud.secret-mode", "pass");
    node.chmod("/etc", 0o755).chmod("/etc/kubernetes", 0o755).chmod(JSON, 0o644);
    node.check().is("cloud.secret-mode", "unknown");
}

#[test]
fn a_missing_file_is_one_finding() {
    snapshot_findings!();
    let report = in_tree("1.17.5").remove(JSON).check();
    report.has("azure.config fail restart", "does not exist").quiet_but(&["azure.config"]);
}

#[test]
fn a_directory_is_no_config() {
    snapshot_findings!();
    let node = in_tree("1.17.5");
    std::fs::create_dir(node.remove(JSON).path(JSON)).unwrap();
    node.check().has("azure.config fail restart", "a directory");
}

#[test]
fn a_secret_that_slips_into_another_value_stays_hidden() {
    snapshot_findings!();
    let node = on_openshift();
    node.append(CONF, "  aadClientSecret:canary\n").check().is("azure.location", "fail");
}

#[test]
fn the_location_is_the_vms_region() {
    snapshot_findings!();
    on_openshift().check().is("azure.location", "pass").quiet_but(&[]);
    for (to, expected, says) in [
        ("", "fail restart", "location is not set"),
        ("location: eastus", "fail restart /etc/azure/azure.conf:7", "in westus"),
        ("location: West US", "warn restart", "short form"),
    ] {
        let report = on_openshift().replace(CONF, "location: westus", to).check();
        report.has(&format!("azure.location {expected}"), says).quiet_but(&["azure.location"]);
    }
}

#[test]
fn the_node_is_the_vm() {
    snapshot_findings!();
    on_openshift().check().is("azure.instance", "pass");
    let report = on_openshift().replace(INSTANCE_DATA, "Node1", "pool_7").check();
    report.has("azure.instance fail now", "pool_7").quiet_but(&["azure.instance"]);
}

#[test]
fn in_a_scale_set_the_node_goes_by_the_computer_name() {
    snapshot_findings!();
    let check = |name: &str| {
        let member = format!(r#""pool", "osProfile": {{"computerName": "{name}"}}"#);
        let node = on_openshift();
        node.replace(INSTANCE_DATA, "Node1", "pool_7")
            .replace(INSTANCE_DATA, r#""""#, &member)
            .check()
    };
    check("NODE1").is("azure.instance", "pass");
    check("").has("azure.instance unknown now", "computer name");
}

#[test]
fn the_resource_group_is_the_vms() {
    snapshot_findings!();
    let report = on_openshift().replace(CONF, "cluster-rg", "other").check();
    report.has("azure.instance fail restart /etc/azure/azure.conf:6", "Cluster-RG");
}

#[test]
fn a_vm_that_cannot_be_seen_is_no_pass() {
    snapshot_findings!();
    on_openshift().put(INSTANCE_DATA, "{canary").check().is("azure.instance", "unknown");
    on_openshift().remove(INSTANCE_DATA).check().is("azure.instance", "skip");
}

#[test]
fn other_users_must_not_reach_the_secret() {
    snapshot_findings!();
    let node = in_tree("1.17.5");
    node.chmod("/etc", 0o755).chmod("/etc/kubernetes", 0o755).chmod(JSON, 0o644);
    node.check().has("cloud.secret-mode warn now /etc/kubernetes/azure.json", "644");
    node.chmod("/etc/kubernetes", 0o700).check().is("cloud.secret-mode", "pass");
    node.chmod("/etc/kubernetes", 0o755).replace(JSON, "Qx8-canary", "msi");
    node.check().is("cloud.secret-mode", "pass");
}

#[test]
fn choices_that_the_provider_does_not_take() {
    snapshot_findings!();
    for (line, status, says) in [
        ("vmType: scaleset", "warn", "takes as standard"),
        ("disableAvailabilitySetNodes: true", "fail", "vmType: vmss"),
        ("disableOutboundSNAT: true", "fail", "loadBalancerSku: standard"),
    ] {
        let report = in_tree("1.25.3").append(JSON, line).check();
        report.has(&format!("azure.config {status} restart {JSON}:8"), says);
    }
}

#[test]
fn a_node_that_joined_under_the_vms_name_goes_back_to_it() {
    snapshot_findings!();
    let report = on_openshift().replace(NODE_CONFIG, "nodeName: node1", "nodeName: other").check();
    report.has("azure.instance fail restart", "the VM's name is node1");
}

#[test]
fn a_provider_without_a_file_has_no_config_to_judge() {
    snapshot_findings!();
    let report = in_tree("1.17.5").extra_args("--cloud-provider=azure").check();
    report.has("kubelet.cloud-provider warn restart", "no --cloud-config");
    report.is("azure.config", "skip").is("openstack.config", "skip");
}

#[test]
fn the_external_provider_has_keys_and_choices_of_its_own() {
    snapshot_findings!();
    for (line, says) in [
        ("tags: {team: a}", "tags is a map"),
        ("tagsMap: team=a", "must be a map"),
        ("loadBalancerBackendPoolConfigurationType: nic", "refuses"),
    ] {
        external()
            .append(JSON, line)
            .check()
            .has(&format!("azure.config fail reboot {JSON}:8"), says);
    }
    in_tree("1.17.5").append(JSON, "tags: {team: a}").check().is("azure.config", "pass");
}

#[test]
fn an_empty_file_and_an_id_that_is_no_guid() {
    snapshot_findings!();
    on_openshift()
        .put(CONF, "\n")
        .chmod(CONF, 0o600)
        .check()
        .has("azure.config fail restart", "is empty");
    let report = on_openshift().replace(CONF, "aadClientId: ", "aadClientId: canary-").check();
    report.has(&format!("azure.config warn restart {CONF}:4"), "aadClientId is no GUID");
}
