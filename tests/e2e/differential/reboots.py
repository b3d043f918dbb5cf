#!/usr/bin/env python3
"""Holds nodevet's forecast of the next boot against real reboots. Needs root and the lab.

Each round boots a new node, edits it, asks `nodevet --check`, and reboots it. A real failure is a
change of the hostname, the search list or the nameservers, or a lost address. It counts as foretold
only if the findings name the new hostname, or else each domain that came or went.
Exits 1 on a false alarm, or if over 1% of the failures were missed.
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

from reboot_edits import generate

E2E = Path(__file__).resolve().parent.parent
LAB = str(E2E / "lab/lab")
PRELUDE = (E2E / "cases/prelude.sh").read_text()
CHECK = "nodevet --check --format=json --only=hostname.persistent,nm,dns.nameservers || true"
# Says that a name is fragile, and not that it will change.
RESTS_ON_PTR = "a change in DNS or an outage renames it"
# A node whose network stays down still has to finish booting.
SHORT_WAIT = """put etc/systemd/system/NetworkManager-wait-online.service.d/short.conf \\
  '[Service]' Environment=NM_ONLINE_TIMEOUT=15"""
SETTLED_AFTER = 2.0


@dataclass
class State:
    hostname: str
    search: list[str]
    nameservers: set[str]
    has_address: bool


class Node:
    def __init__(self, name: str) -> None:
        self.name = name
        self.root = Path(self.lab("create").strip())

    def lab(self, verb: str, *args: str) -> str:
        return subprocess.check_output([LAB, verb, self.name, *args], text=True)

    def run(self, script: str) -> str:
        return self.lab("run", "bash", "-ec", f"{PRELUDE}\ncd /\n{script}")

    def look(self) -> State:
        script = "hostname; ip -o -4 address show eth0 | wc -l; cat etc/resolv.conf || true"
        hostname, addresses, *resolver = self.run(script).splitlines()
        lines = [line.split() for line in resolver if line.strip()]
        searches = [words[1:] for words in lines if words[0] in ("search", "domain")]
        nameservers = {words[1] for words in lines if words[0] == "nameserver"}
        return State(hostname.lower(), ([[]] + searches)[-1], nameservers, addresses != "0")

    def settle(self) -> State:
        """NetworkManager names the host and writes the resolver file after the boot has ended."""
        state, since = self.look(), time.monotonic()
        while time.monotonic() < since + SETTLED_AFTER:
            time.sleep(0.5)
            if (now := self.look()) != state:
                state, since = now, time.monotonic()
        return state

    def alarms(self) -> list[str]:
        """What nodevet says against the next boot."""
        return [
            f"{check['id']} {finding['status']}: {finding['message']}"
            for check in json.loads(self.run(CHECK))["checks"]
            for finding in check["findings"]
            if finding["status"] != "pass"
            and (finding["when"] == "reboot" or "next boot" in finding["message"])
            and RESTS_ON_PTR not in finding["message"]
        ]


def outcome(before: State, after: State, alarms: list[str]) -> str:
    if before == after:
        return "false alarm" if alarms else "harmless"
    if before.has_address and not after.has_address:
        words = {"nm.running fail"}
    elif before.hostname != after.hostname:
        words = {f"to {after.hostname.removesuffix('.localdomain')}"}
    else:
        words = set(before.search) ^ set(after.search) | before.nameservers - after.nameservers
    said = "\n".join(alarm for alarm in alarms if " unknown: " not in alarm).lower()
    return "foretold" if said and all(word in said for word in words) else "missed"


def play(number: int, options: argparse.Namespace) -> str:
    plan = generate(random.Random(f"{options.seed}/{number}"))
    node = Node(f"reboots-{os.getpid()}-{number}")
    try:
        shutil.copy(options.nodevet, node.root / "usr/local/bin/nodevet")
        script = f"{PRELUDE}\n{SHORT_WAIT}\n{plan.before_boot}"
        subprocess.run(["bash", "-ec", script], cwd=node.root, check=True)
        node.lab("up")
        for edit in plan.edits:
            node.run(edit.replace("@old", node.settle().hostname))
        before, alarms = node.settle(), node.alarms()
        node.lab("reboot")
        after = node.settle()
    finally:
        node.lab("down")
    result = outcome(before, after, alarms)
    text = f"{number:4} {result:11} {plan.node}: {'; '.join(plan.edits)}"
    if options.verbose or result not in ("harmless", "foretold"):
        text += "".join(f"\n       {line}" for line in [before, after, *alarms])
    print(text, flush=True)
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=6, help="reboots")
    parser.add_argument("--nodevet", type=Path, default=Path("target/release/nodevet"))
    parser.add_argument("--jobs", type=int, default=3, help="lab nodes at a time")
    parser.add_argument("--verbose", action="store_true", help="show every state and finding")
    options = parser.parse_args()

    with ThreadPoolExecutor(options.jobs) as pool:
        tally = Counter(pool.map(lambda number: play(number, options), range(options.count)))
    failures = tally["foretold"] + tally["missed"]
    print(
        f"seed {options.seed}: {options.count} reboots, {options.count - failures} harmless, "
        f"{tally['false alarm']} false alarms, {tally['foretold']} of {failures} failures foretold"
    )
    return int(bool(tally["false alarm"]) or tally["missed"] > failures / 100)


if __name__ == "__main__":
    sys.exit(main())
