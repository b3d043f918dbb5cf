//! Which cloud the firmware says that this machine is in.

use crate::{
    facts::cloud::Provider,
    root::{Root, Watch},
};

const AZURE_TAG: &str = "7783-7084-3265-9085-8269-3286-77";
const OPENSTACK_NAMES: [&str; 2] = ["OpenStack Nova", "OpenStack Compute"];
const OPENSTACK_TAGS: [&str; 4] =
    ["OpenTelekomCloud", "SAP CCloud VM", "HUAWEICLOUD", "Samsung Cloud Platform"];

/// `None` on other machines, and where there is no DMI to read, as in most copies.
pub fn from_dmi(root: &Root) -> Option<Provider> {
    let field = |name: &str| {
        let file = root.read(&format!("/sys/class/dmi/id/{name}"), Watch::No);
        file.map(|file| file.text().trim().to_owned()).unwrap_or_default()
    };
    let tag = field("chassis_asset_tag");
    if tag == AZURE_TAG {
        return Some(Provider::Azure);
    }
    let product = field("product_name");
    let named = OPENSTACK_NAMES.iter().any(|name| *name == tag || *name == product);
    match tag.as_str() {
        _ if named || OPENSTACK_TAGS.contains(&&*tag) => Some(Provider::OpenStack),
        "Amazon EC2" => Some(Provider::Aws),
        _ if product == "Google Compute Engine" => Some(Provider::Gce),
        _ => None,
    }
}
