//! `kubectl nodevet`: gathers a report from each node of a cluster.

mod api;
mod objects;
mod pod;
mod visit;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
};

use self::{
    api::{Api, Kubectl},
    objects::{Named, Node, Pod},
    pod::{NAME_LABEL, Template},
    visit::Visitor,
};
use crate::{config::parse_duration, fleet::Fleet, report};

/// The name in the image's archive.
const IMAGE: &str = concat!("localhost/nodevet:", env!("CARGO_PKG_VERSION"));

#[derive(clap::Args)]
pub struct Args {
    /// Only these nodes
    #[arg(value_name = "NODE")]
    nodes: Vec<String>,
    /// Only the nodes with these labels
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// nodevet's image [default: the DaemonSet's, or localhost/nodevet:VERSION]
    #[arg(long)]
    image: Option<String>,
    /// The Secret with which to pull it
    #[arg(long, value_name = "NAME")]
    image_pull_secret: Option<String>,
    /// Where the pods run [default: the DaemonSet's, or the context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Also forecast the upgrade to this version
    #[arg(long, value_name = "VERSION")]
    pub upgrade_to: Option<crate::model::Version>,
    /// How many nodes are checked at once
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u16).range(1..=200))]
    parallel: u16,
    /// The time for a check on its node [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// The time for a node to answer, beyond --timeout
    #[arg(long, value_name = "DURATION", default_value = "1m", value_parser = parse_duration)]
    wait: Duration,
    /// The label that names a node's pool [default: its provider's, or its role]
    #[arg(long, value_name = "KEY")]
    pool_label: Option<String>,
    /// Also save each report as DIR/NODE.json, for `nodevet fleet`
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// As for kubectl
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<String>,
    /// As for kubectl
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

pub struct Gathered {
    /// `None` if a signal has stopped it.
    pub fleet: Option<Fleet>,
    /// Whether every pod is gone and every report saved, which the answer does not depend on.
    pub ending: Result<()>,
}

pub async fn gather(args: &Args) -> Result<Gathered> {
    let options = [("kubeconfig", &args.kubeconfig), ("context", &args.context)].into_iter();
    let option = |(name, value): (_, &Option<_>)| Some(format!("--{name}={}", value.as_ref()?));
    let kubectl = Kubectl(options.filter_map(option).collect());
    if let Some(directory) = &args.save {
        std::fs::create_dir_all(directory).map_err(|error| anyhow!("--save: {error}"))?;
    }
    let mut stop = stop_on_signal()?;
    let prepare = async {
        let api = Api::open(&kubectl).await?;
        let (nodes, agents) = (selected(&api, args).await?, agents(&api, args).await);
        let template = template(&kubectl, args, agents.values().next()).await?;
        anyhow::Ok((api, nodes, agents, template))
    };
    let (api, nodes, agents, template) = tokio::select! {
        biased;
        _ = stop.wait_for(|stop| *stop) => return Ok(Gathered { fleet: None, ending: Ok(()) }),
        prepared = prepare => prepared?,
    };
    let visitor = Visitor {
        kubectl: &kubectl,
        api: &api,
        template,
        agents,
        pool_label: args.pool_label.as_deref(),
        stop,
        may_delete: Default::default(),
        left: Default::default(),
    };
    let (fleet, saved) = visit_all(&visitor, &nodes, args).await?;
    let (namespace, left) = (&visitor.template.namespace, visitor.left.borrow().join(" "));
    let ending = match left.is_empty() {
        true => saved,
        false => Err(anyhow!("pods may be left; run `kubectl delete pod -n {namespace} {left}`")),
    };
    let is_stopped = *visitor.stop.borrow();
    Ok(Gathered { fleet: (!is_stopped).then_some(fleet), ending })
}

/// Every visit that has begun runs to its end, which is the deletion of its pod.
async fn visit_all(
    visitor: &Visitor<'_>,
    nodes: &[Node],
    args: &Args,
) -> Result<(Fleet, Result<()>)> {
    let style = ProgressStyle::with_template("{bar:40} {pos} of {len} nodes")?;
    let progress = ProgressBar::new(nodes.len() as u64).with_style(style);
    progress.tick();
    let mut visits = stream::iter(nodes.iter().take_while(|_| !*visitor.stop.borrow()))
        .map(async |node| (&node.metadata.name, visitor.report(node).await))
        .buffer_unordered(args.parallel.into());
    let (mut fleet, mut saved) = (Fleet::default(), Ok(()));
    while let Some((name, report)) = visits.next().await {
        progress.inc(1);
        fleet.add(name, report.to_string().as_bytes(), None);
        if let Some(directory) = &args.save {
            let path = directory.join(format!("{}.json", name.replace('/', "_")));
            let written = report::json(&report).and_then(|text| Ok(std::fs::write(&path, text)?));
            saved = saved.and(written.map_err(|error| anyhow!("{}: {error}", path.display())));
        }
    }
    progress.finish_and_clear();
    Ok((fleet, saved))
}

fn stop_on_signal() -> Result<watch::Receiver<bool>> {
    let (sender, receiver) = watch::channel(false);
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let (mut signal, sender) = (signal(kind).context("cannot catch signals")?, sender.clone());
        tokio::spawn(async move {
            signal.recv().await;
            sender.send_replace(true);
        });
    }
    Ok(receiver)
}

async fn selected(api: &Api, args: &Args) -> Result<Vec<Node>> {
    let selector = args.selector.as_deref().unwrap_or_default();
    let all = api.list::<Node>("/api/v1/nodes", selector).await;
    let mut nodes = all.map_err(|error| anyhow!("cannot list the nodes: {error}"))?;
    nodes.retain(|node| args.nodes.is_empty() || args.nodes.contains(&node.metadata.name));
    let is_missing = |name: &&String| nodes.iter().all(|node| node.metadata.name != **name);
    if let Some(name) = args.nodes.iter().find(is_missing) {
        bail!("no selected Node is named {name}");
    }
    ensure!(!nodes.is_empty(), "no Node is selected");
    Ok(nodes)
}

/// Anyone can give a pod that label. So it counts only on a DaemonSet's pod with `hostPID`, whose
/// author is trusted with the nodes already.
async fn agents(api: &Api, args: &Args) -> BTreeMap<String, Pod> {
    let path = match &args.namespace {
        Some(namespace) => format!("/api/v1/namespaces/{namespace}/pods"),
        None => "/api/v1/pods".into(),
    };
    let pods = api.list::<Pod>(&path, &format!("{NAME_LABEL}=nodevet")).await.unwrap_or_default();
    let agents = pods.into_iter().filter(|pod| {
        pod.metadata.owners.iter().any(|owner| owner.kind == "DaemonSet")
            && pod.spec.host_pid
            && pod.state("running").is_some()
    });
    agents.map(|pod| (pod.spec.node_name.clone(), pod)).collect()
}

async fn template(kubectl: &Kubectl, args: &Args, agent: Option<&Pod>) -> Result<Template> {
    let namespace = match args.namespace.as_ref().or(agent.map(|pod| &pod.metadata.namespace)) {
        Some(namespace) => namespace.clone(),
        None => kubectl.text(&["config", "view", "--minify", "-o=jsonpath={..namespace}"]).await?,
    };
    let agents_image = agent.and_then(|pod| pod.spec.containers.first()).map(|it| &it.image);
    let mut arguments = vec!["--check".into(), "--format=json".into()];
    arguments.extend(args.upgrade_to.map(|version| format!("--upgrade-to={version}")));
    arguments.extend(args.timeout.map(|time| format!("--timeout={}s", time.as_secs().max(1))));
    Ok(Template {
        namespace: if namespace.is_empty() { "default".into() } else { namespace },
        image: args.image.as_ref().or(agents_image).map_or(IMAGE, |image| image).into(),
        pull_secrets: match &args.image_pull_secret {
            Some(name) => vec![Named { name: name.clone() }],
            None => agent.map(|pod| pod.spec.image_pull_secrets.clone()).unwrap_or_default(),
        },
        arguments,
        lifetime: args.wait + args.timeout.unwrap_or_default(),
    })
}
