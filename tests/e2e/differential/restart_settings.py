"""Kubelet settings to try. `sound` is only an aim: the real kubelet says what is harmless."""

from pathlib import Path
from random import Random

DATA = Path(__file__).resolve().parents[3] / "data"

# A flag, its config key, sound values and unsound ones.
SCALARS = [
    ("max-pods", "maxPods", "50 0 250 0x20", "-1 1.5 many 3000000000"),
    ("port", "port", "10251 20250", "70000 -1 10250/tcp"),
    ("healthz-port", "healthzPort", "0 10249", "65536 off"),
    ("read-only-port", "readOnlyPort", "0 10255", "-1 99999"),
    ("oom-score-adj", "oomScoreAdj", "-999 0 1000", "-1001 2000"),
    ("event-qps", "eventRecordQPS", "0 20", "-5 0.5"),
    ("kube-api-burst", "kubeAPIBurst", "100 200", "-10 1k"),
    ("registry-qps", "registryPullQPS", "0 10", "-1 ten"),
    ("pods-per-core", "podsPerCore", "0 10", "-2"),
    ("pod-max-pids", "podPidsLimit", "-1 4096", "unlimited 4k"),
    ("image-gc-high-threshold", "imageGCHighThresholdPercent", "90 100 81", "101 75 80 85%"),
    ("image-gc-low-threshold", "imageGCLowThresholdPercent", "0 60 84", "85 95 -1"),
    ("container-log-max-files", "containerLogMaxFiles", "2 10", "1 0 -3"),
    ("container-log-max-size", "containerLogMaxSize", "50Mi 1G 100Ki", "50MB 10mi big"),
    ("node-status-max-images", "nodeStatusMaxImages", "-1 0 25", "-2"),
    ("sync-frequency", "syncFrequency", "30s 1m30s 1.5m", "30 1d -5s 1min"),
    ("runtime-request-timeout", "runtimeRequestTimeout", "15m 1h 90s", "15 2mins"),
    ("minimum-image-ttl-duration", "imageMinimumGCAge", "0s 2h", "7d -1m"),
    ("cpu-cfs-quota-period", "cpuCFSQuotaPeriod", "100ms 0.1s", "50ms 2s 100"),
    ("serialize-image-pulls", "serializeImagePulls", "true false False", "yes maybe 2"),
    ("cpu-cfs-quota", "cpuCFSQuota", "true false TRUE", "on enabled"),
    ("hairpin-mode", "hairpinMode", "none hairpin-veth promiscuous-bridge", "veth None"),
    ("authorization-mode", "authorization.mode", "Webhook AlwaysAllow", "RBAC webhook"),
    ("cgroup-driver", "cgroupDriver", "cgroupfs", "cgroup Systemd"),
    ("cpu-manager-policy", "cpuManagerPolicy", "none", "static Static dynamic"),
    ("topology-manager-policy", "topologyManagerPolicy", "none best-effort", "strict None"),
    ("topology-manager-scope", "topologyManagerScope", "container pod", "node"),
    ("memory-manager-policy", "memoryManagerPolicy", "None", "none static Static"),
    ("tls-min-version", "tlsMinVersion", "VersionTLS12 VersionTLS13", "TLS1.2 VersionTLS14"),
    ("client-ca-file", "authentication.x509.clientCAFile", "/etc/kubernetes/pki/ca.crt", "/ca.crt"),
    ("cluster-domain", "clusterDomain", "cluster.local k8s.example.test", ""),
    ("pod-manifest-path", "staticPodPath", "/etc/kubernetes/manifests /nowhere", ""),
    ("system-cgroups", "systemCgroups", "", "/system.slice"),
    ("logging-format", "logging.format", "text json", "xml JSON"),
    ("reserved-cpus", "reservedSystemCPUs", "0 0-0", "first 0;1"),
    ("address", "address", "0.0.0.0 127.0.0.1", "localhost 0.0.0.0:10250"),
]
# A flag, its config key, its separator, sound pairs and unsound ones.
MAPS = [
    (
        "eviction-hard",
        "evictionHard",
        "<",
        "memory.available:200Mi nodefs.available:5% imagefs.available:0% nodefs.inodesFree:1.5%",
        "memory.available:200MB memory.free:1Gi nodefs.available:-5% memory.available:0",
    ),
    ("eviction-soft", "evictionSoft", "<", "nodefs.available:0%", "memory.available:500Mi"),
    (
        "eviction-soft-grace-period",
        "evictionSoftGracePeriod",
        "=",
        "memory.available:90s nodefs.available:2m",
        "memory.available:90 disk:1m nodefs.available:-1m",
    ),
    (
        "eviction-minimum-reclaim",
        "evictionMinimumReclaim",
        "=",
        "memory.available:0Mi nodefs.available:5%",
        "memory.available:-1Mi nodefs.available:0% memory:1Gi",
    ),
    ("kube-reserved", "kubeReserved", "=", "cpu:100m memory:256Mi", "memory:1GB ram:1Gi cpu:-1"),
    ("system-reserved", "systemReserved", "=", "cpu:50m memory:0.1Gi", "cpu:half storage:1Gi"),
]
# A flag, its config key, sound items and unsound ones.
LISTS = [
    ("cluster-dns", "clusterDNS", "10.96.0.10 fd00::a", ""),
    ("enforce-node-allocatable", "enforceNodeAllocatable", "", "pods pod system-reserved"),
    ("allowed-unsafe-sysctls", "allowedUnsafeSysctls", "net.core.somaxconn kernel.msg*", "vm.x"),
    (
        "tls-cipher-suites",
        "tlsCipherSuites",
        "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
        "ECDHE-RSA-AES128-GCM-SHA256 TLS_ECDHE_RSA_WITH_AES_512_GCM_SHA256",
    ),
]
SOUND_LABELS = (
    "tier=web example.test/pool=a_b.c node.kubernetes.io/role=x topology.kubernetes.io/zone=z1 "
    "empty= bare a.kubelet.kubernetes.io/b=c notkubernetes.io/a=b kubernetes.io/arch=amd64"
)
RESERVED_LABELS = (
    "node-role.kubernetes.io/worker= kubernetes.io/role=node k8s.io/a=b "
    "node-restriction.kubernetes.io/a=b topology.kubernetes.io/rack=1"
)
TAINTS = (
    "gpu=yes:NoSchedule example.test/a:NoExecute b=:PreferNoSchedule",
    "gpu=yes gpu=yes:noschedule a=b:NoRun a=b=c:NoSchedule =b:NoSchedule a=b/c:NoSchedule a=b:c:d",
)
# Each is sound on some versions only.
DATED_FLAGS = """--network-plugin=cni --cni-bin-dir=/opt/cni/bin --allow-privileged=true
    --cadvisor-port=0 --image-pull-progress-deadline=2m --logtostderr=true --register-schedulable
    --keep-terminated-pod-volumes=false --iptables-drop-bit=15 --cloud-config= --cloud-provider=
    --pod-infra-container-image=pause:3.9 --fail-cgroupv1=false --seccomp-default=false
    --container-runtime=remote --master-service-namespace=default --kernel-memcg-notification=false
    --experimental-kernel-memcg-notification=false --cloud-provider=external --seccomp-default
    --non-masquerade-cidr=0.0.0.0/0 --enable-cadvisor-json-endpoints=false"""
ODD_WORDS = (
    [
        "-v=2",
        "-v 3",
        "-v1",
        "--v 0",
        "--vmodule=kubelet=2",
        "--version=false",
        "--",
        "--max_pods=9",
    ],
    [
        *["--v=high", "--v=", "-max-pods=50", "max-pods=50", "--serialize-image-pulls false"],
        *["--max-pods", "--max-pods = 50", "--max-pods --v=2", "---v=2", "--help", "--version"],
        *["--node-labels=a=b, c=d", "--v=2 # verbose", "–v=2", "--vmodule=kubelet", "-- --v=2"],
        *["--exit-on-lock-contention", "--tls-cert-file=/tls.crt --tls-private-key-file=/tls.key"],
        *["--eviction-hard=memory.available=1Gi", "--kube-reserved=cpu", "--feature-gates=AllBeta"],
        *["--config=/var/lib/kubelet/config.yml", "--config-dir=/nowhere", "--Max-Pods=50"],
    ],
)
ODD_YAML = (
    [
        *["maxPod: 200", "MaxPods: many", "maxPods: 10\nmaxPods: 20", "maxPods:", "# a: [", "---"],
        *["port: 0\nsyncFrequency: 0s", "serializeImagePulls: no", "maxPods: 1e2", "clusterDNS:"],
        *["authentication: {anonymus: {enabled: 1}}", "x: &pods 40\nmaxPods: *pods"],
        *["shutdownGracePeriod: 30s", "memorySwap: {}", "maxParallelImagePulls: 1"],
        "evictionSoft: {memory.available: 1Gi}\nevictionSoftGracePeriod: {memory.available: 1m}",
        "podLogsDir: logs",
        "cpuManagerPolicy: static\nkubeReserved: {cpu: 100m}",
        "registerWithTaints: [{key: a, value: b, effect: NoSchedule}]",
    ],
    [
        *["clusterDNS: 10.96.0.10", "maxPods:50\nport: 1", "\tmaxPods: 50", " maxPods: 50"],
        *['maxPods: "50"', 'rotateCertificates: "true"', "syncFrequency:", "clusterDomain: 5"],
        *["kubeReserved: {cpu: 1}", "evictionHard: [memory.available<1Gi]", "authentication: true"],
        *["featureGates: AllAlpha=false", "clusterDomain: 'open", "nodeLeaseDurationSeconds: -1"],
        *["memoryThrottlingFactor: 2", "memorySwap: {swapBehavior: Always}", "podLogsDir: /a/"],
        *["registerWithTaints: [a=b:NoSchedule]", "registerWithTaints: [{key: a, effect: Never}]"],
        *["enableSystemLogQuery: true", "imageMaximumGCAge: 1m", "containerLogMaxWorkers: 0"],
        "shutdownGracePeriod: 10s\nshutdownGracePeriodCriticalPods: 30s",
        "serializeImagePulls: true\nmaxParallelImagePulls: 4",
        "configMapAndSecretChangeDetectionStrategy: Poll",
        "crashLoopBackOff: {maxContainerRestartPeriod: 10m}",
    ],
)
# A container cannot do without these, so a failure would be the lab's and not the edit's.
LAB_GATES = {"KubeletInUserNamespace", "AllAlpha", "AllBeta"}


def names(table: str, minor: int | None = None) -> list[str]:
    """What one of nodevet's tables lists: for any version, or for this one."""
    rows = (line.split() for line in (DATA / f"{table}.txt").read_text().splitlines())

    def covers(span: str) -> bool:
        first, last = span.split(":")[0].split("-")
        return minor is None or int(first) <= minor <= int(last)

    return [name for name, *spans in rows if any(map(covers, spans))]


def pick(rng: Random, sound: bool, good: str, bad: str) -> str:
    return rng.choice(((good or bad) if sound else (bad or good)).split())


def some(rng: Random, sound: bool, good: str, bad: str) -> list[str]:
    """A few sound items, and among them an unsound one if that is the aim."""
    items = rng.sample(good.split(), min(rng.randint(0, 2), len(good.split())))
    items.insert(rng.randint(0, len(items)), pick(rng, sound, good, bad))
    return list(dict.fromkeys(items))


def mistype(rng: Random, name: str) -> str:
    at = rng.randrange(1, len(name))
    return rng.choice([name[:at] + name[at + 1 :], name[:at] + name[at] + name[at:], name + "s"])


def gate(rng: Random, minor: int, sound: bool) -> tuple[str, str]:
    choices = sorted(set(names("gates", minor if sound else None)) - LAB_GATES)
    name = rng.choice(choices)
    if not sound and rng.random() < 0.3:
        name = mistype(rng, name)
    return name, rng.choice(["true", "true", "false"])


def flag(rng: Random, minor: int, sound: bool) -> str:
    """Words for a command line."""
    kind = rng.choice(
        ["scalar"] * 4 + ["map", "list", "label", "taint", "gate", "gate"] + ["odd"] * 4
    )
    if kind == "scalar":
        name, _, good, bad = rng.choice(SCALARS)
        value = pick(rng, sound, good, bad)
        if not sound and rng.random() < 0.2:
            name = mistype(rng, name)
    elif kind == "map":
        name, _, separator, good, bad = rng.choice(MAPS)
        value = ",".join(some(rng, sound, good, bad)).replace(":", separator)
    elif kind == "list":
        name, _, good, bad = rng.choice(LISTS)
        value = ",".join(some(rng, sound, good, bad))
    elif kind == "label":
        # Before 1.25 it is the API server that refuses a malformed label, and none runs here.
        malformed = " a=b/c a_/b=c -a=b a=" + "x" * 64 if minor >= 25 else ""
        name, value = (
            "node-labels",
            ",".join(some(rng, sound, SOUND_LABELS, RESERVED_LABELS + malformed)),
        )
    elif kind == "taint":
        name, value = "register-with-taints", ",".join(some(rng, sound, *TAINTS))
    elif kind == "gate":
        name, value = "feature-gates", "=".join(gate(rng, minor, sound))
    else:
        return rng.choice(rng.choice([DATED_FLAGS.split(), ODD_WORDS[not sound]]))
    return f"--{name}{rng.choice('=== ')}{value}"


def yaml(rng: Random, minor: int, sound: bool) -> str:
    """Lines for a config file."""
    kind = rng.choice(["scalar"] * 4 + ["map", "list", "gate", "type"] + ["odd"] * 3)
    if kind == "scalar":
        _, key, good, bad = rng.choice(SCALARS)
        value = rng.choice(["{}", "{}", "{}", "{}  # tuned", '"{}"']).format(
            pick(rng, sound, good, bad)
        )
    elif kind == "map":
        _, key, _, good, bad = rng.choice(MAPS)
        pairs = (pair.split(":") for pair in some(rng, sound, good, bad))
        value = "".join(f'\n  {name}: "{amount}"' for name, amount in pairs)
    elif kind == "list":
        _, key, good, bad = rng.choice(LISTS)
        value = "".join(f"\n- {item}" for item in some(rng, sound, good, bad))
    elif kind == "gate":
        name, state = gate(rng, minor, sound)
        kept = "KubeletInUserNamespace: true, " * (minor >= 22)
        key, value = "featureGates", f"{{{kept}{name}: {state}}}"
    elif kind == "type":
        key = rng.choice([name for name in names("config") if "*" not in name])
        key, value = mistype(rng, key) if sound else key, rng.choice(["[[1]]", "{a: [1]}", "0.25"])
    else:
        return rng.choice(ODD_YAML[not sound])
    *parents, last = key.split(".")
    nest = "".join(f"{'  ' * depth}{parent}:\n" for depth, parent in enumerate(parents))
    return f"{nest}{'  ' * len(parents)}{last}: {value}"
