#!/usr/bin/env python3
"""Tries the rules and the dashboard's queries on simulated nodes, and prints what they cost.

A real Prometheus scrapes every node over loopback. In each hundred nodes, one has each fault.
"""

import argparse
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import PROJECT, SHIPPED, Prometheus, within

STATUSES = ["pass", "warn", "fail", "unknown", "skip"]
EVENTS = ["now", "restart", "reboot", "upgrade"]
PROBES = 27
# A node's fault, by its number in the hundred, and the alerts that it must raise.
FAULTS = {
    "now": ["NodeFailing", "HoldReboot"],
    "restart": ["RestartUnsafe", "HoldReboot"],
    "reboot": ["RebootUnsafe", "HoldReboot"],
    "upgrade": ["UpgradeUnsafe"],
    "cluster": ["ClusterFailing"],
    "drift": ["Drift"],
    "unknown": ["CheckUnknown", "HoldReboot"],
    "down": ["AgentDown", "HoldReboot"],
    "stale": ["AgentStale", "HoldReboot"],
    "odd": ["OddOneOut"],
    "original": ["DuplicateNodeName"],
    "clone": ["DuplicateNodeName"],
    "certificate": ["CertificateExpiring"],
    "waiver": [],
    "reload": ["ReloadFailed"],
}
# What each panel that counts nodes must show, for each hundred.
COUNTS = {
    "Nodes": 99,
    "Failing now": 1,
    "Restart unsafe": 2,
    "Reboot unsafe": 3,
    "Reboot unknown": 1,
    "Drifted": 1,
    "Down or stale": 2,
    "With waivers": 1,
}


def fault_of(node: int) -> str:
    return dict(enumerate(FAULTS)).get(node % 100, "")


@cache
def results(fault: str, checks: tuple[str, ...]) -> str:
    bites = EVENTS[EVENTS.index(fault) :] if fault in EVENTS else []
    usual = "unknown" if fault == "unknown" else "pass"
    statuses = {
        "kubelet.args": "fail" if bites else usual,
        "cluster.selectors": "fail" if fault == "cluster" else "skip",
        "drift.files": "warn" if fault == "drift" else "pass",
    }
    current = [(f'check_status{{check="{check}"', statuses.get(check, "pass")) for check in checks]
    current += [(f'verdict{{when="{when}"', "fail" if when in bites else usual) for when in EVENTS]
    lines = [f'{start},status="{s}"}} {int(s == status)}' for start, status in current for s in STATUSES]
    for kind in ["kubelet", "cloud", "dns", "networkmanager"]:
        lines.append(f'config_info{{kind="{kind}",digest="{int((fault, kind) == ("odd", "dns")):012x}"}} 1')
    return "".join(f"nodevet_{line}\n" for line in lines)


def page(node: int, checks: tuple[str, ...]) -> str:
    fault = fault_of(node)
    name = f"node{node - (fault == 'clone')}"
    lines = [
        f'node_info{{name="{name}",platform="kubeadm",kubelet_version="1.34.3",cloud_provider="external"}} 1',
        'build_info{version="0.1.0"} 1',
        f"last_run_timestamp_seconds {1 if fault == 'stale' else time.time()}",
        f"drifted_files {int(fault == 'drift')}",
        f"waived_findings {int(fault == 'waiver')}",
        f"runs_total {int(time.monotonic()) // 60}",
        "run_duration_seconds 0.005",
        "drift_changes_total 0",
        "watch_polling 0",
        f"config_reload_success {int(fault != 'reload')}",
    ]
    for probe in range(PROBES):
        lines.append(f'probe_success{{probe="p{probe}"}} {int((fault, probe) != ("unknown", 0))}')
        lines.append(f'probe_duration_seconds{{probe="p{probe}"}} 0.001')
    if fault == "certificate":
        lines.append(f'certificate_expiry_timestamp_seconds{{certificate="apiserver"}} {time.time() + 86400}')
    return results(fault, checks) + "".join(f"nodevet_{line}\n" for line in lines)


def serve(checks: tuple[str, ...]) -> str:
    """Serves node N's metrics at /N. Returns the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            node = int(self.path[1:])
            self.send_response_only(503 if fault_of(node) == "down" else 200)
            with suppress(ConnectionError):  # Prometheus hangs up on an error, and when it ends.
                self.end_headers()
                self.wfile.write(page(node, checks).encode())

    ThreadingHTTPServer.request_queue_size = 1024
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"127.0.0.1:{server.server_port}"


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def check_links() -> None:
    """Each alert is raised by some fault here, and links to a heading of its own."""
    manual = (PROJECT / "docs" / "monitoring.md").read_text()
    for rule in (SHIPPED / "nodevet.rules.yml").read_text().split("- alert: ")[1:]:
        name = rule.split()[0]
        raised = any(name.removeprefix("Nodevet") in alerts for alerts in FAULTS.values())
        if not (raised and f"monitoring.md#{name.lower()}\n" in rule and f"### {name}\n" in manual):
            sys.exit(f"{name} lacks a fault, a link or a heading")


def measure(prometheus: Prometheus, nodes: int, interval: int) -> None:
    def own(name: str) -> float:
        return sum(map(float, re.findall(rf"^{name}(?:{{.*}})? (.+)$", prometheus.get("/metrics"), re.MULTILINE)))

    def alerts() -> set[tuple[str, str]]:
        return {(row["metric"]["alertname"], row["metric"].get("instance")) for row in prometheus.query("ALERTS")}

    wanted = {(f"Nodevet{a}", f"node{n}:9737") for n in range(nodes) for a in FAULTS.get(fault_of(n), [])}
    within(
        60 + 6 * interval,
        lambda: f"missing or false alerts: {sorted(alerts() ^ wanted)[:9]}",
        lambda: alerts() == wanted,
    )

    cpu, started = own("process_cpu_seconds_total"), time.monotonic()
    time.sleep(2 * interval)
    cores = (own("process_cpu_seconds_total") - cpu) / (time.monotonic() - started)
    if own("prometheus_rule_evaluation_failures_total"):
        sys.exit("a rule failed to evaluate")
    times: Counter[str] = Counter()
    for title, rows, seconds in prometheus.panels("node0:9737"):
        if not rows or (title in COUNTS and float(rows[0]["value"][1]) != COUNTS[title] * nodes / 100):
            sys.exit(f"the panel {title!r} shows {rows[:3]}")
        times[title] = round(seconds * 1000)
    slowest, milliseconds = times.most_common(1)[0]
    print(f"{nodes} nodes every {interval} s: the {len(wanted)} expected alerts and no other")
    print(f"series     {own('prometheus_tsdb_head_series'):,.0f}")
    print(f"memory     {own('process_resident_memory_bytes') / 2**20:,.0f} MiB")
    print(f"CPU        {cores:.2f} cores")
    print(f"rules      {own('prometheus_rule_group_last_duration_seconds'):.2f} s an evaluation")
    print(f"dashboard  {times.total()} ms for {len(times)} queries; the slowest, {slowest!r}, {milliseconds} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100, help="a multiple of 100")
    parser.add_argument("--interval", type=int, default=5, help="seconds between scrapes; 60 as shipped")
    parser.add_argument("--nodevet", default="target/release/nodevet", help="gives the list of checks")
    options = parser.parse_args()
    if options.nodes <= 0 or options.nodes % 100:
        parser.error("--nodes must be a multiple of 100")
    check_links()
    with tempfile.TemporaryDirectory() as folder:
        listed = subprocess.run([options.nodevet, "explain"], check=True, capture_output=True, text=True).stdout
        address = serve(tuple(re.findall(r"^((?!inventory)[a-z-]+\.[a-z-]+)\s", listed, re.MULTILINE)))
        targets = [
            {
                "targets": [address],
                "labels": {"__metrics_path__": f"/{n}", "instance": f"node{n}:9737", "cluster": f"c{n // 1000}"},
            }
            for n in range(options.nodes)
        ]
        prometheus = Prometheus(free_address())
        with prometheus.scraping(Path(folder), targets, options.interval):
            measure(prometheus, options.nodes, options.interval)


if __name__ == "__main__":
    main()
