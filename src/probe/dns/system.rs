//! The system resolver, which is what the node's own programs use.

use std::net::IpAddr;

use dns_lookup::AddrFamily;
use tokio::time::{Instant, timeout_at};

use super::switch;
use crate::{
    facts::dns::Answer,
    model::Gap,
    root::{Root, stall},
};

const FEW_INTERFACES: usize = 16;

/// A name's addresses by the system resolver; none if there is no such name.
pub async fn system_lookup(root: &Root, name: &str, deadline: Instant) -> Result<Vec<IpAddr>, Gap> {
    let answer = system_answer(root, name, deadline).await?;
    let failed = || Gap::unknown(format!("the system resolver fails to look up {name}"));
    answer.settled().map(<[_]>::to_vec).ok_or_else(failed)
}

pub async fn system_answer(
    root: &Root,
    name: &str,
    deadline: Instant,
) -> Result<Answer<IpAddr>, Gap> {
    ask(root, name, &[], deadline).await
}

/// `own` has this host's addresses, where the name is its own.
pub async fn ask(
    root: &Root,
    name: &str,
    own: &[IpAddr],
    deadline: Instant,
) -> Result<Answer<IpAddr>, Gap> {
    let (live, crowded) = (root.live()?.clone(), is_crowded(own));
    if live.is_from_container() {
        let answer = timeout_at(deadline, Box::pin(switch::look_up(root, name, deadline))).await;
        return answer.ok().filter(|_| Instant::now() < deadline).ok_or_else(|| late(name))?;
    }
    let work = move |name: &str| match crowded.then(|| live.look_up(name, Some(AddrFamily::Inet))) {
        None | Some(Answer::NoSuchName | Answer::NoRecord) => live.look_up(name, None),
        Some(answer) => answer,
    };
    ask_with(name, deadline, work).await
}

/// nss-myhostname answers with the link-local address of every pod's interface, and glibc, to sort
/// those, lists all interfaces once for each: seconds, with 600. So such a host is asked for IPv4
/// first, which is also what the kubelet prefers.
fn is_crowded(own: &[IpAddr]) -> bool {
    let is_link_local = |ip: &&IpAddr| matches!(ip, IpAddr::V6(ip) if ip.is_unicast_link_local());
    own.iter().filter(is_link_local).count() > FEW_INTERFACES
}

async fn ask_with(
    name: &str,
    deadline: Instant,
    look_up: impl FnOnce(&str) -> Answer<IpAddr> + Send + 'static,
) -> Result<Answer<IpAddr>, Gap> {
    let (key, owned) = (format!("the system resolver for {name}"), name.to_owned());
    let work = move || Ok(stall::guard(&key, || Ok(look_up(&owned))).ok());
    // One message, whether this call hangs or an earlier one still does.
    let answer = stall::blocking(name, deadline, work).await.ok().flatten();
    answer.ok_or_else(|| late(name))
}

fn late(name: &str) -> Gap {
    Gap::unknown(format!("the system resolver gives no answer for {name} in time"))
}

#[cfg(test)]
mod tests {
    use std::{sync::mpsc, time::Duration};

    use super::*;

    #[tokio::test]
    async fn a_resolver_that_hangs_holds_one_thread_and_recovers() {
        let after = |millis| Instant::now() + Duration::from_millis(millis);
        let (release, held) = mpsc::channel::<()>();
        let (entered, inside) = mpsc::channel();
        let hang = move |_: &str| {
            entered.send(()).unwrap();
            held.recv().ok();
            Answer::NoSuchName
        };
        let first = ask_with("hung.test", after(1000), hang).await.unwrap_err();
        inside.recv().unwrap();
        tokio::time::sleep(Duration::from_millis(1100)).await;
        let second = ask_with("hung.test", after(60_000), |_| Answer::NoRecord).await;
        assert_eq!(second, Err(first));

        drop(release);
        while ask_with("hung.test", after(60_000), |_| Answer::NoRecord).await.is_err() {
            tokio::task::yield_now().await;
        }
    }
}
