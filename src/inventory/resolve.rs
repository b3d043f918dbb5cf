//! Looks the nodes' names up, for `--resolve`.

use std::{collections::BTreeSet, net::IpAddr, time::Duration};

use futures_util::future::join_all;
use tokio::time::Instant;

use super::{Inventory, model::Answers, names::node_name};
use crate::{model::Gap, probe::dns::system_lookup, root::Root};

const AT_ONCE: usize = 16;
const TIMEOUT: Duration = Duration::from_secs(4);

pub async fn look_up(inventory: &Inventory) -> Answers {
    let names = inventory.nodes().filter_map(|host| node_name(inventory, host).ok()?);
    let names: BTreeSet<_> = names.filter(|name| name.parse::<IpAddr>().is_err()).collect();
    let mut answers = Answers::from_iter(names.iter().map(|name| (name.clone(), None)));
    let here = Root::this_machine();
    for batch in Vec::from_iter(names).chunks(AT_ONCE) {
        let deadline = Instant::now() + TIMEOUT;
        let replies: Vec<Result<_, Gap>> =
            join_all(batch.iter().map(|name| system_lookup(&here, name, deadline))).await;
        // A resolver that is down would take as long over every other batch.
        if replies.iter().all(Result::is_err) && Instant::now() >= deadline {
            break;
        }
        answers.extend(batch.iter().cloned().zip(replies.into_iter().map(Result::ok)));
    }
    answers
}
