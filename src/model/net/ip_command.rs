//! What a command of a script adds to the network.

use super::{Addressing, Prefix, Route};
use crate::{
    model::path::file_name,
    syntax::{Located, Origin},
};

const CLIENTS: [&str; 4] = ["dhclient", "dhcpcd", "udhcpc", "ifconfig"];

/// `None` inside where it is not spelled out, as with a variable.
#[derive(Clone, Copy, Debug)]
pub enum Added {
    Address(Option<Prefix>),
    Route(Option<Route>),
}

impl Added {
    /// Says whether it was spelled out.
    pub fn add_to(self, addressing: &mut Addressing, origin: &Origin) -> bool {
        let origin = origin.clone();
        match self {
            Self::Address(Some(value)) => addressing.addresses.push(Located { value, origin }),
            Self::Route(Some(value)) => addressing.routes.push(Located { value, origin }),
            _ => return false,
        }
        true
    }
}

/// With the interface, if the command spells that out.
pub fn parse(words: &[String]) -> Option<(Added, Option<&str>)> {
    let (program, rest) = words.split_first()?;
    let after = |key: &str| Some(rest.get(rest.iter().position(|word| word == key)? + 1)?.as_str());
    let plain =
        Vec::from_iter(rest.iter().map(String::as_str).filter(|word| !word.starts_with('-')));
    let adds = |verb: &str| ["a", "add", "replace", "change", "append"].contains(&verb);
    let (added, interface) = match (file_name(program), &plain[..]) {
        ("ip", [object, verb, target, ..]) if adds(verb) && "address".starts_with(object) => {
            (Added::Address(Prefix::parse(target)), after("dev"))
        }
        ("ip", [object, verb, target, ..]) if adds(verb) && "route".starts_with(object) => {
            if after("table").is_some_and(|it| it != "main") || Route::REJECTING.contains(target) {
                return None;
            }
            let route = route(target, after("via"), after("metric"));
            (
                Added::Route(route.map(|it| Route { on_link: plain.contains(&"onlink"), ..it })),
                after("dev"),
            )
        }
        ("route", ["add", target, ..]) => {
            let target =
                after("netmask").map_or((*target).to_owned(), |mask| format!("{target}/{mask}"));
            (Added::Route(route(&target, after("gw"), after("metric"))), after("dev"))
        }
        ("ifconfig", [] | [_]) => return None,
        (program, _) if CLIENTS.contains(&program) => {
            let is_setting = |word: &&str| program != "ifconfig" || word.contains(['.', '$']);
            plain
                .iter()
                .skip(1)
                .copied()
                .chain((program != "ifconfig").then_some(""))
                .find(is_setting)?;
            (Added::Address(None), plain.first().copied().filter(|word| !word.contains('/')))
        }
        _ => return None,
    };
    Some((added, interface.filter(|name| !name.contains('$'))))
}

fn route(target: &str, via: Option<&str>, metric: Option<&str>) -> Option<Route> {
    let via: Option<std::net::IpAddr> = via.map(str::parse).transpose().ok()?;
    let to = match target {
        "default" => Prefix::everything(via.is_some_and(|via| via.is_ipv6())),
        target => Prefix::parse(target)?,
    };
    Some(Route {
        metric: metric.and_then(|it| it.parse().ok()).unwrap_or(0),
        ..Route::new(to, via)
    })
}
