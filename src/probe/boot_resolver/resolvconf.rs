//! What Debian's resolvconf puts together.

use super::{Lists, dhclient};
use crate::{
    model::{Gap, net::Link},
    root::{Root, Watch},
    syntax::Format,
};

pub const OUTPUT: &str = "/run/resolvconf/resolv.conf";
const PARTS: &str = "/etc/resolvconf/resolv.conf.d";
/// What each program has told it, as `INTERFACE.PROGRAM`.
const RECORDS: &str = "/run/resolvconf/interface";

pub fn next(root: &Root, links: &[Link]) -> Result<Lists, Gap> {
    let part = |name| Lists::of_file(root, &format!("{PARTS}/{name}"), Format::ResolvConf);
    let mut lists = part("head")?;
    // The loopback's stanza, or a program such as dnsmasq, is taken to say the same again.
    for name in root.list(RECORDS, "", Watch::No)? {
        if name == "lo.inet" || !name.ends_with(".inet") && !name.ends_with(".dhclient") {
            lists = lists.and(Lists::of_file(root, &format!("{RECORDS}/{name}"), Watch::No)?);
        }
    }
    for link in links {
        lists = lists.and(Lists::of_link(link, dhclient::next(root, link)?));
    }
    Ok(lists.and(part("base")?).and(part("tail")?))
}
