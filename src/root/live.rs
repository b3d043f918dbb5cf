//! What only a running node can be asked: its kernel, its resolver and its sockets.

use std::{
    fs, io,
    net::IpAddr,
    path::PathBuf,
    sync::{Arc, Once},
};

use dns_lookup::{AddrFamily, AddrInfoHints, LookupErrorKind, SockType, getaddrinfo};

use super::{
    namespaces::{self, Namespace},
    unmounted,
};
use crate::{
    facts::dns::Answer,
    model::{Gap, mount::is_under},
};

/// Stands for the knowledge that the node runs, on this kernel.
#[derive(Clone)]
pub struct Live {
    /// Where the node's `/` is.
    base: PathBuf,
    /// Where this process is in a container, the node's namespaces that it is not in.
    foreign: Option<Vec<Namespace>>,
    /// The node's mount points that such a container lacks.
    unmounted: Arc<[String]>,
    /// The node's hostname, where the kernel would give the container's.
    told_name: Option<String>,
}

/// glibc loads a name service module under a lock that every thread needs in order to start, and the
/// process in order to end. So the modules are read first, where a hang holds up only this thread.
fn read_name_services() {
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        let text = fs::read_to_string("/etc/nsswitch.conf").unwrap_or_default();
        let lines = text.lines().filter_map(|line| line.trim_start().strip_prefix("hosts:"));
        let multiarch = format!("/lib/{}-linux-gnu", std::env::consts::ARCH);
        for name in lines.flat_map(str::split_whitespace) {
            for directory in [&multiarch, "/lib64"] {
                let module = fs::File::open(format!("{directory}/libnss_{name}.so.2"));
                module.and_then(|mut module| io::copy(&mut module, &mut io::sink())).ok();
            }
        }
    });
}

impl Live {
    pub fn at(base: impl Into<PathBuf>) -> Self {
        Self { base: base.into(), foreign: None, unmounted: Arc::default(), told_name: None }
    }

    pub fn from_container(base: PathBuf) -> Self {
        let foreign = namespaces::foreign(&base);
        // Without the host's processes there is no table of its mounts.
        let unmounted = match foreign.contains(&Namespace::Pid) {
            true if base.join("proc/1").exists() => Vec::new(),
            true => ["/dev", "/proc", "/run", "/sys"].map(Into::into).into(),
            false => unmounted::under(&base),
        };
        Self { foreign: Some(foreign), unmounted: unmounted.into(), ..Self::at(base) }
    }

    pub fn told(self, hostname: Option<String>) -> Self {
        Self { told_name: hostname, ..self }
    }

    /// If so, this process has a resolver and mounts of its own.
    pub fn is_from_container(&self) -> bool {
        self.foreign.is_some()
    }

    pub fn require(&self, namespace: Namespace) -> Result<(), Gap> {
        let foreign = self.foreign.as_deref().unwrap_or_default();
        // Without the host's processes, no other namespace can be compared.
        match [Namespace::Pid, namespace].into_iter().find(|it| foreign.contains(it)) {
            Some(namespace) => Err(Gap::unknown(namespace.advice())),
            None => Ok(()),
        }
    }

    /// Fails where a path, with its links resolved, would give the container's answer.
    pub fn require_own(&self, path: &str) -> Result<(), Gap> {
        if let Some(point) = self.unmounted.iter().find(|point| is_under(path, point)) {
            return Err(Gap::unknown(format!("this container lacks the host's mount of {point}")));
        }
        Namespace::of_file(path).map_or(Ok(()), |namespace| self.require(namespace))
    }

    pub fn hostname(&self) -> Result<String, Gap> {
        if let Err(gap) = self.require(Namespace::Uts) {
            return self.told_name.clone().ok_or(gap);
        }
        let name = nix::unistd::gethostname().map_err(|e| Gap::unknown(format!("uname: {e}")))?;
        Ok(name.to_string_lossy().into_owned())
    }

    /// A file that is always readable, and has a priority event when a hostname changes.
    pub fn hostname_events(&self) -> io::Result<fs::File> {
        fs::File::open(self.base.join("proc/sys/kernel/hostname"))
    }

    pub fn interface_index(&self, name: &str) -> Option<u32> {
        nix::net::if_::if_nametoindex(name).ok()
    }

    /// Each with its interface's name.
    pub fn addresses(&self) -> Result<Vec<(String, IpAddr)>, Gap> {
        self.require(Namespace::Network)?;
        let all = nix::ifaddrs::getifaddrs()
            .map_err(|error| Gap::unknown(format!("cannot list the host's addresses: {error}")))?;
        let addressed = all.filter_map(|entry| {
            let address = entry.address?;
            let v4 = address.as_sockaddr_in().map(|v4| v4.ip().into());
            Some((
                entry.interface_name,
                v4.or_else(|| Some(address.as_sockaddr_in6()?.ip().into()))?,
            ))
        });
        Ok(addressed.collect())
    }

    /// Asks this process's system resolver, which may never answer.
    pub fn look_up(&self, name: &str, family: Option<AddrFamily>) -> Answer<IpAddr> {
        read_name_services();
        let (socktype, address) = (SockType::Stream.into(), family.map_or(0, Into::into));
        let hints = AddrInfoHints { socktype, address, ..AddrInfoHints::default() };
        match getaddrinfo(Some(name), None, Some(hints)) {
            Ok(found) => {
                let mut addresses: Vec<_> =
                    found.flatten().map(|info| info.sockaddr.ip()).collect();
                addresses.sort_unstable();
                addresses.dedup();
                Answer::Found(addresses)
            }
            Err(error) => match error.kind() {
                LookupErrorKind::NoName => Answer::NoSuchName,
                LookupErrorKind::NoData => Answer::NoRecord,
                _ => Answer::Failure(error.to_string()),
            },
        }
    }
}
