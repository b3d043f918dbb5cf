//! The node group of OpenShift 3.10 and 3.11.

use serde::Serialize;

use crate::syntax::Located;

#[derive(Clone, Debug, Serialize)]
pub struct NodeGroup {
    /// The sysconfig file that the sync pod reads.
    pub path: String,
    /// Each `BOOTSTRAP_CONFIG_NAME` as the sync pod reads it, quotes and all. It takes the first.
    pub names: Vec<Located<String>>,
    /// Whether `node-config.yaml` is what the sync pod last fetched, where both are there.
    pub in_sync: Option<bool>,
}
