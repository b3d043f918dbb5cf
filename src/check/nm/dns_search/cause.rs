//! Finds the step at which the search list on disk and the one in force part.

use std::collections::HashSet;

use super::entries;
use crate::model::{
    names::normal_domain,
    nm::{Boot, NetworkManager, ProfileSettings, ResolverForecast},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Divergence {
    /// Of the device at this place in `ResolverForecast::boots`.
    Device(usize, Step),
    Global,
    /// The resolver file is not what NetworkManager wrote.
    File,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    NotApplied,
    NotSaved,
    NotReloaded,
    OtherProfile,
}

/// For a domain that comes or goes; with `None`, for a new order.
pub fn of(forecast: &ResolverForecast, domain: Option<&String>) -> Divergence {
    let (applied, planned) = (&forecast.applied.search, &forecast.planned.search);
    if forecast.boots.is_empty()
        || domain.is_some_and(|d| applied.contains(d) == planned.contains(d))
    {
        return Divergence::File;
    }
    let lists = |settings: &ProfileSettings| {
        let all = entries(settings).map(|entry| normal_domain(entry));
        Vec::from_iter(all.filter(|own| domain.is_none_or(|domain| own == domain)))
    };
    let rules = |settings: &ProfileSettings| {
        Vec::from_iter(settings.ip.iter().map(|ip| (ip.priority, ip.takes_automatic_dns())))
    };
    blame(forecast, lists).or_else(|| blame(forecast, rules)).unwrap_or(Divergence::Global)
}

/// The first device whose settings, seen through `view`, change at the next boot.
fn blame<T: PartialEq>(
    forecast: &ResolverForecast,
    view: impl Fn(&ProfileSettings) -> Vec<T>,
) -> Option<Divergence> {
    forecast.boots.iter().enumerate().find_map(|(index, (device, boot))| {
        let next = boot.settings().map(&view).unwrap_or_default();
        let step = match boot {
            _ if view(device.applied.known()?) == next => return None,
            Boot::Profile(profile) if !profile.is_active_on(device) => Step::OtherProfile,
            _ if view(&device.loaded) == next => Step::NotApplied,
            Boot::Profile(_) if !device.unsaved => Step::NotReloaded,
            _ => Step::NotSaved,
        };
        Some(Divergence::Device(index, step))
    })
}

/// `None` if the domains keep their order.
pub fn of_new_order(nm: &NetworkManager, forecast: &ResolverForecast) -> Option<Divergence> {
    // Of the domains that both lists have. The hostname's goes last unless a profile lists it.
    let order = |list: &[String], other: &[String]| {
        let mut shared: HashSet<_> = other.iter().chain(&forecast.host_domains).collect();
        let all = list.iter().chain(&forecast.host_domains);
        Vec::from_iter(all.filter(|domain| shared.remove(domain)).cloned())
    };
    let differ = |a: &[String], b: &[String]| order(a, b) != order(b, a);
    let now = &forecast.now.search;
    if forecast.applied.search != forecast.planned.search {
        return differ(now, &forecast.planned.search).then(|| of(forecast, None));
    }
    if nm.resolver_script.is_some() || !forecast.writes {
        return None;
    }
    let own = nm.own_view.as_ref()?;
    differ(now, &own.search).then_some(Divergence::File)
}
