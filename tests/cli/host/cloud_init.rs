use super::node;
use crate::support::Node;

const DROP_IN: &str = "/etc/cloud/cloud.cfg.d/95-name.cfg";
const USER_DATA: &str = "/var/lib/cloud/instance/cloud-config.txt";

/// It first booted as `vm`, and was then renamed by hand.
fn renamed() -> Node {
    let node = node();
    node.put("/etc/cloud/cloud.cfg", "preserve_hostname: false\n")
        .put("/var/lib/cloud/data/instance-id", "i-1\n")
        .put("/var/lib/cloud/data/previous-hostname", "vm")
        .put("/var/lib/cloud/data/set-hostname", r#"{"hostname": "vm", "fqdn": "vm.cloud.test"}"#)
        .put(USER_DATA, "#cloud-config\npassword: canary\nmanage_etc_hosts: false # hostname\n");
    node
}

#[test]
fn a_name_set_by_hand_lasts_until_the_config_names_another() {
    snapshot_findings!();
    let node = renamed();
    node.check().is("hostname.persistent", "pass");
    node.put(DROP_IN, "# template\r\nhostname: golden\r\n");
    node.check().has(&format!("hostname.persistent fail reboot {DROP_IN}:2"), "to golden");
}

#[test]
fn user_data_outranks_the_drop_ins() {
    snapshot_findings!();
    let node = renamed();
    node.put(DROP_IN, "hostname: golden\npreserve_hostname: yes\n");
    node.check().is("hostname.persistent", "pass");
    node.append(USER_DATA, "preserve_hostname: false\n").check().is("hostname.persistent", "fail");
}

#[test]
fn what_cloud_init_passes_over_changes_nothing() {
    let node = renamed();
    node.put(DROP_IN, "hostname: golden\n token: [canary\n")
        .put(&format!("{DROP_IN}.bak"), "hostname: a\n");
    node.check().is("hostname.persistent", "pass");
    node.put(DROP_IN, "hostname: golden\n").put("/etc/cloud/cloud-init.disabled", "");
    node.check().is("hostname.persistent", "pass");
}

#[test]
fn the_red_hat_family_prefers_the_fqdn() {
    snapshot_findings!();
    let node = renamed();
    node.put(DROP_IN, "fqdn: node1.example.test\n");
    node.check().has("hostname.persistent fail reboot", "to node1:");
    node.append("/etc/cloud/cloud.cfg", "system_info: {distro: rhel}\n");
    node.check().is("hostname.persistent", "pass");
}

#[test]
fn a_seed_counts_only_for_a_new_instance() {
    snapshot_findings!();
    let (node, seed) = (renamed(), "/var/lib/cloud/seed/nocloud/meta-data");
    node.put(seed, "instance-id: i-1\nlocal-hostname: clone\n");
    node.check().is("hostname.persistent", "pass");
    node.replace(seed, "i-1", "i-2");
    node.check().has(&format!("hostname.persistent fail reboot {seed}:2"), "to clone");
}

#[test]
fn unreadable_user_data_leaves_the_boot_unknown() {
    snapshot_findings!();
    let node = renamed();
    node.unreadable(USER_DATA);
    node.check().has("hostname.persistent unknown reboot", USER_DATA).is("hostname.valid", "pass");
}

#[test]
fn told_to_create_no_file_it_leaves_the_name_to_dhcp() {
    snapshot_findings!();
    let node = renamed();
    node.remove("/etc/hostname")
        .put("/proc/sys/kernel/hostname", "node1.example.test\n")
        .put("/run/systemd/netif/leases/2", "HOSTNAME=node1.example.test\n");
    node.check().has("hostname.persistent fail reboot", "to vm:");
    node.put(DROP_IN, "create_hostname_file: false\n").check().is("hostname.persistent", "pass");
}

#[test]
fn a_drop_in_can_take_the_module_away() {
    snapshot_findings!();
    let node = renamed();
    node.put("/var/lib/cloud/data/previous-hostname", "node1.example.test");
    node.check().has("hostname.persistent fail reboot", "to vm:");
    node.put(DROP_IN, "cloud_init_modules: [ssh]\n").check().is("hostname.persistent", "pass");
}

#[test]
fn a_long_name_is_cut_to_what_the_kernel_takes() {
    snapshot_findings!();
    let (node, long) = (renamed(), format!("{}.example.test", "n".repeat(56)));
    node.put(DROP_IN, format!("fqdn: {long}\nprefer_fqdn_over_hostname: true\n"));
    node.check().has("hostname.persistent fail reboot", "n.example:");
    node.put("/etc/hostname", &long[..64]).check().is("hostname.persistent", "pass");
}

#[test]
fn a_template_is_filled_from_the_instances_data() {
    snapshot_findings!();
    let (node, header) = (renamed(), "## template: jinja\n");
    node.put("/run/cloud-init/instance-data.json", r#"{"v1": {"region": "east"}}"#)
        .put(DROP_IN, format!("{header}hostname: {{{{ v1.region }}}}-1\n"));
    node.check().has(&format!("hostname.persistent fail reboot {DROP_IN}:2"), "to east-1");
    for text in ["hostname: {{ region | upper }}\n", "{% if a %}\nhostname: b\n{% endif %}\n"] {
        node.put(DROP_IN, format!("{header}{text}"));
        node.check().has("hostname.persistent unknown reboot", "template");
    }
}

#[test]
fn bootcmd_names_the_host_whatever_is_preserved() {
    snapshot_findings!();
    let node = renamed();
    let with = |command: &str| {
        let text = format!("preserve_hostname: true\nbootcmd:\n- echo canary\n- {command}\n");
        node.put(DROP_IN, text).check()
    };
    for command in ["hostname golden", "[hostnamectl, set-hostname, --static, golden]"] {
        with(command).has(&format!("hostname.persistent fail reboot {DROP_IN}:4"), "to golden");
    }
    for command in [
        "hostname -F /etc/hostname",
        "hostname > name.txt",
        "hostnamectl set-hostname --pretty golden",
        "cloud-init-per once name hostname golden",
        "test -e /a || hostname golden",
        "hostnamectl hostname $(cat /a)",
    ] {
        with(command).is("hostname.persistent", "pass");
    }
    node.put("/proc/sys/kernel/hostname", "node1.example.test\n").put("/etc/hostname", "vm\n");
    with("hostname $(cat /a)").has("hostname.persistent warn reboot", "unless the command");
}

#[test]
fn a_per_boot_script_runs_if_it_is_executable() {
    snapshot_findings!();
    let (node, script) = (renamed(), "/var/lib/cloud/scripts/per-boot/name");
    node.put(script, "#!/bin/sh\nhostnamectl set-hostname golden\n");
    node.check().is("hostname.persistent", "pass");
    node.chmod(script, 0o755)
        .check()
        .has(&format!("hostname.persistent fail reboot {script}:2"), "golden");
    node.unreadable(script).check().has("hostname.persistent unknown reboot", script);
}

#[test]
fn what_inherits_from_rhel_or_photon_prefers_the_fqdn() {
    let node = renamed();
    for (distro, name) in
        [("azurelinux", "a.test"), ("mariner", "a.test"), ("openEuler", "a.test"), ("debian", "a")]
    {
        node.put(DROP_IN, format!("fqdn: a.test\nsystem_info: {{distro: {distro}}}\n"));
        let report = node.check();
        let message = report.get("hostname.persistent")["findings"][0]["message"].to_string();
        assert_eq!(message.contains("to a.test"), name == "a.test", "{message}");
    }
}
