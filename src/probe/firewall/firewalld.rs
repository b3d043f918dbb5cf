//! firewalld's permanent config.

use super::{Boot, Loaded};
use crate::{
    facts::firewall::Kind,
    model::{
        Gap,
        firewall::{
            Stop,
            firewalld::{Config, service_name},
        },
    },
    root::{Root, Watch},
    syntax::{
        Format, Located, Origin, shell,
        xml::{self, Element},
    },
};

const ADMIN: &str = "/etc/firewalld";
const VENDOR: &str = "/usr/lib/firewalld";
const MAX_SERVICES: usize = 256;

impl Boot<'_> {
    pub(super) fn firewalld(&mut self) -> Result<(), Gap> {
        if !self.starts("firewalld.service", || false)? {
            return Ok(());
        }
        let (root, mut loaded) = (self.root, Loaded::by(Kind::Firewalld));
        let text = loaded.read(root, &format!("{ADMIN}/firewalld.conf"), Format::Shell)?;
        let settings = shell::parse(text.as_deref().unwrap_or_default());
        let setting = |key| shell::get(&settings, key).map(|(_, value)| value);
        let mut config = Config {
            default_zone: setting("DefaultZone").unwrap_or("public").to_owned(),
            in_iptables: setting("FirewallBackend") != Some("nftables"),
            more: other_rules(root)?,
            ..Config::default()
        };
        // The vendor's zones are bound to nothing, apart from those of other packages' interfaces.
        let own = root.list(&format!("{ADMIN}/zones"), ".xml", Format::Opaque)?;
        let names = own.iter().map(|name| name.trim_end_matches(".xml").to_owned());
        for name in names.chain([config.default_zone.clone()]) {
            config
                .zones
                .extend(element(root, &mut loaded, "zones", &name)?.map(|zone| (name, zone)));
        }
        let mut wanted =
            Vec::from_iter(config.zones.values().flat_map(|zone| services(&zone.value)));
        if wanted.len() > MAX_SERVICES {
            return Err(Gap::past_limit(
                ADMIN,
                format!("its zones name over {MAX_SERVICES} services"),
            ));
        }
        while let Some(name) = wanted.pop() {
            if !config.services.contains_key(&name)
                && let Some(service) = element(root, &mut loaded, "services", &name)?
            {
                wanted.extend(services(&service.value));
                config.services.insert(name, service.value);
            }
        }
        // Its unit conflicts with the other services, so that only one of them starts.
        if self.loaded.iter().any(|other| matches!(other.kind, Kind::Service(_))) {
            self.script = self.units.path("firewalld.service")?.map(Origin::file);
        }
        self.rules.firewalld(self.family(), &config);
        self.loaded.push(loaded);
        Ok(())
    }
}

fn services(parent: &Element) -> Vec<String> {
    let elements = parent.children.iter().chain(parent.all("rule").flat_map(|rule| &rule.children));
    elements.filter_map(service_name).map(str::to_owned).collect()
}

/// The admin's file of this name, or else the vendor's.
fn element(
    root: &Root,
    loaded: &mut Loaded,
    kind: &str,
    name: &str,
) -> Result<Option<Located<Element>>, Gap> {
    for (directory, watch) in [(ADMIN, Format::Opaque.into()), (VENDOR, Watch::No)] {
        let path = format!("{directory}/{kind}/{name}.xml");
        let Some(text) = loaded.read(root, &path, watch)? else { continue };
        match xml::parse(&text) {
            Ok(value) => return Ok(Some(Located { value, origin: Origin::file(path) })),
            Err(error) => loaded.note(Err(Stop::of_syntax(&path, error)))?,
        }
    }
    Ok(None)
}

fn other_rules(root: &Root) -> Result<Option<Origin>, Gap> {
    let policies = root.list(&format!("{ADMIN}/policies"), ".xml", Watch::Wake)?;
    let direct = root.read_optional(&format!("{ADMIN}/direct.xml"), Watch::Wake)?;
    let direct = direct.filter(|file| file.text().contains("ACCEPT")).map(|file| file.path);
    let policy = policies.first().map(|name| format!("{ADMIN}/policies/{name}"));
    Ok(policy.or(direct).map(Origin::file))
}
