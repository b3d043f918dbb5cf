//! dns.reverse

use std::net::IpAddr;

use super::{listed, need_answers};
use crate::{
    check::{Check, Finding, Outcome, Scope},
    config::Config,
    facts::{Facts, Topic, When, dns::Answer},
    model::{
        Gap,
        hostname::Source,
        names::{first_label, names_agree},
    },
};

pub const CHECK: Check = Check {
    id: "dns.reverse",
    title: "The node's address leads back to its name",
    explain: "\
## What it looks at
The PTR record of each address of this node that its name resolves to, or else
of the main interface's address. It warns when the record names another host.
Having no record is no finding, and neither is a name that a cloud makes up for
every address, unless the record is what names the host at boot.

## Why it matters
A host with no static name takes its name from this record at each boot.
Installers and Kerberos trust it too.

## How to fix it
Point the PTR record at the node's name, or remove it.",
    scope: Scope::Node,
    needs: &[Topic::Dns, Topic::Nm],
    run,
};

fn run(facts: &Facts, _: &Config) -> Outcome {
    let (dns, host) = (facts.dns.get()?, facts.host.get()?);
    need_answers(dns)?;
    let hostname = host.real_name()?;
    let name = dns.name.known().map_or(hostname, String::as_str);
    let decides = facts.next_hostname().is_ok_and(|next| next.source == Source::Ptr);
    // A kernel name that differs from it is hostname.persistent's finding.
    let written = host.static_name.known().and_then(Option::as_ref);
    let resolved = dns.answer().map(Answer::records).unwrap_or_default().iter();
    let mut addresses: Vec<_> =
        resolved.filter(|ip| !decides && dns.pointer(**ip).is_some()).collect();
    if addresses.is_empty() {
        addresses.extend(host.main_interface.as_ref().and_then(|main| main.addresses.first()));
    }

    let (mut findings, mut any) = (Vec::new(), false);
    for address in addresses {
        let names = match dns.pointer(*address) {
            Some(Answer::Found(names)) => names,
            Some(Answer::Silent) => {
                return Err(Gap::unknown(format!("no answer for the PTR record of {address}")));
            }
            _ => continue,
        };
        any = true;
        let agrees = |ptr: &String| {
            names_agree(ptr, hostname)
                || written.is_some_and(|written| names_agree(ptr, &written.value))
                || !decides && (names_agree(ptr, name) || is_made_up(ptr, *address))
        };
        if !names.iter().any(agrees) {
            facts.require_joined_name()?;
            findings.push(Finding::warn(
                "name-differs",
                if decides { When::Reboot } else { When::Now },
                format!(
                    "the PTR record of {address} names {}, and this node is {name}",
                    listed(names)
                ),
                format!("Point the record at {name}."),
            ));
        }
    }
    if any {
        Ok(findings)
    } else {
        Err(Gap::skip("DNS gives no PTR record for the node's address"))
    }
}

/// Whether a cloud gives such a name to every address.
fn is_made_up(name: &str, address: IpAddr) -> bool {
    const ZONES: [&str; 5] =
        [".internal", ".cloudapp.net", ".openstacklocal", ".novalocal", ".oraclevcn.com"];
    let spelled = address.to_string().replace(['.', ':'], "-");
    // Hosting firms write the four numbers in either order, with dots, dashes or leading zeros.
    let numbers = name.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok());
    let numbers: Vec<u8> = numbers.collect();
    let holds_address = matches!(address, IpAddr::V4(v4) if numbers.windows(4).any(|four| {
        four.iter().eq(&v4.octets()) || four.iter().rev().eq(&v4.octets())
    }));
    holds_address
        || first_label(name).ends_with(&spelled)
        || ZONES.iter().any(|zone| name.ends_with(zone))
}
