//! The parsers by name, for the fuzzer in `fuzz/`. No release has this module.

use std::{hint::black_box, io, os::unix::fs::FileExt, sync::LazyLock};

use crate::{
    inventory::locate,
    model::{
        Gap, boot,
        dhclient::Statements,
        kubelet::{CommandLine, ConfigFile, Settings, build::Kind, go},
        net,
    },
    probe::binary,
    settings,
    syntax::*,
};

/// One from each stretch of releases in which systemd reads its files alike.
const SYSTEMD: [u32; 6] = [219, 233, 240, 241, 247, 256];

fn keep<T>(value: T) {
    black_box(value);
}

struct InMemory<'a>(&'a [u8]);

impl FileExt for InMemory<'_> {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        io::Read::read(&mut self.0.get(offset as usize..).unwrap_or_default(), buffer)
    }

    fn write_at(&self, _: &[u8], _: u64) -> io::Result<usize> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

fn boot_image(bytes: &[u8]) {
    let (file, size) = (InMemory(bytes), bytes.len() as u64);
    keep((crate::probe::kernel_image(&file, size), crate::probe::initrd(&file, size)));
}

/// A disk on which every file has this text.
struct OneFile<'a>(&'a str);

impl boot::grub::Disk for OneFile<'_> {
    fn locate(&self, path: &str) -> Result<String, Gap> {
        Ok(path.into())
    }

    fn stat(&self, path: &str) -> Result<Option<boot::grub::Stat>, Gap> {
        Ok(Some(boot::grub::Stat { is_directory: false, size: path.len() as u64 % 2 }))
    }

    fn read(&self, _: &str) -> Result<Option<String>, Gap> {
        Ok(Some(self.0.into()))
    }

    fn entries(&self, _: &str) -> Result<Vec<String>, Gap> {
        Ok(vec!["a-1.conf".into()])
    }
}

/// Words on the first line, and a config file after it.
fn kubelet(text: &str) {
    let (words, config) = text.split_once('\n').unwrap_or((text, ""));
    let word = |word: &str| Located { value: word.to_owned(), origin: Origin::file("/unit") };
    let words = Vec::from_iter(words.split(' ').map(word));
    let command = CommandLine::parse(&words, format!("1.{}", text.len() % 40).parse().ok());
    for value in command.flags.iter().map(|flag| &flag.value) {
        keep((go::integer(value), go::duration(value), go::quantity(value)));
        keep((go::cpu_set(value), go::ip(value), go::csv(value)));
    }
    let configs = vec![ConfigFile::parse("/config", config.as_bytes())];
    let settings = Settings { command, configs, ..Settings::default() };
    keep((settings.command.meaning(), settings.labels(), settings.gates()));
}

fn planned(networks: Vec<net::config::Config>, devices: Vec<net::config::Config>) {
    let networkd = net::networkd::Networkd {
        stack: net::Stack::Networkd,
        systemd: 257,
        uses_domains: true,
        networks,
        devices,
    };
    networkd.plan(&[net::Interface::named("eth0")], None, &mut net::Plan::default());
}

fn netplan(bytes: &[u8]) {
    let mut netplan = net::netplan::Netplan::new(true);
    keep((netplan.read("/file", bytes), netplan.links().count()));
    let rendered = netplan.for_networkd();
    planned(rendered.networks, rendered.devices);
}

fn network(bytes: &[u8]) {
    let mut config = net::config::Config::new("/file", &Origin::file("/file"));
    keep(config.read("/file", bytes));
    planned(vec![config.clone()], vec![config]);
}

fn interfaces(text: &str) {
    let mut config = net::ifupdown::Ifupdown::default();
    interfaces::parse(text).into_iter().flatten().for_each(|line| config.read("/file", line));
    config.plan(&[net::Interface::named("eth0")], None, &mut net::Plan::default());
}

/// What drift makes of a file, in the format that its first byte picks.
fn meaning(bytes: &[u8]) {
    use Format::*;
    const FORMATS: [Format; 14] = [
        Toml,
        Ini,
        Yaml,
        Gcfg,
        Keyfile,
        EnvFile,
        Shell,
        Unit,
        Hosts,
        ResolvConf,
        Hostname,
        Fstab,
        Nsswitch,
        Certificate,
    ];
    let Some((pick, bytes)) = bytes.split_first() else { return };
    let format = FORMATS[usize::from(*pick) % FORMATS.len()];
    keep(settings::read(format, "/file", bytes, &mut |setting| {
        for piece in setting.pieces() {
            keep((
                piece.name(format, str::to_owned),
                piece.is_harmless(format),
                piece.value.render(),
            ));
        }
    }));
}

/// Ansible has expanded an inventory's ranges before we do, so long ones only slow the search.
fn inventory(text: &str) {
    static FILE: LazyLock<tempfile::NamedTempFile> =
        LazyLock::new(|| tempfile::NamedTempFile::new().unwrap());
    keep(selector::parse(text));
    let ranges = text.match_indices('[').filter(|(at, _)| text[..*at].ends_with(|c| c != '\n'));
    let has_long_number = text.split(|c: char| !c.is_ascii_digit()).any(|run| run.len() > 2);
    let most = if text.is_ascii() && !has_long_number { 2 } else { 0 };
    if ranges.count() <= most {
        std::fs::write(FILE.path(), text).unwrap();
        keep(locate::Places::read(&[FILE.path().into()]));
    }
}

/// Loads rules, and tries a node's traffic on them.
fn firewall(parser: &str, text: &str) {
    use crate::model::firewall::{Ruleset, Stop, firewalld::Config, nft::Host, traffic::Node};
    struct OneFile<'a>(&'a str);
    impl Host for OneFile<'_> {
        fn include(&mut self, path: &str, _: &Origin) -> Result<Vec<(String, String)>, Stop> {
            Ok(vec![(path.into(), self.0.into())])
        }
        fn lacks_interface(&self, name: &str) -> bool {
            name == "cni0"
        }
    }
    let (mut rules, origin) = (Ruleset::default(), Origin::file("/rules"));
    match parser {
        "iptables" => keep(rules.restore("ip", &origin.path, text, true)),
        "nft" => keep(rules.nft(text, &origin, &mut OneFile(text))),
        _ => {
            let zones = xml::parse(text).map(|value| (String::new(), Located { value, origin }));
            rules.firewalld(
                "ip",
                &Config { zones: zones.into_iter().collect(), ..Config::default() },
            );
        }
    }
    keep(Node { kubelet_port: Some(10250), ..Node::default() }.cuts(&rules));
}

/// The YAML library's panics are caught, and become errors.
pub fn spare_caught_panics() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !yaml::is_caught(panic) {
            abort(panic);
        }
    }));
}

/// `parser` is the name of a file in `fuzz/seeds`.
pub fn feed(parser: &str, bytes: &[u8]) {
    let text = &*String::from_utf8_lossy(bytes);
    let systemd = SYSTEMD[bytes.len() % SYSTEMD.len()];
    match parser {
        "bls" => keep((bls::parse(text), cmdline::words(text), cmdline::size(text))),
        "boot_image" => boot_image(bytes),
        "crypttab" => keep(crypttab::parse(text)),
        "elf" => {
            let names = [Kind::Flag, Kind::Gate, Kind::Key].map(|kind| (kind, "max-pods".into()));
            keep((binary::version(&InMemory(bytes)), binary::held(&InMemory(bytes), &names.into())))
        }
        "dhclient" => {
            let file = Statements { path: "", all: dhclient::parse(text) };
            keep(file.apply("eth0", "domain-search", file.leased("eth0", "domain-search")));
        }
        "envfile" => keep(envfile::parse(bytes, systemd)),
        "fstab" => keep(fstab::parse(text).iter().filter(|entry| entry.is_automatic()).count()),
        "gcfg" => keep(gcfg::parse(bytes)),
        "grub" => {
            keep((grub::environment(text), boot::grub::choose(&OneFile(text), "/grub.cfg", false)))
        }
        "gvariant" => {
            let state = gvariant::Variant::dictionary(bytes);
            keep(state.get("kargs").and_then(gvariant::Variant::strings));
            keep(state.get("target").and_then(|target| target.get("name")?.string()));
        }
        "hostname" => keep(hostname::parse(text, systemd)),
        "hosts" => keep(hosts::entries(text).filter(|entry| entry.has("node1")).count()),
        "interfaces" => interfaces(text),
        "inventory" => inventory(text),
        "jinja" => keep(
            jinja::body(text)
                .map(|body| jinja::render(body, &serde_json::json!({"v1": {"a": "b"}}))),
        ),
        "iptables" | "nft" | "xml" => firewall(parser, text),
        "keyfile" => {
            for entry in keyfile::parse(text).iter().flat_map(|file| &file.entries) {
                keep((entry.string(), entry.list(';'), entry.boolean()));
            }
        }
        "kmod" => {
            keep((kmod::rules(text), kmod::list(text).count(), kmod::loaded(text).count()));
            keep(kmod::index(text).map(|(path, _)| kmod::name_of(path)).last());
        }
        "kubelet" => kubelet(text),
        "meaning" => meaning(bytes),
        "mountinfo" => keep(mountinfo::holding(&mountinfo::parse(text), "/var/lib")),
        "netplan" => netplan(bytes),
        "network" => network(bytes),
        "nsswitch" => keep(nsswitch::parse(text)),
        "resolv_conf" => keep(resolv_conf::parse(text)),
        "script" => keep((script::parse(text), script::skim(text))),
        "secret" => keep((secret::scrub(text), secret::scrub_url(text))),
        "shell" => keep(shell::parse(text)),
        "superblock" => keep(superblock::parse(bytes)),
        "sysctl" => {
            for line in sysctl::parse(text).into_iter().flatten() {
                keep(line.value.as_deref().map(sysctl::number));
            }
        }
        "tmpfiles" => keep(tmpfiles::parse(text)),
        "toml" => keep(crate::syntax::toml::parse(bytes)),
        "udev" => keep(udev::naming_rules(text)),
        "unit" => {
            for entry in unit::parse(bytes, systemd).entries {
                for how in [unit::Split::Command, unit::Split::Assignments, unit::Split::Variable] {
                    keep(unit::split(&entry.value, how, systemd));
                }
            }
        }
        "yaml" => keep(yaml::parse_all(bytes)),
        other => panic!("no parser is named {other}"),
    }
}
