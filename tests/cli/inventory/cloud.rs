//! Azure and OpenStack.

use serde_json::{Value, json};

use super::{Listing, vaulted};

const KIND: &str = "openshift_cloudprovider_kind";
const ARGS: [&str; 3] =
    ["osm_api_server_args", "osm_controller_args", "openshift_node_kubelet_args"];

impl Listing {
    fn cloud(self, cloud: &str, key: &str, value: impl Into<Value>) -> Self {
        self.set(&format!("openshift_cloudprovider_{cloud}_{key}"), value)
    }

    fn on_cloud(release: &str, cloud: &str, keys: &str) -> Self {
        let listing = Self::sound(release).set(KIND, cloud);
        keys.split(' ').fold(listing, |listing, key| listing.cloud(cloud, key, "canary"))
    }
}

fn azure() -> Listing {
    let keys = "client_id client_secret tenant_id subscription_id resource_group location";
    Listing::on_cloud("3.11", "azure", keys)
}

fn azure_by_hand() -> Listing {
    let args = json!({"cloud-provider": ["azure"], "cloud-config": ["/etc/azure/azure.conf"]});
    ARGS.iter().fold(Listing::sound("3.7"), |listing, key| listing.set(key, args.clone()))
}

fn openstack(release: &str) -> Listing {
    Listing::on_cloud(release, "openstack", "auth_url username password tenant_name")
}

#[test]
fn azure_needs_its_variables_in_a_form_that_survives() {
    snapshot_findings!();
    let with = |key, value: Value| azure().cloud("azure", key, value);
    azure().check().quiet_but(&[]).is("inventory.cloud-provider", "pass");
    with("location", Value::Null).gives("cloud-provider fail", "azure_location");
    with("location", "".into()).gives("cloud-provider fail", "azure_location");
    with("location", "West US".into()).gives("cloud-provider warn", "short name");
    with("cloud", "Public".into()).gives("cloud-provider fail", "does not know");
    with("cloud", "AzureCloud".into()).gives("cloud-provider fail", "does not know");
    with("cloud", "AZUREPUBLICCLOUD".into()).is_clean();
    for secret in ["*canary", "canary #1", "canary: 1", "12345"] {
        with("client_secret", secret.into()).gives("cloud-provider fail", "without quotes");
    }
    for secret in ["canary#1;+/=", "\"*canary\""] {
        with("client_secret", secret.into()).is_clean();
    }
    with("client_secret", vaulted()).gives("cloud-provider unknown", "client_secret");
    with("client_id", vaulted()).is_clean();
    azure().set(KIND, "Azure").gives("cloud-provider fail", "does not know");
    azure().set(KIND, Value::Null).gives("cloud-provider warn", "no effect");
}

#[test]
fn every_component_needs_the_provider() {
    snapshot_findings!();
    azure_by_hand().check().quiet_but(&[]).is("inventory.cloud-provider", "pass");
    for (key, who) in ARGS.into_iter().zip(["API server", "controllers", "kubelet"]) {
        azure_by_hand().set(key, Value::Null).gives("cloud-provider fail", who);
    }
    let on_node = |args| azure_by_hand().on("node1", ARGS[2], args);
    on_node(json!({"max-pods": ["40"]})).gives("cloud-provider fail", "not. Host: node1");
    on_node(json!({"cloud-provider": ["azure"]})).gives("cloud-provider fail", "no cloud-config");
    on_node(json!({"cloud-provider": "azure"})).gives("cloud-provider fail", "not a list");
    on_node(json!({"cloud-provider": ["aws"]})).gives("cloud-provider fail", "kubelet aws");
    Listing::sound("3.7").set(KIND, "azure").gives("cloud-provider warn", "does nothing");
    Listing::sound("3.9").set(KIND, "azure").gives("cloud-provider fail", "API server");
    azure().on("node1", KIND, Value::Null).gives("cloud-provider fail", "Host: node1");
}

#[test]
fn on_azure_the_name_is_the_vms() {
    snapshot_findings!();
    const NAME: &str = "openshift_hostname";
    let named = |name: Value| azure_by_hand().on("node1", NAME, name);
    named("10.0.0.4".into()).gives("hostname fail", "instance's name");
    named("node1.x.internal.cloudapp.net".into()).gives("hostname fail", "instance's name");
    named(Value::Null).gives("hostname warn", "VM's name");
    let vm = |name| azure_by_hand().on("node1", "id", "/subscriptions/s").on("node1", "name", name);
    vm("app-1").gives("hostname fail", "node1, not app-1");
    vm("Node1").is_clean();
}

#[test]
fn on_openstack_the_name_is_the_instances() {
    snapshot_findings!();
    let instance = |name| openstack("3.7").on("node1", "openstack", json!({"name": name}));
    instance("app_1").gives("hostname fail", "holds '_'");
    instance("Node1").gives("hostname fail", "holds 'N'");
    instance("app-1").gives("hostname fail", "node1, not app-1");
    instance("node1").is_clean();
    let by_address =
        |listing: Listing| listing.provisioned().on("node1", "openshift_hostname", "10.0.0.4");
    by_address(openstack("3.7")).gives("hostname fail", "instance's name");
    by_address(Listing::sound("3.7")).is_clean();
}

#[test]
fn openstack_needs_its_variables_in_a_form_that_survives() {
    snapshot_findings!();
    let with = |key, value: Value| openstack("3.11").cloud("openstack", key, value);
    with("tenant_name", Value::Null).gives("cloud-provider fail", "silently");
    with("tenant_name", Value::Null).cloud("openstack", "tenant_id", "t").is_clean();
    for password in ["canary#1", "canary;1", "canary\\1", "can\"ary"] {
        with("password", password.into()).gives("cloud-provider fail", "without quotes");
    }
    for password in ["\"canary#1\"", "canary'$=1"] {
        with("password", password.into()).is_clean();
    }
    Listing::on_cloud("3.10", "openstack", "conf_file").is_clean();
    Listing::on_cloud("3.9", "openstack", "conf_file").gives("cloud-provider fail", "auth_url");
}

#[test]
fn aws_and_vsphere_need_their_variables() {
    snapshot_findings!();
    let on = |cloud| Listing::sound("3.11").set(KIND, cloud);
    on("aws").gives("cloud-provider fail", "openshift_clusterid");
    on("vsphere").gives("cloud-provider fail", "vsphere_datastore");
    Listing::sound("3.11").check().is("inventory.cloud-provider", "skip");
}
