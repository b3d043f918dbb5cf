//! Saved listings, and what comes back from Ansible, which a script stands in for.

use std::{fs, process::Command};

use serde_json::json;

use super::Listing;
use crate::support::{Node, Run};

/// Runs in the folder, with only its `bin` on `PATH`.
fn run(folder: &Node, args: &[&str]) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nodevet"));
    command.args(["inventory", "--format", "json"]).args(args);
    Run::of(command.current_dir(folder.path("/")).env("PATH", folder.path("/bin")))
}

fn folder() -> Node {
    let folder = Node::empty("");
    folder.put("hosts", "[nodes]\nnode1\n");
    folder
}

/// A script that this process wrote may still be open in another test's child, and so could not
/// be run. So a child writes it.
fn with_ansible(script: &str) -> Node {
    let folder = folder();
    folder.put("bin/script", format!("#!/bin/sh\n{script}\n"));
    let paths = [folder.path("bin/script"), folder.path("bin/ansible-inventory")];
    assert!(Command::new("install").args(paths).status().unwrap().success());
    folder
}

#[track_caller]
fn refused(run: Run, says: &str) {
    assert!(run.code == 2 && run.stderr.contains(says), "{run:#?}");
}

#[test]
fn without_ansible_it_says_how_to_get_it() {
    refused(run(&folder(), &["-i", "hosts"]), "install ansible-core");
}

#[test]
fn ansibles_errors_give_their_place_and_none_of_their_text() {
    let said = "with ini plugin:\n$PWD/hosts:2: Expected key=value host variable, got:\ncanary";
    let folder = with_ansible(&format!("echo \"{said}\" >&2; exit 1"));
    refused(run(&folder, &["-i", "hosts"]), "/hosts:2: a word stands");
    let folder = with_ansible("echo \"ini plugin: /canary:2: canary\" >&2; exit 1");
    refused(run(&folder, &["-i", "hosts"]), "cannot read it");
    refused(run(&with_ansible("echo '\"canary\"'"), &["-i", "hosts"]), "not a map");
}

#[test]
fn a_locked_vault_is_unknown() {
    snapshot_findings!();
    let folder =
        with_ansible("echo 'Attempting to decrypt but no vault secrets found' >&2; exit 4");
    let run = run(&folder, &["-i", "hosts"]);
    run.report().has("inventory.variables unknown now", "ANSIBLE_VAULT_PASSWORD_FILE");
    assert_eq!(run.code, 3);
}

#[test]
fn bad_listings_are_refused() {
    let folder = folder();
    let looped = json!({"OSEv3": {"children": ["nodes"]}, "nodes": {"children": ["OSEv3"]}});
    for (text, says) in [
        ("{\"_meta\": \"canary", "not valid JSON"),
        ("", "not valid JSON"),
        (&"[".repeat(100_000), "not valid JSON"),
        ("{\"_meta\": {\"hostvars\": \"canary\"}}", "not in the form"),
        ("{\"web\": {\"hosts\": [\"a\"]}}", "no openshift-ansible inventory"),
        (&looped.to_string(), "loop"),
    ] {
        folder.put("list.json", text);
        refused(run(&folder, &["-i", "list.json"]), says);
    }
    refused(run(&folder, &["-i", "list.json", "hosts"]), "not both");
    refused(run(&folder, &["-i", "absent"]), "absent: No such file");
    refused(run(&folder, &["-i", "hosts", "--release", "4.1"]), "3.0 to 3.11");
    nix::unistd::mkfifo(&folder.path("fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    refused(run(&folder, &["-i", "fifo"]), "neither a file");
    fs::File::create(folder.path("huge.json")).unwrap().set_len(1 << 30).unwrap();
    refused(run(&folder, &["-i", "huge.json"]), "larger than");
}

#[test]
fn a_listing_saved_on_windows_gives_file_and_line() {
    snapshot_findings!();
    let text = format!("{:#}", Listing::sound("3.11").set("openshift_set_node_ip", true).0);
    let line = 1 + text.lines().position(|line| line.contains("set_node_ip")).unwrap();
    let folder = folder();
    folder.put("list.json", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let report = run(&folder, &["-i", "list.json"]).report();
    report.has(&format!("inventory.variables fail now list.json:{line}"), "set_node_ip");
}

#[test]
fn a_plain_listing_cannot_show_which_group_set_a_variable() {
    snapshot_findings!();
    const KEY: &str = "openshift_openstack_infra_group_name";
    let exported = Listing::sound("3.11").of("all", KEY, "node-config-infra");
    let mut plain = exported.clone();
    for group in ["all", "OSEv3"] {
        let vars = plain.0[group]["vars"].take();
        for host in plain.0["_meta"]["hostvars"].as_object_mut().unwrap().values_mut() {
            host.as_object_mut().unwrap().extend(vars.as_object().unwrap().clone());
        }
    }
    plain.gives("node-group unknown", "--export");
    let folder = folder();
    folder.put("plain.json", plain.0.to_string()).put("export.json", exported.0.to_string());
    assert_eq!(run(&folder, &["-i", "plain.json", "-i", "export.json"]).code, 0);
    plain.on("node1", KEY, json!(null)).gives("node-group fail", "only some hosts");
}

#[test]
fn an_export_is_merged_by_ansibles_precedence() {
    snapshot_findings!();
    const KEY: &str = "openshift_pkg_version";
    let sound = Listing::sound("3.11");
    sound.clone().of("all", KEY, "bad").set(KEY, json!({"__ansible_unsafe": "-3.11"})).is_clean();
    let by_name = sound.of("masters", KEY, "bad").of("nodes", KEY, "-3.11");
    by_name.is_clean();
    by_name.of("masters", "ansible_group_priority", 2).gives("variables fail", "Host: master1");
}
