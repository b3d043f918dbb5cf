//! The host's mounts that a container was not given. What lies at such a place is not the host's.

use std::{collections::BTreeMap, fs, path::Path};

use crate::syntax::mountinfo;

/// Their mount points. It reads only the two tables, since a look at a mount may hang.
pub fn under(base: &Path) -> Vec<String> {
    let table = |pid| fs::read_to_string(base.join(format!("proc/{pid}/mountinfo")));
    let [hosts, own] = ["1", "self"].map(|pid| table(pid).unwrap_or_default());
    missing(&hosts, &own, &base.to_string_lossy())
}

fn missing(hosts: &str, own: &str, base: &str) -> Vec<String> {
    let own = mountinfo::parse(own);
    let own = BTreeMap::from_iter(own.iter().map(|it| (&*it.point, &it.device)));
    let hosts =
        BTreeMap::from_iter(mountinfo::parse(hosts).into_iter().map(|it| (it.point, it.device)));
    let lacks = |(point, device): &(String, _)| {
        point != "/" && own.get(&*format!("{base}{point}")) != Some(&device)
    };
    hosts.into_iter().filter(lacks).map(|(point, _)| point).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mount_is_missing_if_it_is_absent_or_another() {
        let table = |mounts: &[(&str, u8)]| {
            String::from_iter(
                mounts.iter().map(|(at, n)| format!("1 1 0:{n} / {at} rw - tmpfs a rw\n")),
            )
        };
        let hosts = table(&[("/", 1), ("/boot", 2), ("/run", 3), ("/var", 4)]);
        let own = table(&[("/host", 1), ("/host/run", 3), ("/host/run", 9), ("/host/var", 4)]);
        assert_eq!(super::missing(&hosts, &own, "/host"), ["/boot", "/run"]);
    }
}
