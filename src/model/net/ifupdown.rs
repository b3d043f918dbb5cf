//! What `ifup` makes of `/etc/network/interfaces`, as in ifupdown's `config.c` and `inet.defn`.

use super::{Flaw, Interface, Link, Plan, Prefix, Route, Stack, Trouble, ip_command};
use crate::{
    model::runtime::shown,
    syntax::{Located, Origin, interfaces::Line},
};

const METHODS: &str =
    "loopback static manual dhcp bootp tunnel ppp wvdial ipv4ll auto v4tunnel 6to4";
const MAX_STANZAS: usize = 4096;

#[derive(Default)]
pub struct Ifupdown {
    /// ifupdown2 needs no family or method, and goes on after a mistake.
    pub is_lenient: bool,
    stanzas: Vec<Stanza>,
    /// With whether it is `auto`, and not only `allow-hotplug`.
    started: Vec<(String, bool)>,
    /// The last stanza takes further options.
    is_open: bool,
    is_mapping: bool,
    refusal: Option<Trouble>,
}

struct Stanza {
    name: String,
    is_ipv6: bool,
    method: String,
    origin: Origin,
    options: Vec<(String, Located<Vec<String>>)>,
}

impl Stanza {
    fn all<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a Located<Vec<String>>> {
        self.options.iter().filter(move |(own, _)| own == key).map(|(_, words)| words)
    }

    fn word<'a>(&'a self, key: &'a str) -> Option<&'a str> {
        self.all(key).last()?.value.first().map(String::as_str)
    }

    /// `eth0:1` is a second address of `eth0`.
    fn device(&self) -> &str {
        self.name.split(':').next().unwrap_or_default()
    }
}

impl Ifupdown {
    /// Call it for each line in order, apart from those that name other files.
    pub fn read(&mut self, path: &str, Line { number, keyword, words }: Line) {
        let origin = Origin::line(path, number);
        let was_open = std::mem::take(&mut self.is_open);
        let cause = match (&*keyword, &words[..]) {
            ("auto" | "allow-auto" | "allow-hotplug", names) => {
                let is_auto = keyword != "allow-hotplug";
                return self.started.extend(names.iter().map(|name| (name.clone(), is_auto)));
            }
            ("iface", [name, rest @ ..]) if self.stanzas.len() < MAX_STANZAS => {
                let word = |index: usize| rest.get(index).map_or("", String::as_str);
                let (is_ipv6, method) = (word(0) == "inet6", word(1).to_owned());
                let is_known = ["inet", "inet6"].contains(&word(0))
                    && METHODS.split(' ').any(|own| own == method);
                let is_other =
                    ["can", "ipx", "inherits"].contains(&word(0)) || method == "inherits";
                let (name, options) = (name.clone(), Vec::new());
                self.stanzas.push(Stanza {
                    name,
                    is_ipv6,
                    method,
                    origin: origin.clone(),
                    options,
                });
                (self.is_open, self.is_mapping) = (true, false);
                if is_known || is_other {
                    return;
                }
                "it needs a family and a method, such as `inet static`"
            }
            ("mapping", _) => return self.is_mapping = true,
            ("iface" | "rename" | "no-auto-down" | "no-scripts", _) => return,
            (other, _) if other.starts_with("allow-") || self.is_mapping => return,
            (_, words) => match self.stanzas.last_mut().filter(|_| was_open) {
                Some(stanza) => {
                    self.is_open = true;
                    let is_empty = words.is_empty();
                    stanza.options.push((
                        keyword.replace('_', "-"),
                        Located { value: words.to_vec(), origin: origin.clone() },
                    ));
                    if !is_empty {
                        return;
                    }
                    "the option has no value"
                }
                None => "the option stands outside an iface stanza",
            },
        };
        if !self.is_lenient && self.refusal.is_none() {
            let problem = format!("ifup refuses its whole config for this line ({cause})");
            let fix = "Correct it, until `ifquery --list` shows no error.";
            self.refusal = Some(Trouble::new(problem, fix).at(&origin));
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.stanzas.iter().map(Stanza::device).filter(|name| *name != "lo")
    }

    /// `stopped` is why `networking.service` will not run, without which only hotplug works.
    pub fn plan(&self, interfaces: &[Interface], stopped: Option<&Trouble>, plan: &mut Plan) {
        if let Some(trouble) = self.refusal.clone() {
            return plan.flaws.push(Flaw { trouble, within: None });
        }
        let first = plan.links.len();
        for stanza in self.stanzas.iter().filter(|stanza| stanza.device() != "lo") {
            let name = stanza.device();
            let starts = |wanted| self.started.contains(&(stanza.name.clone(), wanted));
            let mut continues = Vec::new();
            let is_wired = self.stand(name, interfaces, &mut continues);
            let Some(today) = continues.first().filter(|_| is_wired).cloned() else {
                plan.unmatched.extend(stray(stanza, interfaces));
                continue;
            };
            let is_plugged = starts(false) && interfaces.iter().any(|own| own.next_name() == name);
            if !is_plugged && (!starts(true) || stopped.is_some()) {
                let problem = format!("no `auto` line starts {}", shown(&stanza.name));
                let unstarted =
                    Trouble::new(problem, "Add one above this stanza.").at(&stanza.origin);
                plan.held_down.push((today, stopped.cloned().unwrap_or(unstarted)));
                continue;
            }
            let index = plan.links[first..].iter().position(|link| link.name == name);
            let index = index.map(|index| first + index).unwrap_or_else(|| {
                let link = Link::new(&Interface::named(name), Stack::Ifupdown, &stanza.origin);
                let is_tagged = continues.iter().any(|name| name.contains('.'))
                    || stanza.word("vlan-raw-device").is_some();
                plan.links.push(Link { continues, is_tagged, ..link });
                plan.links.len() - 1
            });
            apply(stanza, &mut plan.links[index]);
        }
    }

    /// Notes today's names of a device and of what it stands on, and says whether one of them is there.
    fn stand(&self, name: &str, interfaces: &[Interface], found: &mut Vec<String>) -> bool {
        let mut lasting = interfaces.iter().filter(|own| !own.is_stacked());
        let existing = lasting.find(|own| own.next_names().any(|own| own == name));
        let today = existing.map_or(name, |own| &own.name).to_owned();
        if found.contains(&today) || found.len() > 64 {
            return false;
        }
        found.push(today);
        let mut lower = Vec::from_iter(name.rsplit_once('.').map(|(parent, _)| parent));
        for stanza in &self.stanzas {
            if stanza.device() == name {
                let keys =
                    ["bridge-ports", "bond-slaves", "slaves", "vlan-raw-device", "ovs-ports"];
                let words =
                    keys.into_iter().flat_map(|key| stanza.all(key)).flat_map(|it| &it.value);
                lower.extend(words.map(String::as_str));
            } else if stanza.word("bond-master") == Some(name) {
                lower.push(stanza.device());
            }
        }
        // A command or a pattern may make or find the device.
        let is_made = |own: &Stanza| own.device() == name && own.word("pre-up").is_some();
        let is_open = lower.iter().any(|word| ["all", "regex", "glob"].contains(word));
        let wired = lower.iter().filter(|lower| self.stand(lower, interfaces, found)).count();
        existing.is_some() || wired > 0 || is_open || self.stanzas.iter().any(is_made)
    }
}

/// A stanza for a device that is not there, with the address of one that is.
fn stray(stanza: &Stanza, interfaces: &[Interface]) -> Option<(String, Trouble)> {
    let address = Prefix::parse(stanza.word("address")?)?.address();
    let name = &interfaces.iter().find(|own| own.addresses.contains(&address))?.name;
    let problem =
        format!("this stanza is for {}, which the boot does not have", shown(&stanza.name));
    let trouble = Trouble::new(problem, "Correct the name of the interface, or of its ports.");
    Some((name.clone(), trouble.at(&stanza.origin)))
}

fn apply(stanza: &Stanza, link: &mut Link) {
    let addressing = &mut link.addressing;
    match (&*stanza.method, stanza.is_ipv6) {
        ("dhcp" | "bootp", false) => {
            (addressing.dhcp, addressing.has_more_routes) = (true, true);
            (link.dns.servers_from_dhcp, link.dns.search_from_dhcp) = (true, true);
        }
        ("manual", _) | ("static" | "", false) => {}
        (_, false) => (addressing.dhcp, addressing.has_more_routes) = (true, true),
        (_, true) => {}
    }
    addressing.autoconf = true;
    for (key, Located { value: words, origin }) in &stanza.options {
        let (word, origin) = (words.first().map_or("", String::as_str), origin.clone());
        let is_static = ["static", ""].contains(&&*stanza.method);
        match &**key {
            "address" if is_static => {
                let mask = stanza.word("netmask").filter(|_| !word.contains('/'));
                let text = mask.map_or(word.to_owned(), |mask| format!("{word}/{mask}"));
                let address = Prefix::parse_classful(&text);
                addressing.addresses.extend(address.map(|value| Located { value, origin }));
            }
            "gateway" if is_static => {
                let route = word.parse().ok().map(|gateway| Route::default_via(gateway).on_link());
                addressing.routes.extend(route.map(|value| Located { value, origin }));
            }
            "up" | "post-up" | "pre-up" if words.iter().any(|word| word.contains([';', '&'])) => {
                addressing.has_more_routes = true;
            }
            "up" | "post-up" | "pre-up" => match ip_command::parse(words) {
                Some((added, _)) if added.add_to(addressing, &origin) => {}
                Some((ip_command::Added::Address(_), _)) => addressing.dhcp = true,
                // Another program may add any route.
                _ => addressing.has_more_routes = true,
            },
            "mtu" => link.mtu = word.parse().ok().map(|value| Located { value, origin }),
            "dns-nameservers" | "dns-nameserver" => {
                let servers = words.iter().filter_map(|word| word.parse().ok());
                link.dns
                    .servers
                    .extend(servers.map(|value| Located { value, origin: origin.clone() }));
            }
            "dns-search" => {
                let domains = words.iter().cloned();
                link.dns
                    .search
                    .extend(domains.map(|value| Located { value, origin: origin.clone() }));
            }
            _ => {}
        }
    }
}
