//! What gives the host its addresses: DHCP leases, and the files of the network config.

use std::net::IpAddr;

use crate::{
    facts::addresses::Source,
    model::Gap,
    root::{File, Root, Watch},
    syntax::{Located, Origin, numbered},
};

/// Directories, with the ending of their files.
type Places = &'static [(&'static str, &'static str)];

/// Of networkd, NetworkManager, dhclient and dhcpcd.
const LEASES: Places = &[
    ("/run/systemd/netif/leases", ""),
    ("/run/NetworkManager/devices", ""),
    ("/var/lib/NetworkManager", ".lease"),
    ("/var/lib/dhcp", ".leases"),
    ("/var/lib/dhclient", ".lease"),
    ("/var/lib/dhclient", ".leases"),
    ("/var/lib/dhcpcd", ".lease"),
];
const CONFIGS: Places = &[
    ("/etc/netplan", ".yaml"),
    ("/etc/systemd/network", ".network"),
    ("/etc/NetworkManager/system-connections", ""),
    ("/etc/sysconfig/network-scripts", ""),
    ("/etc/sysconfig/network", ""),
    ("/etc/network", "interfaces"),
    ("/etc/network/interfaces.d", ""),
    ("/etc", "dhcpcd.conf"),
];
const BACKUPS: [&str; 6] = ["~", ".bak", ".old", ".orig", ".rpmnew", ".rpmsave"];
/// The time of a lease without end (RFC 2131).
const FOREVER: &str = "4294967295";
const MAX_FILES: usize = 2000;

#[derive(Default)]
pub struct Sources {
    leases: Vec<Lease>,
    fixed: Vec<Located<Fixed>>,
    unseen: Option<Gap>,
}

struct Lease {
    address: IpAddr,
    path: String,
    is_endless: bool,
}

struct Fixed {
    address: IpAddr,
    prefix: Option<u32>,
}

impl Sources {
    pub fn read(root: &Root) -> Self {
        let mut sources = Self::default();
        // Each renewal rewrites a lease, which is no reason for another run.
        sources.each(root, LEASES, Watch::No, |all, file| all.leases.extend(lease(file)));
        sources.each(root, CONFIGS, Watch::Wake, |all, file| all.fixed.extend(fixed(file)));
        sources
    }

    fn each(&mut self, root: &Root, places: Places, watch: Watch, take: fn(&mut Self, &File)) {
        for (directory, ending) in places {
            let mut names = root.list(directory, ending, Watch::No).unwrap_or_else(|error| {
                self.unseen = Some(error.into());
                Vec::new()
            });
            names.retain(|name| !BACKUPS.iter().any(|backup| name.ends_with(backup)));
            if directory.starts_with("/etc/sysconfig/") {
                names.retain(|name| name.starts_with("ifcfg-"));
            }
            if names.len() > MAX_FILES {
                let cause = format!("it has more than {MAX_FILES} files");
                self.unseen = Some(Gap::past_limit(directory, cause));
                continue;
            }
            for name in names {
                match root.read(&format!("{directory}/{name}"), watch) {
                    Ok(file) => take(self, &file),
                    Err(error) if error.hides_text() => self.unseen = Some(error.into()),
                    Err(_) => {}
                }
            }
        }
    }

    /// A lease's file outlives the change to a fixed address, so the config counts first.
    pub fn of(&self, address: IpAddr) -> Result<Source, Gap> {
        if let Some(own) = self.fixed.iter().find(|one| one.value.address == address) {
            return Ok(Source::Fixed(own.origin.clone()));
        }
        self.unseen.clone().map_or(Ok(()), Err)?;
        let lease = self.leases.iter().find(|lease| lease.address == address);
        let neighbour = self.fixed.iter().find(|one| one.value.covers(address));
        Ok(match (lease, neighbour) {
            (Some(lease), _) if lease.is_endless => Source::Fixed(Origin::file(&lease.path)),
            (Some(lease), _) => Source::Leased(lease.path.clone()),
            (None, Some(Located { value, origin })) => {
                Source::Replaced(Located { value: value.address, origin: origin.clone() })
            }
            (None, None) => Source::Other,
        })
    }
}

impl Fixed {
    /// Whether it is a host's address, and not a route's, in the same subnet as another.
    fn covers(&self, other: IpAddr) -> bool {
        let (own, other, width) = match (self.address, other) {
            (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits().into(), b.to_bits().into(), 32),
            (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits(), b.to_bits(), 128),
            _ => return false,
        };
        let Some(prefix) = self.prefix.filter(|prefix| (1..width).contains(prefix)) else {
            return false;
        };
        let hosts = (1u128 << (width - prefix)) - 1;
        own & hosts != 0 && own & !hosts == other & !hosts
    }
}

/// The file's last lease, which is the one in force.
fn lease(file: &File) -> Option<Lease> {
    let lease = |address, is_endless| Lease { address, path: file.path.clone(), is_endless };
    // dhcpcd keeps the server's reply as it came, with the address in `yiaddr`.
    if let [2, 1, ..] = file.bytes[..] {
        return Some(lease(<[u8; 4]>::try_from(file.bytes.get(16..20)?).ok()?.into(), false));
    }
    let mut found = None;
    let mut is_endless = false;
    for line in file.text().lines() {
        let line = line.trim().trim_start_matches("option ").trim_start_matches("dhcp4.");
        match line.trim_end_matches(';').split_once(['=', ' ']) {
            Some(("ADDRESS" | "ip_address" | "fixed-address", value)) => found = value.parse().ok(),
            Some(("LIFETIME" | "dhcp_lease_time" | "dhcp-lease-time", value)) => {
                is_endless = value == FOREVER;
            }
            _ => {}
        }
    }
    Some(lease(found?, is_endless))
}

/// In every format, the host's own address has a prefix length or a key of its own, and a
/// nameserver's or a gateway's has neither.
fn fixed(file: &File) -> Vec<Located<Fixed>> {
    let mut found = Vec::new();
    for (number, line) in numbered(&file.text()) {
        let line = line.split('#').next().unwrap_or_default().trim();
        let has_key = ["IPADDR", "address ", "address\t"].iter().any(|key| line.starts_with(key));
        for word in line.split(|c: char| !c.is_ascii_alphanumeric() && !".:/".contains(c)) {
            let (address, prefix) = word.split_once('/').unwrap_or((word, ""));
            let prefix = prefix.trim_end_matches(':').parse().ok();
            if let Ok(address) = address.parse()
                && (has_key || prefix.is_some())
            {
                found.push(Located {
                    value: Fixed { address, prefix },
                    origin: file.origin(number),
                });
            }
        }
    }
    found
}
