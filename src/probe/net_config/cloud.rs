//! Whether the machine is in a cloud whose DHCP gives an instance one address for life.

use crate::{
    facts::{Facts, cloud::Provider},
    probe::procfs::text,
    root::Root,
};

/// In lower case, as the firmware or cloud-init names them. Not among them are hypervisors, whose
/// guests take their leases from any server.
const CLOUDS: &str = "akamai alibaba aliyun amazon aws azure cloudstack digitalocean ec2 exoscale \
    gce google hetzner huaweicloud ibmcloud linode openstack oraclecloud scaleway tencent upcloud \
    vultr";

pub fn is_cloud(root: &Root, known: &Facts) -> bool {
    let by_kubelet = known.kubelet.known().is_some_and(|kubelet| {
        let provider = kubelet.flag("cloud-provider").ok().flatten();
        kubelet.machine_cloud.or(provider.and_then(|own| Provider::named(&own.value))).is_some()
    });
    let named = |name: &str| {
        let name = name.to_lowercase();
        let words = name.split(|c: char| !c.is_ascii_alphanumeric());
        let mut words = words.map(|word| word.trim_start_matches("datasource"));
        words.any(|word| CLOUDS.split(' ').any(|cloud| word.starts_with(cloud)))
    };
    let by_cloud_init = || {
        let data = text(root, "/run/cloud-init/instance-data.json")?;
        let data: serde_json::Value = serde_json::from_str(&data).ok()?;
        data["v1"]["cloud_name"].as_str().map(str::to_owned)
    };
    let files = [
        "/sys/class/dmi/id/sys_vendor",
        "/sys/class/dmi/id/chassis_asset_tag",
        "/var/lib/cloud/instance/datasource",
    ];
    by_kubelet
        || files.iter().filter_map(|path| text(root, path)).any(|name| named(&name))
        || by_cloud_init().is_some_and(|name| named(&name))
}
