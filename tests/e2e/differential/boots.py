#!/usr/bin/env python3
"""Holds nodevet's forecast against real reboots of a virtual machine. Needs root and `lab/vm build`.

Each model-written edit in boot_edits_N.toml is made on a fresh copy of a working node.

--truth asks two peers, `findmnt --verify` and `systemd-analyze verify`, reboots, and records in
boot_truth_N.json whether the node works. It skips the edits that already have a record.

--nodevet makes each edit without a reboot, and scores `nodevet --check` and the peers against that
record. A failure is foretold if the reboot verdict is `fail` and a failing finding names its cause.
A peer fails a node by its exit code, and warns by what it prints. What is also said of the stock
machine does not count. It exits 1 on a false alarm, or on a miss that the edit does not mark as known.
"""

import argparse
import json
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from boot_machine import STOCK, Edit, Machine, load_edits, working_machine
from boot_reboot import ask_peers, beyond, reboot
from boot_score import summarize
from health import HERE, NODEVET, Report


def on_machines(edits: list[Edit], jobs: int, work: Callable[[Machine, Edit], str]) -> None:
    """Gives each edit a machine of its own. An error on one does not keep the others from their turn."""

    def serve(edit: Edit) -> bool:
        began = time.monotonic()
        try:
            with working_machine(edit) as machine:
                result, done = work(machine, edit), True
        except RuntimeError as error:
            result, done = f"error: {error}", False
        print(f"{edit.name} ({time.monotonic() - began:.0f} s): {result}", file=sys.stderr, flush=True)
        return done

    with ThreadPoolExecutor(jobs) as pool:
        if errors := list(pool.map(serve, edits)).count(False):
            raise RuntimeError(f"{errors} of {len(edits)} edits ended in an error")


def read_truth(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text()) if path.exists() else {}


def unrecorded(edits: list[Edit], path: Path) -> list[Edit]:
    truth = read_truth(path)
    return [edit for edit in edits if truth.get(edit.name, {}).get("script") != edit.digest]


def record_truth(edits: list[Edit], path: Path, jobs: int) -> None:
    lock = threading.Lock()

    def save(edit: Edit, record: dict[str, Any]) -> None:
        with lock:
            truth = read_truth(path) | {edit.name: {"script": edit.digest, **record}}
            draft = path.with_suffix(".new")
            draft.write_text(json.dumps(truth, indent=1, sort_keys=True) + "\n")
            draft.replace(path)

    def stock(machine: Machine, edit: Edit) -> str:
        save(edit, {"peers": ask_peers(machine)})
        return "asked the peers"

    def edited(machine: Machine, edit: Edit) -> str:
        machine.make(edit)
        peers = beyond(ask_peers(machine), read_truth(path)[STOCK.name]["peers"])
        outcome = reboot(machine, edit)
        save(edit, {"peers": peers, **outcome})
        surprise = " (not as meant)" if outcome["works"] == bool(edit.cause) else ""
        return f"{outcome.get('evidence', 'works')}{surprise}"

    on_machines(unrecorded([STOCK], path), jobs, stock)
    on_machines(unrecorded(edits, path), jobs, edited)


def replay(edits: list[Edit], nodevet: Path, jobs: int, out: Path | None) -> dict[str, Report]:
    reports: dict[str, Report] = {}

    def work(machine: Machine, edit: Edit) -> str:
        machine.do("put", nodevet, NODEVET)
        machine.make(edit)
        answer = machine.attempt("run", NODEVET, "--check", "--format", "json", "--timeout", "120s")
        try:
            reports[edit.name] = json.loads(answer.stdout)
        except ValueError as error:
            raise RuntimeError(f"nodevet gave no report: exit {answer.returncode}\n{answer.stderr}") from error
        if out:
            out.mkdir(parents=True, exist_ok=True)
            (out / f"{edit.name}.json").write_text(answer.stdout)
        return str(reports[edit.name]["verdict"]["reboot"])

    on_machines([STOCK, *edits], jobs, work)
    return reports


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--truth", action="store_true", help="do the real reboots, and record their outcomes")
    mode.add_argument("--nodevet", type=Path, metavar="BIN", help="score this program")
    parser.add_argument("--batch", type=int, default=1, metavar="N", help="use boot_edits_N.toml (default: 1)")
    parser.add_argument("--jobs", type=int, default=2, help="machines at a time")
    parser.add_argument("-k", default="", metavar="TEXT", help="only edits whose name has this text")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth edit")
    parser.add_argument("--out", type=Path, metavar="DIR", help="save each of nodevet's reports here")
    options = parser.parse_args()

    if min(options.jobs, options.every) < 1:
        parser.error("--jobs and --every must be at least 1")
    if options.nodevet and not options.nodevet.is_file():
        parser.error(f"{options.nodevet} is not a file")
    if not (HERE / f"boot_edits_{options.batch}.toml").exists():
        parser.error(f"there is no batch {options.batch}")
    edits = [edit for edit in load_edits(options.batch) if options.k in edit.name][:: options.every]
    if not edits:
        parser.error("no edit is selected")
    path, began = HERE / f"boot_truth_{options.batch}.json", time.monotonic()
    try:
        if options.truth:
            record_truth(edits, path, options.jobs)
            return 0
        if stale := unrecorded([STOCK, *edits], path):
            raise RuntimeError(f"run --truth first for: {', '.join(edit.name for edit in stale)}")
        reports = replay(edits, options.nodevet, options.jobs, options.out)
        return 0 if summarize(edits, read_truth(path), reports) else 1
    except RuntimeError as error:
        print(f"boots: {error}", file=sys.stderr)
        return 2
    finally:
        print(f"took {time.monotonic() - began:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
