#!/usr/bin/env python3
"""Holds nodevet's restart forecast against the real systemd and kubelet. Needs root and the lab.

Each round edits a node whose kubelet runs, asks `nodevet --check`, and restarts the kubelet.
Exits 1 on a false alarm, on a misread command line, or if over 1% of the failures were missed.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from restart_edits import CONFIG, EXTRA_ENV, FLAGS_ENV, UNIT, Edit, Files, generate

LAB = Path(__file__).resolve().parent.parent / "lab/lab"
# The kubelet can still die after "Started kubelet", until its container manager is up.
STARTED = b"Starting Kubelet Plugin Manager"
WATCHED = """\
[Unit]
StartLimitIntervalSec=0
[Service]
Restart=no
KillSignal=SIGKILL
# Or an old kubelet waits for a cloud that is not there.
Environment=AWS_EC2_METADATA_DISABLED=true
StandardOutput=append:/lab/kubelet.log
ExecStopPost=/usr/bin/touch /lab/stopped
"""
RESTART = """
systemctl stop kubelet
rm -f /lab/stopped /lab/kubelet.log
systemctl daemon-reload && systemctl start kubelet
"""


@dataclass
class Round:
    number: int
    version: str
    edit: Edit
    alarm: bool
    started: bool
    # After a start, kubelet.pending says whether nodevet had worked out the real command line.
    misread: bool
    evidence: str

    @property
    def outcome(self) -> str:
        if self.started:
            return "false alarm" if self.alarm else "misread" if self.misread else "harmless"
        return "foretold" if self.alarm else "missed"


class Node:
    def __init__(self, name: str, version: str, nodevet: Path) -> None:
        self.name = name
        self.root = Path(self.lab("create").stdout.strip())
        self.lab("up").check_returncode()
        shutil.copy(nodevet, self.root / "usr/local/bin/nodevet")
        self.lab("run", "env", "NO_API=1", "lab-cluster", version).check_returncode()
        (self.root / f"{UNIT}.d/00-watched.conf").write_text(WATCHED)
        paths = [UNIT, f"{UNIT}.d/10-kubeadm.conf", FLAGS_ENV, EXTRA_ENV, CONFIG]
        self.healthy: Files = {path: (self.root / path).read_text() for path in paths}
        self.written: Files = {}
        self.recover()

    def lab(self, verb: str, *args: str) -> subprocess.CompletedProcess[str]:
        command = [str(LAB), verb, self.name, *args]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def write(self, files: Files) -> None:
        for path in self.written | files:
            (self.root / path).unlink(missing_ok=True)
        for path, text in files.items():
            if text is not None:
                (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                (self.root / path).write_bytes(text.encode())
        self.written = files

    def restart(self) -> tuple[bool, str]:
        """Whether the kubelet came up, and if not, what was said."""
        systemctl = self.lab("run", "sh", "-c", RESTART)
        if systemctl.returncode:
            return False, systemctl.stderr
        log, stopped = self.root / "lab/kubelet.log", self.root / "lab/stopped"
        deadline, up = time.monotonic() + 90, False
        while time.monotonic() < deadline and not stopped.exists():
            if not up and log.exists() and STARTED in log.read_bytes():
                deadline, up = time.monotonic() + 0.5, True
            time.sleep(0.05)
        if up and not stopped.exists():
            return True, ""
        lines = log.read_text(errors="replace").splitlines() if log.exists() else []
        said = [line[:400] for line in lines if line.startswith(("E", "F0", "F1", "panic"))]
        return False, "\n".join(said[-2:])

    def recover(self) -> None:
        """Starts the unedited node, which shows that a failure was the edit's doing."""
        self.write(self.healthy)
        self.lab("run", "sh", "-c", "systemctl stop kubelet; rm -f /var/lib/kubelet/*_state")
        started, said = self.restart()
        if not started:
            raise RuntimeError(f"the unedited kubelet of {self.name} does not start: {said}")

    def check(self, only: str) -> dict[str, Any]:
        # The node has no API server, and the question is only whether the kubelet starts.
        answer = self.lab("run", "nodevet", "--check", "--format=json", f"--only={only}", "--skip=kubelet.api")
        report: dict[str, Any] = json.loads(answer.stdout)
        return report

    def play(self, number: int, version: str, seed: int) -> Round:
        rng = random.Random(f"{seed}/{number}")
        edit = generate(rng, int(version.split(".")[1]), self.healthy)
        self.write(self.healthy | edit.files)
        forecast = self.check("kubelet")
        started, said = self.restart()
        pending = alarms(self.check("kubelet.pending")) if started else []
        if not started:
            self.recover()
        evidence = "\n".join([*alarms(forecast), *pending, said])
        alarm = forecast["verdict"]["restart"] == "fail"
        return Round(number, version, edit, alarm, started, bool(pending), evidence)


def alarms(report: dict[str, Any]) -> list[str]:
    return [
        f"{check['id']} {finding['status']}: {finding['message']}"
        for check in report["checks"]
        for finding in check["findings"]
        if finding["status"] != "pass"
    ]


def play_all(version: str, numbers: range, options: argparse.Namespace) -> list[Round]:
    name, rounds = f"restarts-{os.getpid()}-{numbers.start}", []
    try:
        node = Node(name, version, options.nodevet)
        for number in numbers:
            rounds.append(played := node.play(number, version, options.seed))
            text = f"{number:4} {version:7} {played.outcome:11} {played.edit.about!r}"
            if options.verbose or played.outcome not in ("harmless", "foretold"):
                text += f"\n{json.dumps(played.edit.files, indent=2)}\n{played.evidence}"
            print(text, flush=True)
    finally:
        subprocess.run([LAB, "down", name], check=False)
    return rounds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=24, help="rounds, shared among the versions")
    parser.add_argument("--nodevet", type=Path, default=Path("target/release/nodevet"))
    parser.add_argument("--versions", nargs="+", default=["1.17.5", "1.34.3"])
    parser.add_argument("--jobs", type=int, default=4, help="lab nodes at a time")
    parser.add_argument("--verbose", action="store_true", help="show every edit and finding")
    options = parser.parse_args()

    def share(index: int) -> list[Round]:
        numbers = range(index, options.count, len(options.versions))
        return play_all(options.versions[index], numbers, options)

    with ThreadPoolExecutor(options.jobs) as pool:
        rounds = [one for many in pool.map(share, range(len(options.versions))) for one in many]
    tally = Counter(played.outcome for played in rounds)
    failures = tally["foretold"] + tally["missed"]
    print(
        f"seed {options.seed}: {len(rounds)} restarts, {len(rounds) - failures} harmless, "
        f"{tally['false alarm']} false alarms, {tally['misread']} command lines misread, "
        f"{tally['foretold']} of {failures} failures foretold"
    )
    return int(bool(tally["false alarm"] or tally["misread"]) or tally["missed"] > failures / 100)


if __name__ == "__main__":
    sys.exit(main())
