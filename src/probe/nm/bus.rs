//! The connection to the system bus, kept between runs, and the signals that call for a new run.

use std::{
    io::ErrorKind,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures_util::{StreamExt, future::try_join_all};
use tokio::{
    net::UnixStream,
    sync::Notify,
    task::JoinHandle,
    time::{Instant, sleep_until, timeout_at},
};
use zbus::{Connection, Message, MessageStream, connection::Builder, message::Type};

use super::{
    running::{MANAGER, NAME, Observed, PROPERTIES, Peer, unless_gone, unseen},
    variant::Properties,
};
use crate::model::{Gap, nm::LiveState};

pub const SYSTEM: &str = "/run/dbus/system_bus_socket";
const BUS: &str = "org.freedesktop.DBus";
/// A bus that is lost sends no signal when it is back. So the next tries come after 1, 2, 4, …
/// seconds, this many times, and then with each run.
const RETRIES: u32 = 7;

#[derive(Default)]
pub struct Bus {
    link: Option<Link>,
    shared: Arc<SignalFilter>,
    failures: u32,
    retry_at: Option<Instant>,
}

#[derive(Default)]
struct SignalFilter {
    changed: Notify,
    /// The profiles and activations that the last run judged.
    paths: Mutex<Vec<String>>,
}

struct Link {
    connection: Connection,
    listener: Option<JoinHandle<()>>,
}

impl Drop for Link {
    fn drop(&mut self) {
        self.listener.iter().for_each(JoinHandle::abort);
    }
}

impl Bus {
    /// Returns when NetworkManager has changed something that we judge. Safe to cancel.
    pub async fn changed(&mut self) {
        let signal = self.shared.changed.notified();
        match self.retry_at {
            Some(time) => tokio::select! {
                () = signal => {}
                () = sleep_until(time) => self.retry_at = None,
            },
            None => signal.await,
        }
    }

    /// Its version and state; `None` while it is down. Without a bus it is down, unless `expected`.
    pub(super) async fn look(
        &mut self,
        socket: &std::path::Path,
        listen: bool,
        expected: bool,
        deadline: Instant,
    ) -> Result<Option<(Option<[u32; 3]>, LiveState)>, Gap> {
        let late = |_| Err(Gap::unknown("NetworkManager or D-Bus does not answer in time"));
        let outcome =
            timeout_at(deadline, self.ask(socket, listen, expected)).await.unwrap_or_else(late);
        self.failures = if outcome.is_ok() { 0 } else { self.failures.saturating_add(1) };
        let delay = |failures: u32| Instant::now() + Duration::from_secs(1 << (failures - 1));
        self.retry_at = (1..=RETRIES).contains(&self.failures).then(|| delay(self.failures));
        let Some(seen) = outcome? else { return Ok(None) };
        *self.shared.paths.lock().unwrap_or_else(PoisonError::into_inner) = seen.paths;
        Ok(Some((seen.version, seen.running)))
    }

    /// The link is kept only if it served, so calls that got no reply do not pile up.
    async fn ask(
        &mut self,
        socket: &std::path::Path,
        listen: bool,
        expected: bool,
    ) -> Result<Option<Observed>, Gap> {
        let link = match self.link.take().filter(|link| !link.connection.is_closed()) {
            Some(link) => link,
            None => match UnixStream::connect(socket).await.and_then(UnixStream::into_std) {
                Ok(stream) => self.open(stream, listen).await.map_err(|error| unseen(&error))?,
                Err(e)
                    if !expected
                        && matches!(
                            e.kind(),
                            ErrorKind::NotFound | ErrorKind::ConnectionRefused
                        ) =>
                {
                    return Ok(None);
                }
                Err(error) => return Err(Gap::unknown(format!("cannot reach D-Bus: {error}"))),
            },
        };
        let seen = inspect(&link.connection).await.map_err(|error| unseen(&error))?;
        self.link = Some(link);
        Ok(seen)
    }

    async fn open(
        &self,
        stream: std::os::unix::net::UnixStream,
        listen: bool,
    ) -> zbus::Result<Link> {
        let mut link =
            Link { connection: Builder::unix_stream(stream).build().await?, listener: None };
        if !listen {
            return Ok(link);
        }
        let (mut messages, shared) = (MessageStream::from(&link.connection), self.shared.clone());
        link.listener = Some(tokio::spawn(async move {
            while let Some(Ok(message)) = messages.next().await {
                if shared.matters(&message) {
                    shared.changed.notify_one();
                }
            }
            shared.changed.notify_one();
        }));
        let rules = [
            format!("sender='{BUS}',member='NameOwnerChanged',arg0='{NAME}'"),
            format!("sender='{NAME}',interface='{PROPERTIES}',path='{MANAGER}'"),
            format!("sender='{NAME}',interface='{PROPERTIES}',path='{MANAGER}/DnsManager'"),
            format!("sender='{NAME}',interface='{NAME}.Settings.Connection'"),
            format!("sender='{NAME}',interface='{NAME}.Connection.Active'"),
        ]
        .map(|rule| format!("type='signal',{rule}"));
        try_join_all(rules.iter().map(|rule| ask_bus(&link.connection, "AddMatch", rule))).await?;
        Ok(link)
    }
}

impl SignalFilter {
    /// A pod's veth changes the lists of devices, and may have a profile: neither counts.
    fn matters(&self, message: &Message) -> bool {
        let header = message.header();
        let (Type::Signal, Some(path)) = (message.message_type(), header.path()) else {
            return false;
        };
        match path.strip_prefix(MANAGER) {
            None => header.member().is_some_and(|member| member.as_str() == "NameOwnerChanged"),
            Some("/DnsManager") => true,
            Some("") => {
                let changes = message.body().deserialize::<(String, Properties, Vec<String>)>();
                let keys = ["PrimaryConnection", "GlobalDnsConfiguration"];
                changes
                    .is_ok_and(|(_, changed, _)| keys.iter().any(|key| changed.contains_key(*key)))
            }
            Some(_) => {
                let paths = self.paths.lock().unwrap_or_else(PoisonError::into_inner);
                paths.iter().any(|own| own == path.as_str())
            }
        }
    }
}

async fn ask_bus(connection: &Connection, method: &str, argument: &str) -> zbus::Result<Message> {
    connection.call_method(Some(BUS), "/org/freedesktop/DBus", Some(BUS), method, &argument).await
}

async fn inspect(connection: &Connection) -> zbus::Result<Option<Observed>> {
    let Some(reply) = unless_gone(ask_bus(connection, "GetNameOwner", NAME).await)? else {
        return Ok(None);
    };
    let owner: String = reply.body().deserialize()?;
    Peer { connection, owner: &owner }.look().await.map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_frozen_or_missing_bus_is_unknown_and_is_tried_again() {
        let dir = tempfile::tempdir().unwrap();
        let socket = dir.path().join("bus");
        let (mut memory, soon) = (Bus::default(), || Instant::now() + Duration::from_millis(200));
        assert!(matches!(memory.look(&socket, true, false, soon()).await, Ok(None)));
        assert!(matches!(memory.look(&socket, true, true, soon()).await, Err(Gap::Unknown(_))));

        let _frozen = tokio::net::UnixListener::bind(&socket).unwrap();
        let frozen = memory.look(&socket, true, false, soon()).await;
        assert!(matches!(frozen, Err(Gap::Unknown(why)) if why.contains("in time")));
        assert!(memory.link.is_none() && memory.retry_at.is_some());
    }

    #[test]
    fn only_what_was_judged_wakes_the_daemon() {
        let shared = SignalFilter {
            paths: vec![format!("{MANAGER}/Settings/1")].into(),
            ..SignalFilter::default()
        };
        let signal = |path: &str, key: &str| {
            let changed = Properties::from([(key.to_owned(), true.into())]);
            let message = Message::signal(format!("{MANAGER}{path}"), PROPERTIES, "Changed");
            shared.matters(&message.build(&(NAME, changed, Vec::<String>::new())).unwrap())
        };
        assert!(
            signal("", "PrimaryConnection")
                && signal("/DnsManager", "")
                && signal("/Settings/1", "")
        );
        assert!(!signal("", "Devices") && !signal("/Settings/2", ""));
    }
}
