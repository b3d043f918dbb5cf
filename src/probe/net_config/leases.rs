//! The addresses that DHCP has given the host.

use crate::{
    model::{Gap, net::Lease},
    root::{File, Root, Watch},
};

/// Of networkd, NetworkManager, dhclient and dhcpcd: directories, with the ending of their files.
const LEASES: [(&str, &str); 7] = [
    ("/run/systemd/netif/leases", ""),
    ("/run/NetworkManager/devices", ""),
    ("/var/lib/NetworkManager", ".lease"),
    ("/var/lib/dhcp", ".leases"),
    ("/var/lib/dhclient", ".lease"),
    ("/var/lib/dhclient", ".leases"),
    ("/var/lib/dhcpcd", ".lease"),
];
/// The time of a lease without end (RFC 2131).
const FOREVER: &str = "4294967295";
const MAX_FILES: usize = 2000;

/// Each renewal rewrites a lease, which is no reason for another run.
pub fn read(root: &Root) -> Result<Vec<Lease>, Gap> {
    let mut leases = Vec::new();
    for (directory, ending) in LEASES {
        let names = root.list(directory, ending, Watch::No)?;
        if names.len() > MAX_FILES {
            return Err(Gap::past_limit(directory, format!("it has more than {MAX_FILES} files")));
        }
        for name in names {
            let file = super::optional(root, &format!("{directory}/{name}"), Watch::No)?;
            leases.extend(file.as_ref().and_then(lease));
        }
    }
    Ok(leases)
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
