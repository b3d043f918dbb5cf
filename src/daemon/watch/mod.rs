//! Notices that a watched file, or the kernel's hostname, has changed.

use crate::probe::Context;

#[derive(Default)]
pub struct Watcher {}

impl Watcher {
    /// After each run: watches what `context.root` has seen.
    pub async fn follow(&mut self, _context: &Context) {}

    /// Returns when it is time to look again. Debounced, and safe to cancel.
    pub async fn changed(&mut self) {
        std::future::pending().await
    }

    /// Whether inotify has run out, so that files are polled.
    pub fn is_polling(&self) -> bool {
        false
    }
}
