"""The part of health.py that runs inside a lab node, once health_join.sh has.

prepare   save the joined node, and start it with one pod
restart   restart containerd and the kubelet, and print whether the node works
undo      take an edit back, without a restart where that is enough
reset     take an edit back, and start both services from their saved state
"""

import json
import os
import re
import shutil
import signal
import ssl
import subprocess
import sys
import time
import urllib.request
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from health_files import IMAGES, PROGRAMS, SETTINGS, STATE, restorable_while_running, restore, save

NODE = "node1.example.test"
PODS = "namespaces/default/pods"
UNITS = ["containerd", "kubelet"]
JOINED, RUNNING = Path("/lab/joined"), Path("/lab/running")
PIDS, COLD, UNDO = Path("/run/health-pids"), Path("/run/health-cold"), Path("/run/health-undo")
# The last resort. Each known way to fail ends the wait by its own evidence.
PATIENCE = 180
# How often the kubelet must log an error before it counts as lasting.
LASTING = {
    "Unable to register node with API server": 6,
    "Failed while requesting a signed certificate": 4,
    "Container runtime network not ready": 3,
    'Error syncing pod.*(SandboxError|director|no space|read-only).*pod="default/{pod}"': 2,
}
QUICK_RETRY = "[Unit]\nStartLimitIntervalSec=0\n[Service]\nRestartSec=1\n"
FATAL = re.compile(r"^(E\d|F\d|panic|containerd:)|level=fatal|Failed at step|Failed to load env|Refusing")
# Errors that the kubelet logs on the unedited node too.
ROUTINE = re.compile("RuntimeConfig from|[Ee]viction manager|find filesystem info|Skipping pod sync|Image garbage")


@dataclass
class Outcome:
    works: bool
    evidence: str


def api(method: str, path: str, body: object = None) -> Any:
    tls = ssl.create_default_context(cafile="/lab/control/pki/ca.crt")
    tls.load_cert_chain("/lab/control/admin.pem")
    data = None if body is None else json.dumps(body).encode()
    url, headers = f"https://192.0.2.11:6443/api/v1/{path}", {"Content-Type": "application/json"}
    with urllib.request.urlopen(urllib.request.Request(url, data, headers, method=method), context=tls) as answer:
        return json.load(answer)


def systemctl(*args: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["systemctl", *args], capture_output=True, text=True, check=False)


def unit_states() -> dict[str, dict[str, str]]:
    blocks = systemctl("show", "--property=SubState,NRestarts,MainPID", *UNITS).stdout.split("\n\n")
    return {unit: dict(re.findall("(.+)=(.*)", block)) for unit, block in zip(UNITS, blocks, strict=True)}


def pids() -> str:
    return " ".join(state["MainPID"] for state in unit_states().values())


def log(unit: str, since: float) -> list[str]:
    command = ["journalctl", "--quiet", "--all", "--output=cat", f"--unit={unit}", f"--since=@{since:.6f}"]
    return subprocess.check_output(command, text=True, errors="replace").splitlines()


def ready_since(moment: float) -> bool:
    conditions = api("GET", f"nodes/{NODE}")["status"]["conditions"]
    ready = next(condition for condition in conditions if condition["type"] == "Ready")
    return ready["status"] == "True" and datetime.fromisoformat(ready["lastHeartbeatTime"]).timestamp() >= int(moment)


def new_pod() -> str:
    name = f"probe-{uuid.uuid4().hex[:8]}"
    containers = [{"name": "box", "image": "registry.example.test/box:1"}]
    spec = {"nodeName": NODE, "automountServiceAccountToken": False, "containers": containers}
    api("POST", PODS, {"metadata": {"name": name}, "spec": spec})
    return name


def lasting_failure(since: float, kubelet_log: list[str], pod: str | None) -> str | None:
    for unit, state in unit_states().items():
        if int(state["NRestarts"]) >= 3 or state["SubState"] in ("dead", "failed"):
            errors = [line for line in log(unit, since) if FATAL.search(line) and not ROUTINE.search(line)]
            return f"{unit} does not stay up: {errors[-1] if errors else state['SubState']}"
    for error, times in LASTING.items():
        found = [line for line in kubelet_log if re.search(error.format(pod=pod), line)]
        if len(found) >= times:
            return found[0]
    return None


def start() -> Outcome:
    """Starts both services, and waits until a new pod has run for two seconds or something fails for good."""
    systemctl("daemon-reload")
    systemctl("reset-failed", *UNITS)
    began = time.time()
    for unit in UNITS:
        systemctl("start", unit)
    pod, up_since, up_pids = None, None, None
    while time.time() < began + PATIENCE:
        kubelet_log = log("kubelet", began)
        if failure := lasting_failure(began, kubelet_log, pod):
            return Outcome(False, failure)
        if ready_since(began) and any("Successfully registered node" in line for line in kubelet_log):
            pod = pod or new_pod()
            status = api("GET", f"{PODS}/{pod}")["status"]
            if status["phase"] == "Failed":
                return Outcome(False, f"the pod is refused: {status.get('message')}")
            if status["phase"] == "Running" and status.get("podIP"):
                if up_since is None or up_pids != pids():
                    up_since, up_pids = time.time(), pids()
                elif time.time() > up_since + 2:
                    return Outcome(True, f"a new pod runs at {status['podIP']}")
        time.sleep(0.5)
    errors = [line for line in log("kubelet", began) if FATAL.search(line) and not ROUTINE.search(line)]
    return Outcome(False, f"no pod within {PATIENCE} s: {errors[-1:]}")


def stop() -> None:
    for unit in reversed(UNITS):
        systemctl("stop", unit)


def remove_pods() -> None:
    api("DELETE", f"{PODS}?gracePeriodSeconds=0")
    # The shims and their pods stay in the cgroup of the stopped unit.
    cgroup = Path("/sys/fs/cgroup/systemd/system.slice/containerd.service")
    while left := [pid for procs in cgroup.rglob("cgroup.procs") for pid in members(procs)]:
        for pid in left:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.05)
    for line in reversed(Path("/proc/mounts").read_text().splitlines()):
        point = line.split()[1]
        if point.startswith(("/run/containerd", "/run/netns/", "/var/lib/kubelet/", "/srv/")):
            subprocess.run(["umount", "--lazy", point], check=True)
    for folder in [*Path("/run").glob("containerd*"), Path("/var/log/pods"), Path("/var/log/containers")]:
        shutil.rmtree(folder, ignore_errors=True)
    for bridge in Path("/sys/class/net").glob("*/bridge"):
        subprocess.run(["ip", "link", "delete", bridge.parent.name], check=True)


def members(procs: Path) -> list[int]:
    try:
        return [int(pid) for pid in procs.read_text().split()]
    except OSError:
        return []


def run_undo_script() -> None:
    if UNDO.exists():
        subprocess.run(["bash", "-e", UNDO], check=True)
        UNDO.unlink()


def reset() -> None:
    stop()
    run_undo_script()
    remove_pods()
    restore(JOINED, PROGRAMS + SETTINGS + STATE + IMAGES)
    COLD.unlink(missing_ok=True)
    outcome = start()
    if not outcome.works:
        sys.exit(f"the unedited node does not work: {outcome.evidence}")
    save(RUNNING, STATE)
    PIDS.write_text(pids())


def undo() -> None:
    still = restorable_while_running(JOINED, PROGRAMS + SETTINGS) and restorable_while_running(RUNNING, STATE)
    if COLD.exists() or pids() != PIDS.read_text() or not still:
        reset()
        return
    run_undo_script()
    restore(JOINED, SETTINGS)
    restore(RUNNING, STATE)
    systemctl("daemon-reload")
    # containerd reads the CNI config as it changes, so the kubelet may have reported the edit.
    deadline = time.time() + 30
    while not ready_since(0):
        if time.time() > deadline:
            reset()
        time.sleep(0.5)


def prepare() -> None:
    for unit in UNITS:
        dropin = Path(f"/run/systemd/system/{unit}.service.d/00-quick-retry.conf")
        dropin.parent.mkdir(parents=True)
        dropin.write_text(QUICK_RETRY)
    stop()
    save(JOINED, PROGRAMS + SETTINGS + STATE + IMAGES)
    reset()


def restart() -> None:
    stop()
    print(json.dumps(asdict(start())))


if __name__ == "__main__":
    {"prepare": prepare, "restart": restart, "undo": undo, "reset": reset}[sys.argv[1]]()
