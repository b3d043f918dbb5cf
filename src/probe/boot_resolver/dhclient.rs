//! What dhclient hands on of an interface's lease.

use super::Lists;
use crate::{
    model::{
        Gap,
        dhclient::Statements,
        net::{Link, Stack},
    },
    root::{Root, Watch},
    syntax::{Format, dhclient},
};

const CONFIG: &str = "/etc/dhcp/dhclient.conf";
const HOOKS: &str = "/etc/dhcp/dhclient-enter-hooks.d";
/// The function of `dhclient-script` that a hook replaces to keep it from the file.
const WRITER: &str = "make_resolv_conf";

pub fn next(root: &Root, link: &Link) -> Result<Lists, Gap> {
    if !link.addressing.dhcp {
        return Ok(Lists::EMPTY);
    }
    let today = link.continues.first().unwrap_or(&link.name);
    let path = format!("/var/lib/dhcp/dhclient.{today}.leases");
    let text = |path, watch: Watch| -> Result<_, Gap> {
        Ok(root.read_optional(path, watch)?.map_or(String::new(), |file| file.text().into_owned()))
    };
    let (leases, config) = (text(&path, Watch::No)?, text(CONFIG, Format::Ini.into())?);
    let leases = Statements { path: &path, all: dhclient::parse(&leases) };
    let config = Statements { path: CONFIG, all: dhclient::parse(&config) };
    let option = |name| config.apply(&link.name, name, leases.leased(today, name));
    let search = option("domain-name").zip(option("domain-search"));
    Ok(Lists::of_words(
        option("domain-name-servers"),
        search.map(|(own, more)| [own, more].concat()),
    ))
}

/// What its script writes over `/etc/resolv.conf`, if it does.
pub fn rewrites(root: &Root, links: &[Link]) -> Result<Option<Lists>, Gap> {
    let mut clients =
        links.iter().filter(|link| link.stack == Stack::Ifupdown && link.addressing.dhcp);
    let Some(link) = clients.next() else { return Ok(None) };
    for name in root.list(HOOKS, "", Watch::Wake)? {
        let hook = root.read_optional(&format!("{HOOKS}/{name}"), Watch::Wake)?;
        // resolvconf's hook stands back where that program is missing.
        if name != "resolvconf" && hook.is_some_and(|file| file.text().contains(WRITER)) {
            return Ok(None);
        }
    }
    // Of several, the last to get its lease wins.
    let lists = if clients.next().is_some() { Lists::UNSEEN } else { next(root, link)? };
    Ok(lists.servers.as_ref().is_none_or(|all| !all.is_empty()).then_some(lists))
}
