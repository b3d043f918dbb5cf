//! Tells systemd that we are alive. If it cannot be told, there is nobody to tell that to.

use std::{
    io,
    os::{
        linux::net::SocketAddrExt,
        unix::net::{SocketAddr, UnixDatagram},
    },
};

use sd_notify::NotifyState;

/// Waits for room in systemd's queue, since the start fails without this.
pub fn ready() {
    sd_notify::notify(&[NotifyState::Ready]).ok();
}

/// Never waits, as `sd_notify::notify` would while systemd is frozen.
pub fn tell(state: &str) {
    let send = |name: String| -> io::Result<usize> {
        let address = match name.strip_prefix('@') {
            Some(name) => SocketAddr::from_abstract_name(name)?,
            None => SocketAddr::from_pathname(name)?,
        };
        let socket = UnixDatagram::unbound()?;
        socket.set_nonblocking(true)?;
        socket.send_to_addr(state.as_bytes(), &address)
    };
    std::env::var("NOTIFY_SOCKET").map(send).ok();
}

/// Never returns. It is polled only between runs, so a run that never ends gets us restarted.
pub async fn pet_watchdog() {
    let Some(limit) = sd_notify::watchdog_enabled() else { return std::future::pending().await };
    loop {
        tokio::time::sleep(limit / 3).await;
        tell("WATCHDOG=1");
    }
}
