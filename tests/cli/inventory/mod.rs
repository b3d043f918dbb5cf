//! `nodevet inventory`, on saved listings, so that no Ansible is needed. What only the real one
//! can show is in `tests/e2e/cases/inventory.toml`.

mod cloud;
mod input;
mod nodes;
mod variables;

use serde_json::{Value, json};

use crate::support::{Report, nodevet};

/// As `ansible-inventory --list --export` prints it.
#[derive(Clone)]
struct Listing(Value);

impl Listing {
    /// A sound cluster of `master1`, `infra1` and `node1`.
    fn sound(release: &str) -> Self {
        let listing = Self(json!({
            "_meta": {"hostvars": {}},
            "all": {"children": ["OSEv3", "ungrouped"]},
            "OSEv3": {"children": ["masters", "nodes"]},
            "masters": {"hosts": ["master1"]},
            "nodes": {"hosts": ["master1", "infra1", "node1"]},
        }));
        let listing = listing.set("openshift_deployment_type", "origin");
        let listing = listing.set("openshift_release", format!("v{release}"));
        let hosts = [("master1", "master"), ("infra1", "infra"), ("node1", "compute")];
        hosts.into_iter().fold(listing, |listing, (host, role)| match release {
            "3.10" | "3.11" => listing.grouped(host, &format!("node-config-{role}")),
            _ => listing.on(host, "openshift_hostname", host).region(host, role),
        })
    }

    fn set(self, key: &str, value: impl Into<Value>) -> Self {
        self.of("OSEv3", key, value)
    }

    fn of(mut self, group: &str, key: &str, value: impl Into<Value>) -> Self {
        self.0[group]["vars"][key] = value.into();
        self
    }

    fn on(mut self, host: &str, key: &str, value: impl Into<Value>) -> Self {
        self.0["_meta"]["hostvars"][host][key] = value.into();
        self
    }

    fn grouped(self, host: &str, group: &str) -> Self {
        self.on(host, "openshift_node_group_name", group)
    }

    fn region(self, host: &str, region: &str) -> Self {
        self.on(host, "openshift_node_labels", json!({"region": region}))
    }

    /// With a group that only the OpenStack playbooks' dynamic inventory makes.
    fn provisioned(mut self) -> Self {
        self.0["openstack_nodes"] = self.0["nodes"].clone();
        self
    }

    fn check(&self) -> Report {
        self.check_with(&[])
    }

    fn check_with(&self, args: &[&str]) -> Report {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("{:#}", self.0)).unwrap();
        let ours = ["inventory", "--format", "json", "-i", file.path().to_str().unwrap()];
        nodevet(&[&ours, args].concat()).report()
    }

    /// Asserts that this check, and no other, has something to say. `expected` is `CHECK STATUS`.
    #[track_caller]
    fn gives(&self, expected: &str, says: &str) -> Report {
        let (report, expected) = (self.check(), format!("inventory.{expected} now"));
        report.has(&expected, says).quiet_but(&[expected.split(' ').next().unwrap()]);
        report
    }

    #[track_caller]
    fn is_clean(&self) {
        self.check().quiet_but(&[]).is("inventory.hostname", "pass");
    }
}

fn vaulted() -> Value {
    json!({"__ansible_vault": "$ANSIBLE_VAULT;1.1;AES256\ncanary"})
}

#[test]
fn a_sound_inventory_of_each_release_is_clean() {
    for release in ["3.6", "3.7", "3.9", "3.10", "3.11"] {
        let report = Listing::sound(release).check();
        report.quiet_but(&[]).is("inventory.selectors", "pass").is("inventory.variables", "pass");
    }
}
