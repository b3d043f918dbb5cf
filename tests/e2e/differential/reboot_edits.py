"""Nodes that get their names in different ways, and what people then do to them.

Each is a bash script that runs in the node's root. In an edit, @name stands for a new hostname,
@domain for a new search domain, and @old for the name that the node has.
"""

from dataclasses import dataclass
from random import Random

NM_CONF = "etc/NetworkManager/conf.d"
STORE = "etc/NetworkManager/system-connections"
CLOUD_CONF = "etc/cloud/cloud.cfg.d"
SEED = "var/lib/cloud/seed/nocloud"

SECOND_DOMAIN = "sed -i 's/^dns-search=.*/&site.test;/' $profile"
DHCP = """
printf '%s\\n' dhcp-range=192.0.2.11,192.0.2.11 dhcp-authoritative leasefile-ro no-ping \\
  dhcp-option=6,192.0.2.1 dhcp-option=119,lease.test dhcp-option=12,leased-7 >>lab/dnsmasq.conf
sed -i '/^address1=/d; /^dns=/d; s/^method=manual/method=auto/' $profile
"""
CLOUD = f"""
rm etc/cloud/cloud-init.disabled
put {SEED}/meta-data 'instance-id: i-1' 'local-hostname: vm-1.cloud.test'
put {SEED}/user-data '#cloud-config'
"""
NODES = {
    "static": "",
    "short name": "put etc/hostname node1",
    "other PTR": "put lab/zone '192.0.2.11 pool-11.example.test'",
    "own resolv.conf": f"""
        put {NM_CONF}/50-dns.conf '[main]' dns=none
        put etc/resolv.conf 'search example.test file.test' 'nameserver 192.0.2.1'""",
    "DHCP": DHCP,
    "named by DHCP": f"{DHCP} rm etc/hostname",
    "cloud-init": CLOUD,
    "cloud-init, FQDN": f"{CLOUD} put {CLOUD_CONF}/50-fqdn.cfg 'prefer_fqdn_over_hostname: true'",
    "cloud-init, user data": f"{CLOUD} echo 'hostname: chosen' >>{SEED}/user-data",
}

# Each pair holds what is mostly harmless, then what mostly is not. The reboot decides.
Edits = tuple[list[str], list[str]]

HOSTNAME: Edits = (
    [
        "hostnamectl set-hostname @name",
        "hostnamectl set-hostname --pretty 'Rack 7'",
        "put etc/hostname '# set at install' '' @old",
        "put etc/hostname @old other-name",
        "put etc/hostname '  @old.  '",
        "put etc/hostname @old; crlf etc/hostname",
        "put etc/hostname @old; bom etc/hostname",
        "put etc/hostname _@old",
        "put etc/hostname @name; hostname @name; "
        + "systemctl restart systemd-hostnamed NetworkManager",
        f"put {NM_CONF}/60-name.conf '[main]' hostname-mode=dhcp",
    ],
    [
        "put etc/hostname @name",
        "hostname @name",
        "put etc/hostname '@old # db'",
        "put etc/hostname '\"@name\"'",
        "put etc/hostname HOSTNAME=@old",
        "put etc/hostname '# @old'",
        "put etc/hostname localhost",
        "rm -f etc/hostname",
        f"rm -f etc/hostname; put {NM_CONF}/60-name.conf '[main]' hostname-mode=none",
        f"rm -f etc/hostname; put {NM_CONF}/60-name.conf '[main]' hostname-mode=dhcp",
        "rm -f etc/hostname; nmcli connection modify eth0 hostname.from-dns-lookup no",
        "nmcli connection modify eth0 hostname.from-dhcp no; rm -f etc/hostname",
    ],
)
CLOUD_INIT: Edits = (
    [
        "hostnamectl set-hostname @name",
        f"put {CLOUD_CONF}/95-name.cfg 'hostname: @name' 'preserve_hostname: true'",
        f"put {CLOUD_CONF}/95-name.yaml 'hostname: @name'",
        f"put {CLOUD_CONF}/95-name.cfg '# hostname: @name'",
        f"put {CLOUD_CONF}/95-name.cfg 'hostname: @name' ' broken: ['",
        f"put {CLOUD_CONF}/95-name.cfg 'hostname: @name'; touch etc/cloud/cloud-init.disabled",
        f"put {CLOUD_CONF}/95-name.cfg 'fqdn: @name'; "
        + f"put {CLOUD_CONF}/96.cfg 'preserve_hostname: on'",
        f"sed -i 's/vm-1/@name/' {SEED}/meta-data",
        "rm -f etc/hostname",
    ],
    [
        f"put {CLOUD_CONF}/95-name.cfg 'hostname: @name'",
        f"put {CLOUD_CONF}/95-name.cfg 'fqdn: @name.@domain'",
        f"put {CLOUD_CONF}/95-name.cfg 'hostname: @name'; crlf {CLOUD_CONF}/95-name.cfg",
        f"put {CLOUD_CONF}/95-name.cfg 'hostname: first'; "
        + f"put {CLOUD_CONF}/96.cfg 'hostname: @name'",
        f"put {CLOUD_CONF}/95-name.cfg 'prefer_fqdn_over_hostname: true'",
        f"put {SEED}/meta-data 'instance-id: i-2' 'local-hostname: @name'",
        "hostnamectl set-hostname @name; rm var/lib/cloud/data/set-hostname",
        f"hostnamectl set-hostname @name; put {CLOUD_CONF}/95-name.cfg 'fqdn: vm-1.@domain'",
        "put etc/hostname @name",
    ],
)
COPY = f"cp -p $profile {STORE}/%s; sed -i 's/^dns-search=.*/&@domain;/; %s' {STORE}/%s"
OTHER = "s/^uuid=6/uuid=7/; s/^id=.*/id=other\\n"
PROFILE: Edits = (
    [
        "nmcli connection modify eth0 +ipv4.dns-search @domain; nmcli device reapply eth0",
        "nmcli connection modify eth0 -ipv4.dns-search site.test; nmcli connection up eth0",
        "sed -i 's/^dns-search=.*/&@domain;/' $profile; nmcli connection reload; "
        + "nmcli connection up eth0",
        "nmcli connection modify eth0 +ipv4.dns-search '~@domain'",
        "nmcli connection modify eth0 ipv4.dns-priority 50",
        "sed -i 's/^dns-search=.*/# the site\\n&/; s/=/ = /' $profile",
        "crlf $profile",
        "chmod 400 $profile",
        f"mv $profile {STORE}/uplink",
        COPY % ("eth0.backup", "", "eth0.backup"),
        COPY % ("b.nmconnection", f"{OTHER}autoconnect=false/", "b.nmconnection"),
        COPY % ("b.nmconnection", f"{OTHER}autoconnect-priority=-5/", "b.nmconnection"),
        COPY % ("b.nmconnection", f"{OTHER}/; s/=eth0/=eth1/", "b.nmconnection"),
        f"put {NM_CONF}/70-cni.conf '[keyfile]' 'unmanaged-devices=interface-name:cali*'",
        f"put {NM_CONF}/70-off.conf '[.config]' enable=false '[keyfile]' unmanaged-devices=eth0",
        f"put {NM_CONF}/70-dns.conf.rpmsave '[global-dns]' searches=@domain",
    ],
    [
        "nmcli connection modify eth0 +ipv4.dns-search @domain",
        "nmcli connection modify eth0 ipv4.dns-search @domain",
        "nmcli connection modify eth0 ipv4.dns-search site.test,example.test",
        "nmcli connection modify eth0 ipv4.ignore-auto-dns yes ipv4.dns ''",
        "nmcli connection modify eth0 connection.autoconnect no",
        "nmcli connection modify --temporary eth0 +ipv4.dns-search @domain; "
        + "nmcli device reapply eth0",
        "nmcli device modify eth0 +ipv4.dns-search @domain",
        "nmcli device modify eth0 +ipv4.dns 192.0.2.53",
        "sed -i 's/^dns-search=.*/&@domain;/' $profile",
        "sed -i 's/^dns-search=.*/dns-search=site.test,@domain/' $profile",
        "sed -i 's/site.test;/ &/' $profile",
        "sed -i '/^dns-search=/d' $profile",
        "sed -i 's/^interface-name=.*/interface-name=ens3/' $profile",
        "sed -i '/^method=disabled/d' $profile",
        "echo '; a note' >>$profile",
        "bom $profile",
        "chmod 640 $profile",
        "chown nobody $profile",
        "mv $profile $profile.backup",
        COPY % ("eth0.bak", "", "eth0.bak"),
        COPY % ("b.nmconnection", f"{OTHER}autoconnect-priority=5/", "b.nmconnection"),
        f"put {NM_CONF}/70-cni.conf '[keyfile]' 'unmanaged-devices=interface-name:e*'",
        f"put {NM_CONF}/70-dns.conf '[global-dns]' searches=@domain",
        f"put {NM_CONF}/70-dns.conf '[global-dns]' searches=@domain "
        + "'[global-dns-domain-*]' servers=192.0.2.1",
    ],
)
TYPED = "sed -i 's/^search .*/& @domain/' etc/resolv.conf"
RESOLVER: Edits = (
    [
        "echo '# checked' >>etc/resolv.conf",
        f"{TYPED}; put {NM_CONF}/80-dns.conf '[main]' dns=none",
        f"{TYPED}; put {NM_CONF}/80-dns.conf '[main]' rc-manager=unmanaged",
        f"{TYPED}; mv etc/resolv.conf etc/resolv.own; link resolv.own etc/resolv.conf",
        f"{TYPED}; nmcli connection modify eth0 +ipv4.dns-search @domain",
        "link /run/NetworkManager/resolv.conf etc/resolv.conf",
    ],
    [
        TYPED,
        "echo 'search @domain' >>etc/resolv.conf",
        "echo 'domain @domain' >>etc/resolv.conf",
        "sed -i '/^search/d' etc/resolv.conf",
        "sed -i '1i nameserver 192.0.2.53' etc/resolv.conf",
        f"{TYPED}; put run/NetworkManager/conf.d/80-dns.conf '[main]' dns=none",
        f"{TYPED}; put usr/lib/NetworkManager/conf.d/80-dns.conf '[main]' dns=none; "
        + f"put {NM_CONF}/80-dns.conf ''",
        f"{TYPED}; put {NM_CONF}/80-dns.conf '[main]' dns=default",
    ],
)


@dataclass
class Plan:
    node: str
    before_boot: str
    edits: list[str]


def generate(rng: Random) -> Plan:
    node = rng.choice(list(NODES))
    areas = [HOSTNAME, PROFILE, PROFILE, RESOLVER]
    if node.startswith("cloud-init"):
        areas += [CLOUD_INIT] * 5
    first = rng.choice(areas)
    edits = [rng.choice(first[rng.random() < 0.75])]
    # A harmless edit elsewhere must not hide the first, or raise an alarm.
    if rng.random() < 0.3:
        other = rng.choice([HOSTNAME] if first in (PROFILE, RESOLVER) else [PROFILE, RESOLVER])
        edits.insert(0, rng.choice(other[0]))
    for index, edit in enumerate(edits):
        name = f"host{rng.randrange(100)}" + rng.choice(["", ".example.test", ".corp.test"])
        edits[index] = edit.replace("@name", name).replace("@domain", f"d{rng.randrange(100)}.test")
    return Plan(node, f"{SECOND_DOMAIN}\n{NODES[node]}", edits)
