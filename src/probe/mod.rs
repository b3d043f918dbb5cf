//! All reading of the node: files, `/proc`, D-Bus, DNS, metadata, the API. Probes run
//! concurrently, and each turns whatever it cannot see by its deadline into a `Gap`.

mod addresses;
mod api;
mod boot_entry;
mod boot_resolver;
mod boot_scripts;
mod boot_units;
mod certificates;
mod cloud;
pub mod cluster;
mod cni;
mod context;
mod control_plane;
mod cri;
mod disk;
pub mod dns;
mod expect;
mod file_times;
mod firewall;
mod health;
mod host;
mod hostnamed;
mod http;
mod installation;
mod kernel;
mod kubelet;
mod kubelet_state;
mod memo;
mod modules;
mod mounts;
mod net_config;
mod nm;
mod node_group;
mod os;
pub mod pace;
mod procfs;
mod proxy;
mod pulse;
mod run;
mod runtime;
mod runtime_config;
mod sosreport;
mod static_pods;
mod swap;
mod sysctl;
mod systemd;

use std::collections::BTreeSet;

#[cfg(feature = "fuzz")]
pub use boot_entry::{initrd::read as initrd, kernel::read as kernel_image};
pub use context::Context;
#[cfg(test)]
pub use http::mock;
pub use http::{Connection, Stream, cryptography, retry_after};
#[cfg(feature = "fuzz")]
pub use kubelet::binary;
pub use os::describe;
pub use procfs::uptime;
pub use run::measure;

use crate::{
    facts::{Facts, Topic},
    root::{Evidence, stall},
};

/// What probes keep between runs: connections, caches, back-off.
#[derive(Default)]
pub struct Caches {
    memo: memo::Memo,
    kubelet: kubelet::Cache,
    instance: cloud::InstanceCache,
    runtime_config: runtime_config::Cache,
    cri: cri::History,
    api: api::Cache,
    pub cluster: cluster::Answers,
    pub bus: nm::Bus,
}

/// Runs the probes of these topics, and of those that they build on.
pub async fn gather(context: &Context, topics: &BTreeSet<Topic>, memory: &mut Caches) -> Facts {
    let context = &Context { root: hostnamed::inform(context).await, ..context.clone() };
    tokio::select! {
        biased;
        never = context.pulse.keep() => match never {},
        facts = run_all(context, topics, memory) => facts,
    }
}

async fn run_all(context: &Context, topics: &BTreeSet<Topic>, memory: &mut Caches) -> Facts {
    use Topic::*;
    let topics = &Topic::with_inputs(topics.iter().copied());
    stall::set_limit(context.share(20));
    let now =
        sosreport::taken_at(context).await.unwrap_or_else(|| jiff::Timestamp::now().as_second());
    let Caches { memo, kubelet, instance, runtime_config, cri, api, cluster, bus } = memory;
    let run = run::Run::new(
        context,
        topics,
        memo,
        Facts {
            live: context.root.is_live(),
            image: context.root.evidence() == Evidence::Unjoined,
            now,
            ..Facts::default()
        },
    );
    let cluster::Answers { node, kept, placement, storage } = cluster;
    let dns = if topics.contains(&Dns) { Dns } else { Ptr };
    tokio::join!(
        run.files(Platform, |f| &mut f.installation, "the platform's files", installation::read),
        run.files(Host, |f| &mut f.host, "the host's files", host::read),
        run.files(Swap, |f| &mut f.swap, "the swap settings", swap::read),
        run.files(Runtime, |f| &mut f.runtime, "the runtime's files", runtime::read),
        run.files(Cloud, |f| &mut f.cloud, "the cloud config", cloud::read),
        run.files(ControlPlane, |f| &mut f.control_plane, "the control plane", control_plane::read),
        run.files(NodeGroup, |f| &mut f.node_group, "the node group", node_group::read),
        run.probe(Kubelet, |f| &mut f.kubelet, async |c, f| kubelet::probe(c, f, kubelet).await),
        run.probe(Nm, |f| &mut f.nm, async |c, _| nm::probe(c, bus).await),
        run.probe(dns, |f| &mut f.dns, async |c, f| dns::probe(c, f, dns).await),
        run.probe(
            Instance,
            |f| &mut f.instance,
            async |c, f| cloud::instance(c, f, instance).await
        ),
        run.probe(Cluster, |f| &mut f.cluster, async |c, f| cluster::probe(c, f, node, kept).await),
        run.probe(
            Placement,
            |f| &mut f.placement,
            async |c, f| cluster::placement(c, f, placement).await
        ),
        run.probe(
            RuntimeConfig,
            |f| &mut f.runtime_config,
            async |c, f| runtime_config::probe(c, f, runtime_config).await
        ),
        run.probe(Cri, |f| &mut f.cri, async |c, f| cri::probe(c, f, cri).await),
        run.files(Cni, |f| &mut f.cni, "the CNI config", cni::read),
        run.files(Proxy, |f| &mut f.proxy, "the proxy settings", proxy::read),
        run.probe(Health, |f| &mut f.health, health::probe),
        run.probe(Api, |f| &mut f.api, async |c, f| api::probe(c, f, api).await),
        run.probe(Disk, |f| &mut f.disk, disk::probe),
        run.files(
            KubeletState,
            |f| &mut f.kubelet_state,
            "the kubelet's state",
            kubelet_state::read
        ),
        run.files(StaticPods, |f| &mut f.static_pods, "the static pods", static_pods::read),
        run.files(Certificates, |f| &mut f.certificates, "the certificates", certificates::read),
        run.files(Addresses, |f| &mut f.addresses, "the host's leases", addresses::read),
        run.files(
            BootScripts,
            |f| &mut f.boot_scripts,
            "the scripts that run at boot",
            boot_scripts::read
        ),
        run.files(BootEntry, |f| &mut f.boot_entry, "the boot loader's files", boot_entry::read),
        run.probe(
            BootUnits,
            |f| &mut f.boot_units,
            async |c, f| boot_units::probe(c, f, memo).await
        ),
        run.files(Mounts, |f| &mut f.mounts, "the mounts", mounts::read),
        run.files(Modules, |f| &mut f.modules, "the kernel's modules", modules::read),
        run.files(Sysctl, |f| &mut f.sysctl, "the kernel's settings", sysctl::read),
        run.files(NetConfig, |f| &mut f.net_config, "the network config", net_config::read),
        run.files(
            BootResolver,
            |f| &mut f.boot_resolver,
            "the resolver's config",
            boot_resolver::read
        ),
        run.files(Firewall, |f| &mut f.firewall, "the firewall's config", firewall::read),
        run.probe(Storage, |f| &mut f.storage, async |c, _| cluster::storage(c, storage).await),
    );
    // A rule may name any fact, and reads a file as the other probes did.
    let all = run.facts();
    run.probe(Expect, |f| &mut f.expectations, async |c, _| Ok(expect::probe(c, &all).await)).await;
    run.facts()
}
