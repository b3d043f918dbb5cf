#!/usr/bin/env python3
"""Writes control-plane.txt from real binaries: a directory for each minor of versions.txt.

    data/control_plane.py /tmp/nodevet-lab/servers/*/bin

Each program is run only with --help or --version.
"""

import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from generate import Table, lines, run

PROGRAMS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")


def minor(directory: str) -> int:
    return int(run(f"{directory}/kube-apiserver", "--version").stdout.split()[-1].split(".")[1])


def history(program: str, directories: dict[int, str]) -> dict[int, Table]:
    """--help hides a deprecated flag, so one that leaves it counts until the program refuses it."""
    by_minor: dict[int, Table] = {}
    known: set[str] = set()
    for number, directory in directories.items():
        binary = f"{directory}/{program}"
        listed = set(re.findall(r"^ {2,6}(?:-\w, )?--([\w-]+)", run(binary, "--help").stdout, re.MULTILINE))
        if "feature-gates" not in listed:
            raise SystemExit(f"{binary} lists no flags")
        known |= listed
        for name in known - listed:
            if "unknown flag" in run(binary, f"--{name}=1", "--version").stdout:
                known.remove(name)
        by_minor[number] = {f"{program}/{name}": "ok" for name in known}
    return by_minor


def main() -> None:
    here = Path(__file__).parent
    directories = dict(sorted((minor(directory), directory) for directory in sys.argv[1:]))
    if list(directories) != [int(line.split(".")[1]) for line in (here / "versions.txt").read_text().split()]:
        raise SystemExit(__doc__)
    with ThreadPoolExecutor() as pool:
        histories = list(pool.map(lambda program: history(program, directories), PROGRAMS))
    merged = {number: {k: v for one in histories for k, v in one[number].items()} for number in directories}
    (here / "control-plane.txt").write_text("".join(lines(merged)))


if __name__ == "__main__":
    main()
