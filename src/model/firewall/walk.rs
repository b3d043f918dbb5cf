//! A packet's way through the chains, as in the kernel's `nft_do_chain`: an accept ends one base
//! chain, and a drop ends them all.

use super::{
    Chain, Hook, Ruleset, Table, Verdict,
    packet::{Holds, Packet},
};
use crate::{model::Gap, syntax::Origin};

/// The kernel's own limit.
const MAX_JUMPS: usize = 16;
const MAX_STEPS: usize = 2_000_000;
/// Saved rules may hold these chains, which their owners write anew.
const REWRITTEN: [&str; 2] = ["KUBE-", "CNI-"];

/// One base chain's drop. A rule that only may drop the packet does not count.
#[derive(Clone, Debug)]
pub struct Dropped {
    pub at: Origin,
    pub by_policy: bool,
    /// An earlier rule that may let it through.
    pub unless: Option<Origin>,
    /// The chain is iptables' own `FORWARD`, to which kube-proxy and network add-ons add rules.
    pub is_shared: bool,
}

enum Exit<'a> {
    Accept,
    Drop(&'a Origin),
    Return,
}

struct Walk<'a> {
    table: &'a Table,
    packet: &'a Packet<'a>,
    steps: usize,
    unless: Option<&'a Origin>,
}

impl Ruleset {
    pub(super) fn drops(&self, packet: &Packet) -> Result<Vec<Dropped>, Gap> {
        let (own, mut found, mut steps) = (if packet.is_ipv6 { "ip6" } else { "ip" }, vec![], 0);
        for ((family, table_name), table) in &self.tables {
            for (name, chain) in table.chains.iter().filter(|_| family == own || family == "inet") {
                let Some(hook) = chain.hook.filter(|hook| packet.hooks().contains(hook)) else {
                    continue;
                };
                let mut walk = Walk { table, packet, steps, unless: None };
                let (at, by_policy) = match walk.chain(chain, 0) {
                    Exit::Accept => (None, false),
                    Exit::Drop(at) => (Some(at), false),
                    Exit::Return => (chain.drops.as_ref(), true),
                };
                steps = walk.steps;
                if steps > MAX_STEPS {
                    return Err(Gap::past_limit("the firewall", "it has too many rules"));
                }
                found.extend(at.map(|at| Dropped {
                    at: at.clone(),
                    by_policy,
                    unless: walk.unless.cloned(),
                    is_shared: hook == Hook::Forward
                        && [family, table_name, name] == [own, "filter", "FORWARD"],
                }));
            }
        }
        Ok(found)
    }
}

impl<'a> Walk<'a> {
    fn chain(&mut self, chain: &'a Chain, depth: usize) -> Exit<'a> {
        // A rule that may leave this chain before it comes to a drop.
        let mut may_leave = None;
        for rule in &chain.rules {
            self.steps += 1;
            if self.steps > MAX_STEPS || depth > MAX_JUMPS {
                return Exit::Accept;
            }
            let conditions = rule.conditions.iter();
            let meets = |condition| self.packet.meets(condition, &self.table.sets, &mut self.steps);
            let holds = conditions.map(meets).min().unwrap_or(Holds::Yes);
            let exit = match &rule.verdict {
                _ if holds == Holds::No => continue,
                Verdict::Continue => continue,
                Verdict::Accept => Exit::Accept,
                Verdict::Drop => Exit::Drop(&rule.origin),
                Verdict::Return => Exit::Return,
                Verdict::Jump(name) | Verdict::Goto(name) => {
                    let is_kept = !REWRITTEN.iter().any(|prefix| name.starts_with(prefix));
                    let target = self.table.chains.get(name).filter(|_| is_kept);
                    match target.map_or(Exit::Return, |target| self.chain(target, depth + 1)) {
                        Exit::Return if matches!(rule.verdict, Verdict::Jump(_)) => continue,
                        exit => exit,
                    }
                }
            };
            match (holds, exit) {
                (Holds::Yes, Exit::Drop(at)) => {
                    self.unless = self.unless.or(may_leave);
                    return Exit::Drop(at);
                }
                (Holds::Yes, exit) => return exit,
                (_, Exit::Accept) => self.unless = self.unless.or(Some(&rule.origin)),
                (_, Exit::Return) => may_leave = may_leave.or(Some(&rule.origin)),
                (_, Exit::Drop(_)) => {}
            }
        }
        Exit::Return
    }
}
