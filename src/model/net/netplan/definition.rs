//! One device of netplan's, which later files add to. It is kept as the settings that it becomes.

use super::{
    Renderer,
    schema::{self, Mistake, Shape, Step},
};
use crate::{
    model::net::{Prefix, config::Setting},
    syntax::{
        Located, Origin,
        yaml::{Entry, Node},
    },
};

const MAC_POLICIES: &str = "permanent random stable preserve stable-ssid";

pub struct Definition {
    pub id: String,
    /// Such as `ethernets`.
    pub kind: String,
    pub origin: Origin,
    pub renderer: Option<Located<Renderer>>,
    /// Of its `.network` file, apart from the name to match and what other devices add.
    pub settings: Vec<Setting>,
    pub has_match: bool,
    pub matched_name: Option<Located<String>>,
    pub set_name: Option<Located<String>>,
    /// For IPv4 and IPv6.
    pub dhcp: [bool; 2],
    /// The IDs of its ports, or of its parent.
    pub lower: Vec<Located<String>>,
    /// A part of it goes to NetworkManager unread.
    pub has_passthrough: bool,
    has_vlan_id: bool,
    sections: usize,
}

impl Definition {
    pub fn new(id: &str, kind: &str, origin: Origin, renderer: Option<Located<Renderer>>) -> Self {
        Self {
            id: id.into(),
            kind: kind.into(),
            origin,
            renderer,
            settings: Vec::new(),
            has_match: false,
            matched_name: None,
            set_name: None,
            dhcp: [false; 2],
            lower: Vec::new(),
            has_passthrough: false,
            has_vlan_id: false,
            sections: 0,
        }
    }

    pub fn setting(&self, name: [&str; 2], value: impl ToString, origin: &Origin) -> Setting {
        let [section, key] = name.map(str::to_owned);
        let header = (self.origin.clone(), self.sections);
        Setting { section, header, key, value: value.to_string(), origin: origin.clone() }
    }

    fn add(&mut self, name: [&str; 2], value: impl ToString, path: &str, node: &Node) {
        self.settings.push(self.setting(name, value, &Origin::line(path, node.line)));
    }

    fn replace(&mut self, name: [&str; 2], value: impl ToString, path: &str, node: &Node) {
        self.settings.retain(|own| [&*own.section, &*own.key] != name);
        self.add(name, value, path, node);
    }

    pub fn read(&mut self, path: &str, entry: &Entry) -> Step {
        schema::check_device_key(&self.kind, entry)?;
        let node = &entry.node;
        let located = |node: &Node| {
            Ok(Located { value: schema::text(node)?, origin: Origin::line(path, node.line) })
        };
        match &*entry.key {
            "addresses" => {
                for item in node.items() {
                    self.add(["Network", "Address"], schema::address(item)?, path, item);
                }
            }
            key @ ("gateway4" | "gateway6") => {
                let gateway = schema::ip(node)?;
                if gateway.is_ipv6() != (key == "gateway6") {
                    return Err(Mistake::at(node, "this address is of the other family"));
                }
                let is_same = |own: &Setting| own.value.contains(':') == gateway.is_ipv6();
                self.settings.retain(|own| {
                    own.section != "Network" || own.key != "Gateway" || !is_same(own)
                });
                self.add(["Network", "Gateway"], gateway, path, node);
            }
            "routes" => node.items().iter().try_for_each(|route| self.route(path, route))?,
            "routing-policy" => {
                let rule = Shape::Keys(schema::RULE);
                node.items().iter().try_for_each(|item| schema::check(rule, item))?;
            }
            "nameservers" => self.nameservers(path, node)?,
            "match" => self.matching(path, node)?,
            "dhcp4" => self.dhcp[0] = schema::switch(node)?,
            "dhcp6" => self.dhcp[1] = schema::switch(node)?,
            "dhcp4-overrides" => {
                for (key, name) in [
                    ("use-routes", "UseRoutes"),
                    ("use-dns", "UseDNS"),
                    ("use-domains", "UseDomains"),
                ] {
                    if let Some(node) = node.get(key) {
                        self.replace(["DHCP", name], schema::text(node)?, path, node);
                    }
                }
            }
            "accept-ra" => {
                self.replace(["Network", "IPv6AcceptRA"], schema::switch(node)?, path, node)
            }
            "activation-mode" => self.replace(["Link", "ActivationPolicy"], "manual", path, node),
            "mtu" => self.replace(["Link", "MTUBytes"], schema::text(node)?, path, node),
            "macaddress" if schema::is_among(MAC_POLICIES, &schema::text(node)?) => {}
            "macaddress" => self.replace(["Link", "MACAddress"], schema::mac(node)?, path, node),
            "renderer" if self.kind == "vlans" && node.as_str() == Some("sriov") => {}
            "renderer" => self.renderer = Some(schema::renderer(path, node)?),
            "set-name" => self.set_name = Some(located(node)?),
            "interfaces" => {
                for item in node.items() {
                    self.lower.push(located(item)?);
                }
            }
            "link" if self.kind == "vlans" => self.lower = vec![located(node)?],
            "id" => self.has_vlan_id = true,
            "networkmanager" => self.has_passthrough |= node.get("passthrough").is_some(),
            _ => {}
        }
        Ok(())
    }

    /// What `validate_netdef_grammar` misses in it.
    pub fn lack(&self) -> Option<&'static str> {
        match () {
            () if self.set_name.is_some() && !self.has_match => Some("set-name needs a match"),
            () if self.kind == "vlans" && (self.lower.is_empty() || !self.has_vlan_id) => {
                Some("a VLAN needs an id and a link")
            }
            () => None,
        }
    }

    fn matching(&mut self, path: &str, node: &Node) -> Step {
        self.has_match = true;
        for entry @ Entry { key, node, .. } in schema::map(node)? {
            match &**key {
                "name" => {
                    let origin = Origin::line(path, node.line);
                    self.matched_name = Some(Located { value: schema::text(node)?, origin });
                }
                "macaddress" => {
                    self.replace(["Match", "PermanentMACAddress"], schema::mac(node)?, path, node)
                }
                "driver" => {
                    let drivers =
                        Vec::from_iter(node.items().iter().chain([node]).filter_map(Node::scalar));
                    self.replace(["Match", "Driver"], drivers.join(" "), path, node);
                }
                _ => return Err(Mistake::unknown_key(entry)),
            }
        }
        Ok(())
    }

    fn nameservers(&mut self, path: &str, node: &Node) -> Step {
        for entry in node.entries() {
            schema::check_key(&[("addresses search", Shape::List)], entry)?;
            for item in entry.node.items() {
                match &*entry.key {
                    "addresses" => self.add(["Network", "DNS"], schema::ip(item)?, path, item),
                    _ => self.add(["Network", "Domains"], schema::text(item)?, path, item),
                }
            }
        }
        Ok(())
    }

    fn route(&mut self, path: &str, route: &Node) -> Step {
        schema::check(Shape::Keys(schema::ROUTE), route)?;
        let mut is_ipv6 = None;
        for (key, node) in
            ["to", "via", "from"].iter().filter_map(|key| Some((*key, route.get(key)?)))
        {
            let text = schema::text(node)?;
            if key == "to" && text == "default" {
                continue;
            }
            let address = text.split('/').next().and_then(Prefix::parse);
            let own = address.ok_or_else(|| Mistake::at(node, "this is no IP address"))?.is_ipv6();
            if *is_ipv6.get_or_insert(own) != own {
                return Err(Mistake::at(node, "the route mixes IPv4 and IPv6"));
            }
        }
        let is = |key, value| route.get(key).and_then(Node::as_str) == Some(value);
        let is_unicast = route.get("type").is_none() || is("type", "unicast");
        if route.get("to").is_none()
            || is_unicast && is("scope", "global") && route.get("via").is_none()
        {
            return Err(Mistake::at(route, "the route lacks `to` or `via`"));
        }
        self.sections += 1;
        for (key, name) in [
            ("to", "Destination"),
            ("via", "Gateway"),
            ("on-link", "GatewayOnLink"),
            ("metric", "Metric"),
            ("table", "Table"),
            ("type", "Type"),
        ] {
            let Some(node) = route.get(key) else { continue };
            let value = match schema::text(node)? {
                _ if key == "to" && is("to", "default") => {
                    Prefix::everything(is_ipv6 == Some(true)).to_string()
                }
                text => text,
            };
            self.add(["Route", name], value, path, node);
        }
        Ok(())
    }
}
