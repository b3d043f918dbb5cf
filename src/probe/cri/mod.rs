//! Asks the running runtime how it is.

mod ask;
mod grpc;
mod messages;

use std::{
    io::ErrorKind,
    net::IpAddr,
    time::{Duration, SystemTime},
};

use tokio::time::{Instant, sleep, timeout_at};

use super::{Context, dns::system_lookup, procfs, runtime, runtime_config};
use crate::{
    facts::{
        Facts,
        cri::{Answers, Cri, State},
        runtime_config::RuntimeConfig,
    },
    model::{
        Fact, Gap,
        runtime::{Engine, image},
    },
    root::Root,
};

/// How long the daemon lets a boot, or the runtime's own start, take.
const BOOT: Duration = Duration::from_secs(300);
const START: Duration = Duration::from_secs(30);
/// How long it lets the runtime be gone between a stop and the start that follows.
const RESTART: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(100);

struct Target {
    socket: String,
    is_starting: bool,
}

/// What only an earlier run can know.
#[derive(Default)]
pub struct History {
    was_up: bool,
    down_since: Option<Instant>,
}

impl History {
    /// Takes in a look, and says whether the runtime has only just gone.
    fn may_be_restarting(&mut self, is_amiss: bool, now: Instant) -> bool {
        self.was_up |= !is_amiss;
        self.down_since = is_amiss.then(|| self.down_since.unwrap_or(now));
        self.was_up && self.down_since.is_some_and(|since| now - since < RESTART)
    }
}

pub async fn probe(context: &Context, known: &Facts, history: &mut History) -> Result<Cri, Gap> {
    context.root.live()?;
    let (deadline, facts) = (context.network_deadline(), known.clone());
    let Target { socket, is_starting } =
        context.read("the runtime's socket", deadline, move |root| target(root, &facts)).await?;
    let config = known.runtime_config.known();
    let state = match config.and_then(by_processes) {
        Some(state) => Ok(state),
        None => timeout_at(deadline, ask(context, &socket, config)).await.unwrap_or_else(|_| {
            Err(Gap::unknown(format!("the runtime gives no answer on {socket} in time")))
        }),
    };
    let is_amiss =
        !matches!(state, Ok(State::Answers(_) | State::Runs | State::NoCri | State::Frozen { .. }));
    let may_be_restarting = history.may_be_restarting(is_amiss, Instant::now());
    if is_amiss && (is_starting || may_be_restarting) && context.daemon {
        return Err(Gap::skip("the runtime is starting"));
    }
    Ok(Cri { socket, state: state? })
}

fn target(root: &Root, known: &Facts) -> Result<Target, Gap> {
    let is_within = |span, time: SystemTime| time.elapsed().is_ok_and(|age| age < span);
    let is_younger = |span, pid: u32| {
        procfs::start_time(root, &pid.to_string()).is_some_and(|time| is_within(span, time))
    };
    if runtime::is_embedded(known)? {
        let launcher = known.kubelet.get()?.running.get()?.as_ref();
        let launcher = launcher
            .ok_or_else(|| Gap::skip("the runtime starts with the kubelet, which is down"))?;
        let socket = runtime_config::embedded_socket(root, known)?;
        return Ok(Target { socket, is_starting: is_younger(BOOT, launcher.pid) });
    }
    let mut socket = known.runtime.get()?.socket.clone();
    let config = match known.runtime_config.get() {
        Err(gap @ Gap::Blocked { .. }) if !root.exists(&socket)? => return Err(gap),
        other => other.ok(),
    };
    // Both may be about to move to a new socket.
    if let Some(config) = config.filter(|config| config.changed)
        && !root.exists(&socket)?
    {
        config.engine.socket().clone_into(&mut socket);
    }
    let mut processes =
        config.iter().flat_map(|it| &it.services).filter_map(|it| it.process.known()?.as_ref());
    // Its directory under /run stays when it ends, so without one it has yet to start.
    let home = socket.rsplit_once('/').map_or("/run", |(home, _)| home);
    let has_run = !["/run", "/var/run"].contains(&home) && root.exists(home)?;
    let is_starting = processes.any(|process| is_within(START, process.started))
        || !has_run && is_younger(BOOT, 1);
    Ok(Target { socket, is_starting })
}

/// What is settled without a word to it. A connection would have systemd start a Docker that is down.
fn by_processes(config: &RuntimeConfig) -> Option<State> {
    let uses_docker = matches!(config.engine, Engine::Docker | Engine::CriDockerd);
    for service in config.services.iter().rev() {
        match &service.process {
            Fact::Known(Some(process)) if process.is_stopped => {
                return Some(State::Frozen { pid: process.pid });
            }
            Fact::Known(None) if uses_docker => {
                return Some(State::Down { unit: Some(service.unit.clone()) });
            }
            _ => {}
        }
    }
    (config.engine == Engine::Docker).then_some(State::Runs)
}

async fn ask(
    context: &Context,
    socket: &str,
    config: Option<&RuntimeConfig>,
) -> Result<State, Gap> {
    let path = context.root.socket(socket)?;
    if socket.ends_with(".sock.ttrpc") {
        // containerd's socket for its shims speaks another protocol.
        return Ok(State::NoCri);
    }
    // Long enough for `systemctl restart` to bring it back.
    let patience = (Instant::now() + context.share(10).min(RETRY * 10))
        .min(context.network_deadline() - RETRY * 2);
    let channel = loop {
        match grpc::Channel::open(&path).await {
            Ok(channel) => break channel,
            Err(error)
                if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) =>
            {
                return Err(Gap::unknown(format!("cannot connect to {socket}: {error}")));
            }
            Err(_) if Instant::now() < patience => sleep(RETRY).await,
            Err(_) => {
                let service = config.and_then(|config| config.services.first());
                return Ok(State::Down { unit: service.map(|service| service.unit.clone()) });
            }
        }
    };
    let unknown =
        |error: anyhow::Error| Gap::unknown(format!("cannot ask the runtime on {socket}: {error}"));
    let Some(runtime) = ask::Runtime::handshake(channel).await.map_err(unknown)? else {
        return Ok(State::NoCri);
    };
    let answers = runtime.answers().await.map_err(unknown)?;
    let unresolved_registry = match config {
        Some(config) => unresolved_registry(context, &runtime, config).await,
        None => None,
    };
    Ok(State::Answers(Box::new(Answers { unresolved_registry, ..answers })))
}

/// Only a name that is known not to exist counts: a pull may get through where a look-up is slow.
async fn unresolved_registry(
    context: &Context,
    runtime: &ask::Runtime,
    config: &RuntimeConfig,
) -> Option<String> {
    let image = &config.setup.known()?.sandbox_image.as_ref()?.value;
    if !config.pulls_directly || !config.lacks_images && !runtime.lacks_image(image).await.ok()? {
        return None;
    }
    let host = match image::registry(image).split(':').next()? {
        "docker.io" => "registry-1.docker.io",
        host if host.starts_with('[') || host.parse::<IpAddr>().is_ok() => return None,
        host => host,
    };
    let deadline = (Instant::now() + context.share(20)).min(context.network_deadline() - RETRY);
    let addresses = system_lookup(&context.root, host, deadline).await.ok()?;
    addresses.is_empty().then(|| host.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runtime_that_was_up_is_given_a_moment_to_come_back() {
        let (mut history, now) = (History::default(), Instant::now());
        assert!(!history.may_be_restarting(true, now));
        assert!(!history.may_be_restarting(false, now));
        assert!(history.may_be_restarting(true, now));
        assert!(!history.may_be_restarting(true, now + RESTART));
    }
}
