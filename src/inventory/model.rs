//! Hosts, groups, and which of them set a variable.

use std::{
    borrow::Cow,
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    path::PathBuf,
    rc::Rc,
};

use anyhow::{Result, bail};
use serde_json::Value;

use super::{
    listing::{ListedGroup, Listing, Vars},
    locate::{Owner, Places},
    release::Release,
    value::{self, OrOpaque},
};
use crate::syntax::Origin;

/// A name's addresses, none if there is no such name; `None` if the resolver could not say.
pub type Answers = BTreeMap<String, Option<Vec<IpAddr>>>;

const MAX_DEPTH: usize = 64;

/// The groups whose hosts the installer touches.
const CLUSTER: [&str; 8] =
    ["OSEv3", "masters", "new_masters", "nodes", "new_nodes", "etcd", "lb", "nfs"];

pub struct Inventory {
    /// The cluster's hosts, the first master first.
    pub hosts: Vec<Host>,
    /// Sorted by name.
    pub groups: Vec<Rc<Group>>,
    /// Whether it is known which group set a variable.
    pub exported: bool,
    pub release: Release,
    /// Empty without `--resolve`.
    pub answers: Answers,
    paths: Vec<PathBuf>,
    places: OnceCell<Places>,
}

pub struct Group {
    pub name: String,
    pub vars: Vars,
}

#[derive(Default)]
pub struct Host {
    pub name: String,
    /// Everything that it ends up with, by Ansible's own reckoning.
    merged: Option<Vars>,
    /// Set on the host itself.
    pub own: Vars,
    /// The strongest first.
    pub groups: Vec<Rc<Group>>,
}

impl Host {
    /// The value as it is written, which may be a template or null; or that of the variable that it
    /// only names.
    pub fn raw(&self, key: &str) -> Option<&Value> {
        let named = |value: &&Value| self.written(value::alias(value)?);
        std::iter::successors(self.written(key), named).take(MAX_DEPTH).last()
    }

    fn written(&self, key: &str) -> Option<&Value> {
        match &self.merged {
            Some(merged) => merged.get(key),
            None => self.own.get(key).or_else(|| self.groups.iter().find_map(|g| g.vars.get(key))),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.raw(key).is_some_and(|value| !value.is_null())
    }

    pub fn get(&self, key: &str) -> OrOpaque<Option<&Value>> {
        let value = self.raw(key).filter(|value| !value.is_null());
        value.map(|value| value::readable(key, value)).transpose()
    }

    /// `None` if it is unset or empty.
    pub fn text(&self, key: &str) -> OrOpaque<Option<Cow<'_, str>>> {
        Ok(self.get(key)?.map(value::text).filter(|text| !text.is_empty()))
    }

    pub fn flag(&self, key: &str, default: bool) -> OrOpaque<bool> {
        Ok(self.get(key)?.map_or(default, value::is_true))
    }

    pub fn structure(&self, key: &str) -> OrOpaque<Option<Cow<'_, Value>>> {
        Ok(self.get(key)?.map(value::structure))
    }

    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|ours| ours.name == group)
    }

    pub fn is_master(&self) -> bool {
        self.is_in("masters") || self.is_in("new_masters")
    }

    pub fn is_node(&self) -> bool {
        self.is_in("nodes") || self.is_in("new_nodes")
    }
}

impl Inventory {
    pub fn new(listings: Vec<Listing>, paths: Vec<PathBuf>) -> Result<Self> {
        let exported = listings.iter().any(|listing| listing.exported);
        let mut listed = BTreeMap::<String, ListedGroup>::new();
        let mut hosts = BTreeMap::<String, Host>::new();
        for listing in listings {
            for (name, vars) in listing.hosts {
                let host = hosts.entry(name).or_default();
                if listing.exported {
                    host.own.extend(vars);
                } else {
                    host.merged = Some(vars);
                }
            }
            for (name, mut group) in listing.groups {
                if let Some(earlier) = listed.get_mut(&name) {
                    earlier.hosts.append(&mut group.hosts);
                    earlier.children.append(&mut group.children);
                    earlier.vars.append(&mut group.vars);
                } else {
                    listed.insert(name, group);
                }
            }
        }
        if !CLUSTER[..5].iter().any(|name| listed.contains_key(*name)) {
            bail!(
                "this is no openshift-ansible inventory: it has nothing in the groups \
                        OSEv3, masters and nodes"
            );
        }
        let first_master = listed.get("masters").and_then(|group| group.hosts.first().cloned());
        let groups = join(listed, &mut hosts)?;
        let hosts = hosts.into_iter().map(|(name, host)| Host { name, ..host });
        let mut hosts: Vec<_> = hosts.filter(|h| CLUSTER.iter().any(|g| h.is_in(g))).collect();
        hosts.sort_by_cached_key(|h| (Some(&h.name) != first_master.as_ref(), !h.is_master()));
        let (release, answers, places) = (Release::LAST, Answers::new(), OnceCell::new());
        Ok(Self { hosts, groups, exported, release, answers, paths, places })
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Host> + Clone {
        self.hosts.iter().filter(|host| host.is_node())
    }

    pub fn group(&self, name: &str) -> Option<&Group> {
        let at = self.groups.binary_search_by(|group| (*group.name).cmp(name)).ok()?;
        Some(&self.groups[at])
    }

    /// Whether the hosts come from the dynamic inventory of openshift-ansible's OpenStack
    /// playbooks, which names each after its instance.
    pub fn is_provisioned_on_openstack(&self) -> bool {
        ["cluster_hosts", "openstack_nodes"].iter().any(|name| self.group(name).is_some())
    }

    pub fn places(&self) -> &Places {
        self.places.get_or_init(|| Places::read(&self.paths))
    }

    /// Where a host's variable is set; for one that is not set, where the host is listed.
    pub fn origin(&self, host: &Host, key: &str) -> Option<Origin> {
        if host.raw(key).is_none() {
            return self.places().find(Owner::Host, &host.name, "");
        }
        match host.groups.iter().find(|group| group.vars.contains_key(key)) {
            Some(group) if !host.own.contains_key(key) => {
                self.places().find(Owner::Group, &group.name, key)
            }
            _ => self.places().find(Owner::Host, &host.name, key),
        }
    }
}

/// Gives each host its groups in Ansible's order of precedence: by depth, then by
/// `ansible_group_priority`, then by name.
fn join(
    mut listed: BTreeMap<String, ListedGroup>,
    hosts: &mut BTreeMap<String, Host>,
) -> Result<Vec<Rc<Group>>> {
    let names: Vec<_> = listed.keys().cloned().collect();
    let index = |name: &str| names.binary_search_by(|ours| (**ours).cmp(name)).ok();
    let mut edges = BTreeSet::new();
    for (parent, group) in listed.values().enumerate() {
        edges.extend(group.children.iter().filter_map(|child| Some((index(child)?, parent))));
        edges.extend(index("all").filter(|all| *all != parent).map(|all| (parent, all)));
    }
    let mut depths = vec![0; names.len()];
    for round in 0.. {
        let before = depths.clone();
        for &(child, parent) in &edges {
            depths[child] = depths[child].max(before[parent] + 1);
        }
        if depths == before {
            break;
        } else if round == MAX_DEPTH {
            bail!("groups are nested in a loop, or more than {MAX_DEPTH} deep");
        }
    }
    let mut memberships = BTreeMap::<String, Vec<usize>>::new();
    let mut groups = Vec::new();
    for (at, (name, group)) in listed.iter_mut().enumerate() {
        group.hosts.drain(..).for_each(|host| memberships.entry(host).or_default().push(at));
        groups.push(Rc::new(Group { name: name.clone(), vars: std::mem::take(&mut group.vars) }));
    }
    let rank = |at: usize| {
        let priority = groups[at].vars.get("ansible_group_priority").and_then(Value::as_i64);
        (depths[at], priority.unwrap_or(1), at)
    };
    for (name, mut pending) in memberships {
        let mut ranked = BTreeSet::new();
        while let Some(at) = pending.pop() {
            if ranked.insert(rank(at)) {
                pending.extend(edges.range((at, 0)..(at + 1, 0)).map(|(_, parent)| parent));
            }
        }
        let strongest_first = ranked.iter().rev().map(|&(.., at)| groups[at].clone());
        hosts.entry(name).or_default().groups = strongest_first.collect();
    }
    Ok(groups)
}
