//! Reads the kernel's settings, and what the next boot writes to them.

mod scripts;

use std::collections::BTreeMap;

use super::{host::interfaces, kernel, os, procfs, systemd::drop_ins};
use crate::{
    facts::{
        Facts,
        sysctl::{BRIDGE_CALLS_IPTABLES, KUBELET_TUNABLES, Sysctl},
    },
    model::{
        Gap,
        sysctl::{IP_FORWARD, Write, Writer, Writes, merged},
    },
    root::{Evidence, File, Root, Watch},
    syntax::{
        Located,
        sysctl::{self, number},
        unit,
    },
};

const LEGACY: &str = "/etc/sysctl.conf";
const MAX_WRITES: usize = 50_000;
/// Beside the kubelet's.
const READ_NOW: [&str; 4] = [IP_FORWARD, BRIDGE_CALLS_IPTABLES, "fs/file-nr", "vm/nr_hugepages"];

pub fn read(root: &Root, known: &Facts) -> Result<Sysctl, Gap> {
    kernel::require_own(root, known)?;
    let (words, files) = (kernel::command_line(root, known), kernel::configs(root, "sysctl.d")?);
    let keys = KUBELET_TUNABLES.iter().map(|(key, ..)| *key).chain(READ_NOW);
    let value = |key| Some((key, number(&procfs::text(root, &format!("/proc/sys/{key}"))?)?));
    let now = BTreeMap::from_iter(keys.filter_map(value));
    if files.is_empty()
        && (now.is_empty() && !root.is_complete() || root.evidence() == Evidence::Partial)
    {
        return Err(Gap::skip("this copy of the node leaves out sysctl.d"));
    }
    let (mut writes, mut idle) = (from_command_line(&words), Vec::new());
    let of_files = merged(lines(&files, Writer::Systemd)?);
    if kernel::mask(root, &words, "systemd-sysctl.service")?.is_some() {
        idle.extend(of_files.into_iter().map(|write| (write, "systemd-sysctl.service is masked")));
    } else {
        writes.extend(of_files);
    }
    scripts::add(root, known, &files, &mut writes)?;
    for (file, why) in kernel::idle_configs(root, "sysctl.d", LEGACY) {
        let lines = lines(&[file], Writer::Systemd).unwrap_or_default();
        idle.extend(lines.into_iter().map(|write| (write, why)));
    }
    let writes = Writes(writes);
    let memory = procfs::text(root, "/proc/meminfo").unwrap_or_default();
    let bytes = |name: &str| {
        let kib = memory.lines().find_map(|line| line.strip_prefix(name))?;
        kib.split_whitespace().next()?.parse::<u64>().ok()?.checked_mul(1024)
    };
    let load = procfs::text(root, "/proc/loadavg").unwrap_or_default();
    let is_ipv6_off = |word: &Located<&str>| word.value == "1";
    let has_open_files = writes.last("fs/nr_open").is_some();
    Ok(Sysctl {
        built: built(root, known, &writes),
        unseen_writer: kernel::unseen(root, known, &["tuned.service"])?,
        uplink: interfaces::default_route(root),
        memory: bytes("MemTotal:"),
        swap: bytes("SwapTotal:").unwrap_or(0),
        huge_page: bytes("Hugepagesize:"),
        tasks: load.split_once('/').and_then(|(_, rest)| number(rest)),
        default_open_files: if has_open_files { default_open_files(root)? } else { None },
        ipv6_off_at: kernel::values(&words, "ipv6.disable")
            .last()
            .filter(is_ipv6_off)
            .map(|it| it.origin),
        writes,
        idle,
        now,
    })
}

fn lines(files: &[File], writer: Writer) -> Result<Vec<Write>, Gap> {
    let mut writes = Vec::new();
    for file in files {
        let lines =
            sysctl::parse(&file.text()).map_err(|error| Gap::past_limit(&file.path, error))?;
        writes.extend(lines.into_iter().map(|line| Write::new(line, &file.path, writer)));
        if writes.len() > MAX_WRITES {
            return Err(Gap::past_limit(&file.path, "there are too many settings"));
        }
    }
    Ok(writes)
}

/// `sysctl.KEY=VALUE`, and the older parameters that set the same.
fn from_command_line(words: &[Located<String>]) -> Vec<Write> {
    let write = |word: &Located<String>| {
        let (key, value) = match word.value.split_once('=')? {
            ("panic", value) => ("kernel.panic", value),
            ("oops", "panic") => ("kernel.panic_on_oops", "1"),
            (key, value) => (key.strip_prefix("sysctl.").or(key.strip_prefix("sysctl/"))?, value),
        };
        let (key, value) = (sysctl::path_of(key), Some(value.to_owned()));
        Some(Write { key, value, origin: word.origin.clone(), writer: Writer::Kernel })
    };
    words.iter().filter_map(write).collect()
}

fn built(root: &Root, known: &Facts, writes: &Writes) -> Option<BTreeMap<&'static str, i64>> {
    const OPTIONS: [(&str, &str); 2] = [
        ("kernel/panic", "CONFIG_PANIC_TIMEOUT="),
        ("kernel/panic_on_oops", "CONFIG_PANIC_ON_OOPS="),
    ];
    let protects =
        known.kubelet.known()?.switch("protect-kernel-defaults", "protectKernelDefaults");
    if protects != Ok(Some(true)) || OPTIONS.iter().all(|(key, _)| writes.number(&[key]).is_some())
    {
        return None;
    }
    let next = known.boot_entry.known().and_then(|entry| entry.release.known());
    let release = next.map(|next| next.value.clone());
    let release = release.or_else(|| procfs::text(root, "/proc/sys/kernel/osrelease"))?;
    let release = release.trim();
    let config = procfs::text(root, &format!("/boot/config-{release}"))
        .or_else(|| procfs::text(root, &format!("/usr/lib/modules/{release}/config")))?;
    let value = |option: &str| match config.lines().find_map(|line| line.strip_prefix(option)) {
        Some("y") => 1,
        other => other.and_then(number).unwrap_or(0),
    };
    Some(OPTIONS.into_iter().map(|(key, option)| (key, value(option))).collect())
}

/// `None` where systemd lowers it to what the kernel allows, or leaves the kernel's own.
fn default_open_files(root: &Root) -> Result<Option<i64>, Gap> {
    let release = os::systemd_release(root, &os::release(root)?);
    let mut limit = (release >= 240).then_some(512 * 1024);
    for file in drop_ins::with_main(root, "systemd/system.conf", Watch::Wake)? {
        let entries = unit::parse(&file.bytes, release).entries;
        if let Some(entry) = entries.iter().rfind(|entry| entry.key == "DefaultLimitNOFILE") {
            limit = entry.value.rsplit(':').next().and_then(|hard| hard.parse().ok());
        }
    }
    Ok(limit)
}
