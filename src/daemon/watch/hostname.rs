//! Waits for a new kernel hostname.

use std::{ffi::OsString, fs::File};

use nix::unistd::gethostname;
use tokio::io::{Interest, unix::AsyncFd};

pub struct Hostname {
    name: Option<OsString>,
    file: Option<AsyncFd<File>>,
}

impl Default for Hostname {
    fn default() -> Self {
        Self { name: gethostname().ok(), file: None }
    }
}

impl Hostname {
    /// Where this fails, the next timed run finds a new name.
    pub fn open(&mut self) {
        if self.file.is_none() {
            // The file is always readable; a change is a priority event.
            #[expect(
                deprecated,
                reason = "its successor is unsafe; with an owned `File` this is sound"
            )]
            let register = |file| AsyncFd::with_interest(file, Interest::PRIORITY);
            self.file = File::open("/proc/sys/kernel/hostname").and_then(register).ok();
        }
    }

    /// Safe to cancel.
    pub async fn changed(&mut self) {
        while let Some(file) = &self.file {
            // The kernel raises the event for every UTS namespace, so for each pod that starts.
            let name = gethostname().ok();
            if name != self.name {
                self.name = name;
                return;
            }
            match file.ready(Interest::PRIORITY).await {
                Ok(mut event) => event.clear_ready(),
                Err(_) => break,
            }
        }
        std::future::pending().await
    }
}
