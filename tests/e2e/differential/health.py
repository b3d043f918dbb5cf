#!/usr/bin/env python3
"""Holds nodevet's forecast against real restarts of containerd and the kubelet. Needs root and the lab.

The model-written edits in health_edits_N.toml change the container runtime, the CNI, the kubelet's
credentials and the kubelet's state, on a joined node that runs a pod.

--truth restarts both services after each edit, and records in health_truth_N.json whether the node
works: both stay up, the kubelet registers, the Node is Ready, and a new pod runs with an address.

--nodevet makes each edit without a restart, and scores `nodevet --check` against that record.
It exits 1 on a false alarm, or if under 90% of the failures were foretold.

The lab gives pods no cgroups and the kubelet no disk statistics, so no edit is about the cgroup
driver or about eviction.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
LAB = HERE.parent / "lab/lab"
PACKAGES = Path(os.environ.get("LAB_STORE", Path(tempfile.gettempdir(), "nodevet-lab")), "health")
NODEVET = "/usr/bin/nodevet"
OUTCOMES = ["foretold", "only warned", "missed", "harmless", "false alarm"]
Report = dict[str, Any]


@dataclass(frozen=True)
class Edit:
    area: str
    name: str
    meant_harmless: bool
    script: str

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.script.encode()).hexdigest()[:12]


@dataclass
class Score:
    edit: Edit
    outcome: str
    report: Report


def run(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))}: exit {done.returncode}\n{done.stderr}")
    return done.stdout


class Node:
    def __init__(self, name: str) -> None:
        self.name = name
        self.root = Path(run(LAB, "create", name).strip())

    def join(self) -> None:
        shutil.copytree(PACKAGES, self.root / "lab/health")
        for path in [*HERE.glob("health_*.sh"), *HERE.glob("health_*.py")]:
            shutil.copy(path, self.root / "lab/health")
        # Filesystems of their own can be filled, and overlayfs snapshots cannot lie on the lab's overlay.
        for service in ["containerd", "kubelet"]:
            disk, point = f"lab/{service}.img", f"var/lib/{service}"
            run("mkfs.ext4", "-q", "-m0", "-b4096", "-N4096", self.root / disk, "4G")
            run("mount", "--mkdir", "-o", "loop", self.root / disk, self.root / point)
            with (self.root / "etc/fstab").open("a") as fstab:
                fstab.write(f"/{disk} /{point} ext4 loop 0 0\n")
        run(LAB, "up", self.name)
        # The node's own /proc/sys is read-only.
        run("ip", "netns", "exec", f"lab-{self.name}", "sysctl", "-w", "net.ipv4.ip_forward=1")
        run(LAB, "run", self.name, "/lab/health/health_join.sh")
        self.do("prepare")

    def do(self, verb: str) -> str:
        return run(LAB, "run", self.name, "python3", "/lab/health/health_node.py", verb)

    def make(self, edit: Edit) -> None:
        run(LAB, "run", self.name, "bash", "-euc", f"source /lab/health/health_prelude.sh\n{edit.script}")

    def check(self) -> Report:
        command = [str(LAB), "run", self.name, NODEVET, "--check", "--format", "json", "--timeout", "60s"]
        answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        try:
            report: Report = json.loads(answer.stdout)
        except ValueError as error:
            raise RuntimeError(f"nodevet gave no report: exit {answer.returncode}\n{answer.stderr}") from error
        return report


@contextmanager
def working_node(number: int) -> Iterator[Node]:
    name = f"health-{os.getpid()}-{number}"
    try:
        node = Node(name)
        node.join()
        yield node
    finally:
        subprocess.run([LAB, "down", name], check=False)


def share(edits: list[Edit], jobs: int, work: Callable[[Node, Iterator[Edit]], None]) -> None:
    """Has each node take edits until none is left. An error on one node ends them all."""
    if not PACKAGES.exists():
        with tempfile.TemporaryDirectory() as folder:
            run("apt-get", "download", "containernetworking-plugins", "busybox-static", cwd=Path(folder))
            shutil.copytree(folder, PACKAGES)
    left = deque(edits)

    def take() -> Iterator[Edit]:
        while True:
            try:
                yield left.popleft()
            except IndexError:
                return

    def serve(number: int) -> None:
        try:
            with working_node(number) as node:
                work(node, take())
        finally:
            left.clear()

    with ThreadPoolExecutor(jobs) as pool:
        try:
            list(pool.map(serve, range(min(jobs, len(edits)))))
        finally:
            left.clear()


def load_edits(batch: int) -> list[Edit]:
    areas = tomllib.loads((HERE / f"health_edits_{batch}.toml").read_text())
    return [
        Edit(area, f"{area}/{name}", intent == "harmless", script)
        for area, intents in areas.items()
        for intent, scripts in intents.items()
        for name, script in scripts.items()
    ]


def record_truth(edits: list[Edit], truth: dict[str, Any], path: Path, jobs: int) -> int:
    lock = threading.Lock()

    def work(node: Node, taken: Iterator[Edit]) -> None:
        for edit in taken:
            node.make(edit)
            outcome = json.loads(node.do("restart"))
            # That the node works again shows that a failure was the edit's doing.
            node.do("reset")
            with lock:
                truth[edit.name] = {"script": edit.digest, **outcome}
                path.write_text(json.dumps(truth, indent=1, sort_keys=True) + "\n")
                surprise = "" if outcome["works"] == edit.meant_harmless else " (not as meant)"
                print(f"{'works' if outcome['works'] else 'fails'} {edit.name}{surprise}", flush=True)

    share(edits, jobs, work)
    return 0


def fails(report: Report) -> bool:
    return "fail" in (report["verdict"]["restart"], report["verdict"]["reboot"])


def alarms(report: Report) -> list[str]:
    return [
        f"{check['id']} {finding['status']} ({finding.get('when')}): {finding['message']}"
        for check in report["checks"]
        for finding in check["findings"]
        if finding["status"] != "pass"
    ]


def judge(works: bool, report: Report, unedited: Report) -> str:
    if works:
        return "false alarm" if fails(report) else "harmless"
    if report["verdict"]["restart"] == "fail":
        return "foretold"
    return "only warned" if set(alarms(report)) - set(alarms(unedited)) else "missed"


def require_no_failure(report: Report) -> Report:
    if "fail" in report["verdict"].values():
        raise RuntimeError("\n  ".join(["nodevet fails the unedited node:", *alarms(report)]))
    return report


def score(edits: list[Edit], truth: dict[str, Any], nodevet: Path, jobs: int) -> int:
    if stale := [edit.name for edit in edits if truth.get(edit.name, {}).get("script") != edit.digest]:
        raise RuntimeError(f"run --truth first for: {', '.join(stale)}")
    scores: list[Score] = []

    def work(node: Node, taken: Iterator[Edit]) -> None:
        shutil.copy(nodevet, f"{node.root}{NODEVET}")
        unedited = require_no_failure(node.check())
        for edit in taken:
            node.make(edit)
            report = node.check()
            scores.append(Score(edit, judge(truth[edit.name]["works"], report, unedited), report))
            node.do("undo")
            # An alarm that outlived its edit would be credited to the next one.
            if fails(report) and fails(node.check()):
                node.do("reset")
                require_no_failure(node.check())

    share(edits, jobs, work)
    return summarize(sorted(scores, key=lambda one: edits.index(one.edit)), truth)


def summarize(scores: list[Score], truth: dict[str, Any]) -> int:
    total = Counter(one.outcome for one in scores)
    areas = {one.edit.area: Counter[str]() for one in scores}
    for one in scores:
        areas[one.edit.area][one.outcome] += 1
    print(f"{'':12}" + "".join(f"{outcome:>13}" for outcome in OUTCOMES))
    for area, tally in (areas | {"all": total}).items():
        print(f"{area:12}" + "".join(f"{tally[outcome]:13}" for outcome in OUTCOMES))
    failures = total["foretold"] + total["only warned"] + total["missed"]
    print(
        f"{total['foretold']} of {failures} failures foretold, "
        f"{total['false alarm']} false alarms on {len(scores) - failures} harmless edits"
    )
    for one in scores:
        if one.outcome not in ("foretold", "harmless"):
            print(f"\n{one.outcome}: {one.edit.name}", f"truth: {truth[one.edit.name]['evidence']}", sep="\n  ")
            print("".join(f"  {alarm}\n" for alarm in alarms(one.report)), end="")
    return int(total["false alarm"] > 0 or total["foretold"] * 10 < failures * 9)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--truth", action="store_true", help="do the real restarts, and record their outcomes")
    mode.add_argument("--nodevet", type=Path, metavar="BIN", help="score this program")
    parser.add_argument("--batch", type=int, choices=[1, 2], required=True)
    parser.add_argument("--jobs", type=int, default=2, help="lab nodes at a time")
    parser.add_argument("-k", default="", metavar="TEXT", help="only edits whose AREA/NAME has this text")
    parser.add_argument("--new", action="store_true", help="only edits that have no recorded outcome yet")
    options = parser.parse_args()

    path, batch = HERE / f"health_truth_{options.batch}.json", load_edits(options.batch)
    recorded = json.loads(path.read_text()) if path.exists() else {}
    truth = {edit.name: recorded[edit.name] for edit in batch if edit.name in recorded}
    edits = [edit for edit in batch if options.k in edit.name]
    if options.new:
        edits = [edit for edit in edits if truth.get(edit.name, {}).get("script") != edit.digest]
    if not edits:
        parser.error("no edit is selected")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if options.nodevet and not options.nodevet.is_file():
        parser.error(f"{options.nodevet} is not a file")
    began = time.monotonic()
    try:
        if options.truth:
            return record_truth(edits, truth, path, options.jobs)
        return score(edits, truth, options.nodevet, options.jobs)
    except RuntimeError as error:
        print(f"health: {error}", file=sys.stderr)
        return 2
    finally:
        print(f"took {time.monotonic() - began:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
