//! The paths that the kubelet, its runtime, the pod network and etcd work from.

use crate::{
    facts::{
        Facts,
        kubelet::Kubelet,
        mounts::{Need, Role},
        runtime_config::RuntimeConfig,
        static_pods::StaticPods,
    },
    model::{mount::is_under, path::file_name, runtime::absolute, static_pod::Program},
    root::{Root, Watch},
};

/// Networks whose pod writes its config, and installs its plugin, though it asks no API server.
const SELF_INSTALLING: [&str; 4] = ["flannel", "cilium", "aws", "azure"];
/// Where an etcd that is no pod has its data, unless it is told otherwise.
const ETCD_DATA: &str = "/var/lib/etcd";

struct Needs<'a> {
    root: &'a Root,
    list: Vec<Need>,
    unit: &'a str,
}

/// The weightiest first. What another probe could not tell is left out: its own check says so.
pub fn list(root: &Root, known: &Facts) -> Vec<Need> {
    let Some(kubelet) = known.kubelet.known() else { return Vec::new() };
    let mut needs = Needs { root, list: Vec::new(), unit: &kubelet.unit };
    needs.kubelet(kubelet);
    if let Some(pods) = known.static_pods.known() {
        needs.static_pods(pods);
    }
    if let Some(config) = known.runtime_config.known() {
        needs.unit = config.services.last().map_or(needs.unit, |service| &service.unit);
        needs.runtime(config, known);
    }
    let has_pod = needs.list.iter().any(|need| need.role == Role::EtcdData);
    if !has_pod && root.exists(&format!("{ETCD_DATA}/member")) == Ok(true) {
        needs.unit = "etcd.service";
        needs.add(Role::EtcdData, ETCD_DATA, false);
    }
    needs.list.sort_by_key(|need| need.role);
    needs.list
}

impl Needs<'_> {
    fn add(&mut self, role: Role, path: &str, may_return: bool) {
        // What is named in memory is meant to be there, or is for `boot.units` to judge.
        let is_directory = role.is_written() || role == Role::CniPlugins;
        let is_passing = is_under(path, "/run")
            || is_under(path, "/var/run")
            || is_under(path, "/tmp") && !is_directory;
        if path.starts_with('/') && !(role.is_kept() && is_passing) {
            self.list.push(Need { role, path: absolute(path), unit: self.unit.into(), may_return });
        }
    }

    fn kubelet(&mut self, kubelet: &Kubelet) {
        self.add(Role::KubeletProgram, &kubelet.program, false);
        for config in kubelet.next.known().iter().flat_map(|next| next.configs.first()) {
            self.add(Role::KubeletConfig, &config.path, false);
        }
        let certificate = kubelet.certificate.known().map(|it| &it.origin.path);
        for path in kubelet.kubeconfig.iter().chain(certificate) {
            self.add(Role::Credentials, path, kubelet.has_bootstrap);
        }
        self.add(Role::KubeletRoot, &kubelet.directories.root, false);
        self.add(Role::PodLogs, "/var/log/pods", false);
    }

    fn static_pods(&mut self, pods: &StaticPods) {
        for file in pods.files.iter().filter(|file| file.loaded().is_some()).take(16) {
            self.add(Role::StaticPods, &file.manifest.path, file.is_rewritten);
        }
        for file in pods.named().take(64) {
            self.add(Role::ControlPlaneFile, &file.path, false);
        }
        for etcd in pods.commands().filter(|command| command.program == Program::Etcd) {
            if let Some(path) = etcd.flag("data-dir").and_then(|flag| etcd.on_host(&flag.value)) {
                self.add(Role::EtcdData, &path, false);
            }
        }
    }

    fn runtime(&mut self, config: &RuntimeConfig, known: &Facts) {
        if !config.programs.home.is_empty() {
            let program = format!("{}/{}", config.programs.home, config.engine.programs()[0]);
            self.add(Role::RuntimeProgram, &program, false);
        }
        let Some(setup) = config.setup.known() else { return };
        if let Some(home) = &setup.root {
            self.add(Role::RuntimeRoot, &home.value, false);
            self.add(Role::RuntimeConfig, &home.origin.path, false);
        }
        if let Some(state) = &setup.state {
            self.add(Role::RuntimeState, &state.value, false);
        }
        let Some((places, cni)) = setup.cni.as_ref().zip(known.cni.known()) else { return };
        let installs =
            |path: &String| SELF_INSTALLING.iter().any(|it| file_name(path).contains(it));
        let may_return = cni.may_call_api || cni.files.iter().any(installs);
        for path in &cni.files {
            self.add(Role::CniConfig, path, may_return || places.has_template);
        }
        let root = self.root;
        let is_used =
            |path: &&String| root.list(path, "", Watch::No).is_ok_and(|it| !it.is_empty());
        if let Some(path) = places.plugins.iter().find(is_used) {
            self.add(Role::CniPlugins, path, may_return);
        }
        self.add(Role::CniState, "/var/lib/cni", false);
    }
}
