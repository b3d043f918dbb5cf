#!/usr/bin/env python3
"""Measures the restart forecast on releases that nodevet has no data for. Needs root and the lab.

Builds nodevet with the tables of 1.31 and later left out, and plays name_edits.toml on real
kubelets. Exits 1 on a false alarm, or if over 5% of the failures from unknown names were missed.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from restart_edits import CONFIG, EXTRA_ENV
from restarts import LAB, Node, alarms

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[2]
LAST = 30
OF_A_NAME = re.compile("unknown (shorthand )?flag|unrecognized feature gate")


def is_known(minor: str) -> bool:
    return int(minor) <= LAST


def cut(line: str, file: Path) -> list[str]:
    """The words of a table's line, without what later releases showed."""
    name, *rest = line.split()
    if file.name == "versions.txt":
        return [name, *rest] if is_known(name.split(".")[1]) else []
    if file.name == "removed.txt":
        return [name, *rest] if is_known(rest[0]) else []
    kept = []
    for span in rest:
        minors, what = span.split(":")
        if is_known(minors.split("-")[0]):
            kept.append("-".join(str(min(int(minor), LAST)) for minor in minors.split("-")) + f":{what}")
    return [name, *kept] if kept else []


def build(directory: Path) -> Path:
    for name in ("src", "config", "data", "systemd", "fuzz"):
        shutil.copytree(PROJECT / name, directory / name, ignore=shutil.ignore_patterns("target", "corpus"))
    for name in ("Cargo.toml", "Cargo.lock", "README.md"):
        shutil.copy(PROJECT / name, directory)
    for file in [*directory.glob("data/*.txt"), *directory.glob("data/read/*.txt")]:
        if file.name != "twins.txt":
            lines = (cut(line, file) for line in file.read_text().splitlines())
            file.write_text("".join(" ".join(words) + "\n" for words in lines if words))
    target = PROJECT / "target/unseen"
    subprocess.run(["cargo", "build", "--quiet", "--target-dir", target], cwd=directory, check=True)
    return target / "debug/nodevet"


def play(version: str, nodevet: Path) -> Counter[str]:
    name, tally = f"unseen-{os.getpid()}-{version.split('.')[1]}", Counter[str]()
    try:
        node = Node(name, version, nodevet)
        for edit in tomllib.loads((HERE / "name_edits.toml").read_text())["edit"]:
            flags = f"--feature-gates={edit['gates']}" if "gates" in edit else edit.get("flags", "")
            config = f"{node.healthy[CONFIG]}{edit.get('config', '')}"
            node.write(node.healthy | {EXTRA_ENV: f"KUBELET_EXTRA_ARGS={flags}\n", CONFIG: config})
            forecast = node.check("kubelet.args")
            alarm = forecast["verdict"]["restart"] == "fail"
            started, said = node.restart()
            if started:
                outcome = "false alarm" if alarm else "harmless"
            else:
                log = (node.root / "lab/kubelet.log").read_text(errors="replace")
                outcome = ("name " if OF_A_NAME.search(log) else "other ") + ("foretold" if alarm else "missed")
                node.recover()
            tally[outcome] += 1
            if outcome == "false alarm" or outcome.endswith("missed"):
                print(version, outcome, edit, alarms(forecast), said[-200:], flush=True)
    finally:
        subprocess.run([LAB, "down", name], check=False)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--versions", nargs="+", default=["1.32.3", "1.33.4", "1.34.3"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        nodevet = build(Path(directory))
    with ThreadPoolExecutor() as pool:
        tally = sum(pool.map(lambda version: play(version, nodevet), options.versions), Counter[str]())
    print(dict(tally))
    return int(tally["false alarm"] > 0 or tally["name missed"] * 19 > tally["name foretold"])


if __name__ == "__main__":
    sys.exit(main())
