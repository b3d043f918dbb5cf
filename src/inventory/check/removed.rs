//! For `inventory.variables`: the variables that a release no longer takes.

use std::ops::RangeInclusive;

/// The minor releases that refuse them, the variables with `{a,b}` for alternatives, and the fix.
const REMOVED: [(RangeInclusive<u32>, &str, &str); 18] = [
    (
        10..=11,
        "openshift_hostname",
        "Remove it. For the upgrade of a node whose name is not its hostname, keep the name in \
         openshift_kubelet_name_override.",
    ),
    (10..=11, "openshift_set_node_ip", "Remove it. A node group's edits can set nodeIP."),
    (10..=11, "openshift_cockpit_deployer_{prefix,basename,version}", WHOLE_IMAGE),
    (10..=10, "openshift_{metrics,grafana_proxy,descheduler}_image_{prefix,version}", WHOLE_IMAGE),
    (10..=10, "openshift_logging_image_prefix", WHOLE_IMAGE),
    (
        10..=10,
        "openshift_logging_{curator,elasticsearch,elasticsearch_proxy,fluentd,kibana,kibana_proxy,\
         mux}_image_{prefix,version}",
        WHOLE_IMAGE,
    ),
    (
        10..=10,
        "openshift_prometheus_{,proxy_,alertbuffer_,node_exporter_}image_{prefix,version}",
        WHOLE_IMAGE,
    ),
    (
        10..=10,
        "openshift_prometheus_{alertmanager_image_version,altermanager_image_prefix}",
        WHOLE_IMAGE,
    ),
    (
        10..=10,
        "openshift_{docker_gc_version,web_console_prefix,web_console_version,web_console_image_name}",
        WHOLE_IMAGE,
    ),
    (10..=10, "openshift_storage_glusterfs_{,registry_}{,block_,s3_,heketi_}version", WHOLE_IMAGE),
    (11..=11, "openshift_node_labels", TO_LABELS),
    (11..=11, "openshift_node_kubelet_args", TO_EDITS),
    (11..=11, "oreg_url_{master,node}", "Use oreg_url."),
    (11..=11, "oreg_auth_credentials_replace", "Remove it: credentials are always replaced."),
    (11..=11, "logging_ops_hostname", "Use openshift_logging_kibana_ops_hostname."),
    (
        11..=11,
        "openshift_hosted_logging_{deploy,deployer_prefix,deployer_version,enable_ops_cluster,\
         hostname,ops_hostname,image_pull_secret,master_public_url,journal_source,\
         journal_read_from_head,fluentd_nodeselector_label,kibana_nodeselector,\
         kibana_ops_nodeselector,curator_nodeselector,curator_ops_nodeselector,\
         elasticsearch_pvc_prefix,elasticsearch_cluster_size,elasticsearch_ops_cluster_size,\
         elasticsearch_instance_ram,elasticsearch_ops_instance_ram,elasticsearch_nodeselector,\
         elasticsearch_ops_nodeselector,storage_access_modes}",
        "Use its counterpart among the openshift_logging_* variables.",
    ),
    (
        11..=11,
        "openshift_hosted_{logging,loggingops}_storage_{kind,host,labels,volume_size}",
        "Take `hosted_` out of its name.",
    ),
    (
        11..=11,
        "openshift_hosted_metrics_{deploy,deployer_prefix,deployer_version,public_url,storage_kind,\
         storage_host,storage_labels,storage_access_modes,storage_nfs_directory,\
         storage_volume_name,storage_volume_size}",
        "Use its counterpart among the openshift_metrics_* variables.",
    ),
];

const WHOLE_IMAGE: &str =
    "Give the whole image, with its tag, in the component's *_image variable.";
pub const TO_LABELS: &str = "Move the labels to a group in openshift_node_groups.";
pub const TO_EDITS: &str = "Move the arguments to the edits of a group in openshift_node_groups.";

/// Each with its fix.
pub fn refused_by(minor: u32) -> impl Iterator<Item = (String, &'static str)> {
    let rows = REMOVED.into_iter().filter(move |(releases, ..)| releases.contains(&minor));
    rows.flat_map(|(_, pattern, fix)| expand(pattern).into_iter().map(move |key| (key, fix)))
}

fn expand(pattern: &str) -> Vec<String> {
    let parts =
        pattern.split_once('{').and_then(|(head, rest)| Some((head, rest.split_once('}')?)));
    let Some((head, (choices, tail))) = parts else { return vec![pattern.into()] };
    choices.split(',').flat_map(|choice| expand(&format!("{head}{choice}{tail}"))).collect()
}
