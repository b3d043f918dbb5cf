//! Waits for a new kernel hostname.

use std::fs::File;

use tokio::io::{Interest, unix::AsyncFd};

use crate::root::Live;

pub struct Hostname {
    live: Live,
    name: Option<String>,
    events: AsyncFd<File>,
}

impl Hostname {
    /// Where this fails, the next timed run finds a new one.
    pub fn watch(live: &Live) -> Option<Self> {
        #[expect(
            deprecated,
            reason = "its successor is unsafe; with an owned `File` this is sound"
        )]
        let register = |file| AsyncFd::with_interest(file, Interest::PRIORITY);
        let events = live.hostname_events().and_then(register).ok()?;
        Some(Self { live: live.clone(), name: live.hostname().ok(), events })
    }

    /// Safe to cancel.
    pub async fn changed(watched: &mut Option<Self>) {
        while let Some(Self { live, name, events }) = watched {
            // The kernel raises the event for every UTS namespace, so for each pod that starts.
            let current = live.hostname().ok();
            if current != *name {
                *name = current;
                return;
            }
            match events.ready(Interest::PRIORITY).await {
                Ok(mut event) => event.clear_ready(),
                Err(_) => break,
            }
        }
        std::future::pending().await
    }
}
