//! The modules that the runtime, the pod network and the netfilter rules need.

use super::devices;
use crate::{
    facts::{
        Facts,
        boot_scripts::Starter,
        modules::{BR_NETFILTER, Modules, Need, Stage},
    },
    model::{
        Gap,
        kmod::{Kmod, Route},
        runtime::Engine,
    },
    root::Root,
};

const PODS: &str = "the pod network";
const RULES: &str = "a netfilter rule that is in force";

/// Those of kube-proxy's and the CNI plugins' rules, which the kernel asks for by an alias. A rule
/// holds its module. What they need in turn, such as `nf_conntrack`, comes with them.
const NETFILTER_BY_ALIAS: &str = "nf_tables nft_compat nft_chain_nat nft_nat nft_masq nft_numgen \
    xt_comment xt_conntrack xt_mark xt_nat xt_MASQUERADE xt_addrtype xt_tcpudp xt_statistic \
    xt_nfacct xt_set";
const NETFILTER_BY_NAME: &str = "iptable_nat ipt_REJECT ip_vs ip_vs_rr ip_vs_wrr ip_vs_sh ip_vs_lc";

/// The interfaces that network add-ons make, with their modules.
const TUNNELS: [(&str, &str); 9] = [
    ("flannel.1", "vxlan"),
    ("vxlan.calico", "vxlan"),
    ("cilium_vxlan", "vxlan"),
    ("vxlan_sys_4789", "vxlan"),
    ("cilium_geneve", "geneve"),
    ("genev_sys_6081", "geneve"),
    ("flannel-wg", "wireguard"),
    ("ovs-system", "openvswitch"),
    ("kube-ipvs0", "dummy"),
];

pub fn all(root: &Root, known: &Facts, kmod: &Kmod, gaps: &mut Vec<Gap>) -> Vec<Need> {
    let mut needs = Vec::new();
    let mut add = |module: &str, user: &str, route| {
        needs.push(Need { module: module.into(), user: user.into(), route, stage: Stage::Pods });
    };
    if let Some((module, route)) = storage(known, kmod) {
        add(module, "the runtime's storage", Some(route));
    }
    match known.cni.get().map(|cni| &cni.datapath) {
        Ok(datapath) => {
            if let Some(link) = datapath.link {
                add(link, PODS, Some(Route::Alias));
            }
            if datapath.bridge.is_some() {
                add("bridge", PODS, Some(Route::Alias));
                let is_loaded_for_us = datapath.sets_up_bridge
                    || known.platform().is_ok_and(|it| it.network.prepares_kernel)
                    || kmod.is_held("xt_physdev");
                let user = "a Service between pods of one bridge";
                add(BR_NETFILTER, user, is_loaded_for_us.then_some(Route::Name));
            }
        }
        Err(Gap::Unknown(_)) => gaps.push(Gap::blocked("net.cni", "the pod network was not read")),
        Err(_) => {}
    }
    if kmod.is_loaded("veth") && known.cni.known().is_none_or(|cni| cni.datapath.link.is_none()) {
        add("veth", PODS, Some(Route::Alias));
    }
    for (interface, module) in TUNNELS {
        if kmod.is_loaded(module) && root.exists(&format!("/sys/class/net/{interface}")) == Ok(true)
        {
            // An agent may ask for it by name.
            add(module, &format!("the interface {interface}"), Some(Route::Name));
        }
    }
    for (names, route) in [(NETFILTER_BY_ALIAS, Route::Alias), (NETFILTER_BY_NAME, Route::Name)] {
        for module in names.split(' ').filter(|module| kmod.is_held(module)) {
            add(module, RULES, Some(route));
        }
    }
    if kmod.is_held("nf_tables") {
        add("nfnetlink", RULES, Some(Route::Alias));
    }
    devices::add(root, known, kmod, &mut needs);
    needs
}

/// Drops what is built in, or may be.
pub fn settle(Modules { needs, kmod, .. }: &mut Modules) {
    let is_listed = |name: &str| kmod.tree.as_ref().is_some_and(|it| it.modules.contains_key(name));
    // A type in fstab that names no module is a fault of that line.
    let is_real =
        |it: &Need| it.stage == Stage::Pods || kmod.is_loaded(&it.module) || is_listed(&it.module);
    needs.retain(|need| kmod.must_load(&need.module) && is_real(need));
}

fn storage(known: &Facts, kmod: &Kmod) -> Option<(&'static str, Route)> {
    let config = known.runtime_config.known();
    let named = config.and_then(|config| config.setup.known()?.snapshotter.as_ref());
    let module = match named.map(|name| name.value.as_str()) {
        Some("overlay" | "overlay2" | "overlayfs") => "overlay",
        Some("aufs") => "aufs",
        Some("devicemapper" | "devmapper") => "dm_thin_pool",
        Some("zfs") => "zfs",
        Some("fuse-overlayfs") => "fuse",
        Some(_) => return None,
        None => ["aufs", "overlay"].into_iter().find(|module| kmod.is_held(module))?,
    };
    // containerd only tries a mount, and leaves `modprobe` to its unit.
    let is_seen = |unit: &String| {
        let commands = known.boot_scripts.known().map_or(&[][..], |scripts| &scripts.commands);
        commands.iter().any(|it| matches!(&it.starter, Starter::Service(own) if own == unit))
    };
    let only_mounts = config.and_then(|config| config.services.first()).is_some_and(|service| {
        service.engine == Engine::Containerd && module == "overlay" && is_seen(&service.unit)
    });
    Some((module, if only_mounts { Route::Alias } else { Route::Name }))
}
