//! Whether the search list is why a short node name does not resolve.

use crate::{
    facts::{Facts, dns::Answer},
    model::names::{domain_of, first_label, normal_domain},
};

pub struct LackingDomain<'a> {
    pub name: &'a str,
    /// The one that the name's long form has, where that is known.
    pub domain: Option<String>,
}

pub fn lacking_domain(facts: &Facts) -> Option<LackingDomain<'_>> {
    let (host, dns) = (facts.host.known()?, facts.dns.known()?);
    let name = dns.name.known().filter(|name| !name.contains('.'))?;
    if facts.live && !dns.answer()?.settled()?.is_empty() {
        return None;
    }
    let search = host.resolver.known()?.search_list(host.name());
    let pointers =
        dns.real_servers().flat_map(|server| server.pointers.values()).flat_map(Answer::records);
    let long_forms = pointers.map(String::as_str).chain(host.name());
    let mut domains = long_forms
        .filter(|long| first_label(long).eq_ignore_ascii_case(name))
        .filter_map(domain_of);
    let domain = domains.next().map(normal_domain);
    let is_bare = search.iter().all(|domain| domain.ends_with("cluster.local"));
    // In a copy, any other domain in the list may be one that has the name.
    let lacks = domain.as_ref().is_some_and(|domain| facts.live && !search.contains(domain));
    (is_bare || lacks).then_some(LackingDomain { name, domain })
}
