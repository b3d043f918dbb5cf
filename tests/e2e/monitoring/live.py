#!/usr/bin/env python3
"""Breaks a lab node that has joined its cluster, in five ways, and repairs it each time.

Each fault must appear and clear in the journal and in a real Prometheus. One that fails a verdict
must also fire and resolve in a real Alertmanager, and show in `kubectl describe node`. Both servers
listen on loopback inside the node's network namespace. Needs root, and `lab build`.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import PROJECT, Prometheus, Server, within

LAB = str(PROJECT / "tests/e2e/lab/lab")
PRELUDE = (PROJECT / "tests/e2e/cases/prelude.sh").read_text()
NAME = f"monitoring-{os.getpid()}"
INSIDE = ["ip", "netns", "exec", f"lab-{NAME}"]
AGENT = Server("127.0.0.1:9737", INSIDE)
PROMETHEUS = Prometheus("127.0.0.1:9090", INSIDE)
ALERTMANAGER = Server("127.0.0.1:9093", INSIDE)


@dataclass
class Fault:
    check: str
    status: str
    make: str
    repair: str
    alert: str = ""
    condition: str = ""


FAULTS = [
    Fault(
        "kubelet.args",
        "fail",
        "extra_args --no-such-flag",
        "extra_args",
        "NodevetRestartUnsafe",
        "NodevetRestartUnsafe",
    ),
    Fault(
        "kubelet.labels",
        "fail",
        "extra_args --node-labels=node-role.kubernetes.io/worker=",
        "extra_args",
        "NodevetRestartUnsafe",
        "NodevetRestartUnsafe",
    ),
    Fault(
        "hostname.persistent",
        "fail",
        "put etc/hostname node2.example.test",
        "put etc/hostname node1.example.test",
        "NodevetRebootUnsafe",
        "NodevetRebootUnsafe",
    ),
    Fault(
        "nm.dns-search",
        "warn",
        "nmcli connection modify eth0 +ipv4.dns-search corp.test",
        "nmcli connection modify eth0 -ipv4.dns-search corp.test",
    ),
    Fault("hostname.valid", "fail", "hostname localhost", "hostname node1.example.test", "NodevetNodeFailing"),
]


def lab(*words: str) -> str:
    return subprocess.run([LAB, words[0], NAME, *words[1:]], check=True, stdout=subprocess.PIPE, text=True).stdout


def node(script: str) -> str:
    return lab("run", "bash", "-ec", f"{PRELUDE}\ncd /\n{script}")


def alerts() -> set[tuple[str, str]]:
    firing = json.loads(ALERTMANAGER.get("/api/v2/alerts"))
    return {(alert["labels"]["alertname"], alert["labels"].get("check")) for alert in firing}


def observe(fault: Fault, broken: bool) -> None:
    check, status = fault.check, fault.status if broken else "pass"
    last_entry = f"agent_log NODEVET_CHECK={check} --lines=1 --output=cat --output-fields=NODEVET_STATUS"
    within(30, f"the journal has {check} {status}", lambda: node(last_entry).strip() == status)
    series = f'nodevet_check_status{{check="{check}", status="{status}"}} == 1'
    within(30, series, lambda: PROMETHEUS.query(series))
    if fault.alert:
        both = {(fault.alert, check), ("NodevetHoldReboot", None)}
        within(30, f"{both} firing is {broken}", lambda: all((a in alerts()) == broken for a in both))
    if fault.condition:
        line = rf"{fault.condition} +{broken} .*{check if broken else ''}"
        within(60, f"the Node shows {line}", lambda: re.search(line, node("admin describe node")))


def try_faults() -> None:
    within(30, "Prometheus has a run", lambda: PROMETHEUS.query("changes(nodevet_runs_total[1m]) > 0"))
    within(30, "a healthy node raises no alert", lambda: not alerts())
    for fault in FAULTS:
        node(fault.make)
        observe(fault, broken=True)
        subprocess.run(["promtool", "check", "metrics"], input=AGENT.get("/metrics"), text=True, check=True)
        node(fault.repair)
        observe(fault, broken=False)
        print(f"{fault.check}: appeared and cleared", flush=True)
    # On the real agent's metrics, every panel has rows but those that list what this node is not.
    empty = {title for title, rows, _ in PROMETHEUS.panels(AGENT.address) if not rows}
    if empty := {t for t in empty if not re.search("fail|not pass|look at|down|Odd", t)}:
        sys.exit(f"these panels are empty: {empty}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodevet", default="target/release/nodevet")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp())
    try:
        root = Path(lab("create").strip())
        shutil.copy(options.nodevet, root / "usr/bin/nodevet")
        shutil.copy(PROJECT / "systemd/nodevet.service", root / "etc/systemd/system")
        lab("up")
        node("""cluster; configure 'interval = "2s"' 'cluster = {enabled = true, conditions = true}'; start_agent""")
        (folder / "alertmanager.yml").write_text("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n")
        flags = [f"--config.file={folder}/alertmanager.yml", f"--storage.path={folder}", "--cluster.listen-address="]
        targets = [{"targets": [AGENT.address], "labels": {"cluster": "lab"}}]
        with (
            ALERTMANAGER.running("prometheus-alertmanager", *flags),
            PROMETHEUS.scraping(folder, targets, 1, ALERTMANAGER),
        ):
            try_faults()
    finally:
        lab("down")
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
