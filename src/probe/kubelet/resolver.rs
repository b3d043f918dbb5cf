//! The resolver file that the kubelet gives to pods.

use super::{config, launch::Launch};
use crate::{
    facts::kubelet::{Kubelet, Resolver},
    model::{Gap, systemd::Service},
    platform::Platform,
    probe::systemd::StartContext,
    root::{Cause, File},
    syntax::{Format, Located, Origin, numbered},
};

const DEFAULT: &str = "/etc/resolv.conf";
const RESOLVED: &str = "/run/systemd/resolve/";
/// Far past what the kubelet uses of either list.
const MAX_KEPT: usize = 256;

pub fn read(
    start: &StartContext,
    platform: &Platform,
    service: &Service,
    launch: &Launch,
    kubelet: &Kubelet,
) -> Result<Resolver, Gap> {
    if let Some(upstream) = &launch.upstream_resolver {
        let upstream = load(start, &upstream.value, Some(upstream.origin.clone()));
        if upstream.as_ref().is_ok_and(|resolver| resolver.problem.is_some()) {
            return upstream;
        }
    }
    match config::named_file(service, kubelet, "resolv-conf", "resolvConf")? {
        // Pods are then given none of the host's resolvers.
        Some(Located { value, .. }) if value.is_empty() => Ok(Resolver::default()),
        Some(Located { value, origin }) => load(start, &value, Some(origin)),
        None if platform.kubelet.picks_resolver => {
            Err(Gap::skip("the launcher picks a usable resolver file at each start"))
        }
        None if launch.image.is_some() => {
            Err(Gap::skip("the container's engine gives the kubelet its resolver file"))
        }
        None => load(start, DEFAULT, None),
    }
}

fn load(start: &StartContext, path: &str, set_at: Option<Origin>) -> Result<Resolver, Gap> {
    let root = start.root;
    let mut resolver = Resolver { path: path.to_owned(), set_at, ..Resolver::default() };
    let target = root.resolve(path).map(|resolved| resolved.path).unwrap_or_default();
    if target.starts_with(RESOLVED) && start.units.shows_links() {
        let unit = start.units.find("systemd-resolved.service")?;
        resolver.lost_at_boot = unit.map_or(root.is_complete(), |unit| !unit.enabled);
    }
    match root.read(path, Format::ResolvConf) {
        Ok(file) => parse(&file, &mut resolver),
        Err(error) => match error.cause {
            // What this file holds is known without it.
            Cause::NotCopied if target.strip_prefix(RESOLVED) == Some("stub-resolv.conf") => {
                resolver
                    .nameservers
                    .push(Located { value: "127.0.0.53".into(), origin: Origin::file(path) });
            }
            Cause::NotCopied if resolver.lost_at_boot => {}
            Cause::Absent if path == DEFAULT && !root.is_complete() => return Err(Gap::live_only()),
            Cause::Absent | Cause::NotAFile(_) => resolver.problem = Some(error.to_string()),
            _ => return Err(error.into()),
        },
    }
    Ok(resolver)
}

/// The kubelet's reading is not glibc's: it takes indented lines and CRLF, and ignores `domain`.
fn parse(file: &File, resolver: &mut Resolver) {
    for (line, text) in numbered(&file.text()) {
        let mut fields = text.split_whitespace();
        match fields.next() {
            Some("nameserver") if resolver.nameservers.len() < MAX_KEPT => match fields.next() {
                Some(server) => resolver
                    .nameservers
                    .push(Located { value: server.into(), origin: file.origin(line) }),
                None => {
                    resolver.problem =
                        Some(format!("{} has a nameserver with no address", file.origin(line)))
                }
            },
            Some("search") => {
                // The kubelet takes a comment for more domains, but its words may be anything.
                let fields = fields.take_while(|word| !word.starts_with(['#', ';']));
                let domains = fields.filter(|domain| *domain != ".").take(MAX_KEPT);
                let value = domains.map(|domain| domain.trim_end_matches('.').to_owned()).collect();
                resolver.search = Some(Located { value, origin: file.origin(line) });
            }
            _ => {}
        }
    }
}
