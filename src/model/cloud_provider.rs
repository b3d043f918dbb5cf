//! The cloud providers that were built into Kubernetes (`pkg/cloudprovider/providers`).

pub struct InTree {
    /// The value of `--cloud-provider`.
    pub name: &'static str,
    /// The first minor version without it.
    pub removed_in: u32,
}

const IN_TREE: [InTree; 11] = [
    InTree { name: "aws", removed_in: 27 },
    InTree { name: "azure", removed_in: 30 },
    InTree { name: "gce", removed_in: 31 },
    InTree { name: "openstack", removed_in: 26 },
    InTree { name: "vsphere", removed_in: 30 },
    InTree { name: "cloudstack", removed_in: 16 },
    InTree { name: "ovirt", removed_in: 16 },
    InTree { name: "photon", removed_in: 16 },
    InTree { name: "auto-detect", removed_in: 10 },
    InTree { name: "rackspace", removed_in: 9 },
    InTree { name: "mesos", removed_in: 8 },
];

pub fn in_tree(name: &str) -> Option<&'static InTree> {
    IN_TREE.iter().find(|provider| provider.name == name)
}
