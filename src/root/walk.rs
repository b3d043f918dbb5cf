//! Follows a path's links as the node's own kernel would, wherever the node's root lies.

use std::io;

use nix::errno::Errno;

use super::{Root, is_absent, read_link};

/// The kernel's own limit.
const MAX_LINKS: usize = 40;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Resolved {
    pub path: String,
    pub links: Vec<String>,
}

impl Root {
    /// Resolves links one by one, so that neither `/` nor `..` in a target leaves the root.
    pub(super) fn walk(&self, path: &str, follow_last: bool) -> io::Result<Resolved> {
        let parts = |path: &str| path.rsplit('/').map(str::to_owned).collect::<Vec<_>>();
        let (mut done, mut pending, mut links) = (String::new(), parts(path), Vec::new());
        while let Some(part) = pending.pop() {
            match part.as_str() {
                "" | "." => continue,
                ".." => {
                    done.truncate(done.rfind('/').unwrap_or(0));
                    continue;
                }
                _ => {}
            }
            let next = format!("{done}/{part}");
            let target = match read_link(&self.base.join(&next[1..])) {
                Err(error) if is_absent(&error) => None,
                Ok(_) if !follow_last && pending.is_empty() => None,
                // The mounts and the network of the node, and not those of a container.
                Ok(_) if next == "/proc/self" && self.is_live() => Some("1".into()),
                other => other?,
            };
            let Some(target) = target else {
                done = next;
                continue;
            };
            if links.len() == MAX_LINKS {
                return Err(Errno::ELOOP.into());
            }
            links.push(next);
            if target.starts_with('/') {
                done.clear();
            }
            pending.extend(parts(&target));
        }
        Ok(Resolved { path: if done.is_empty() { "/".into() } else { done }, links })
    }
}
