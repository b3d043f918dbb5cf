#!/usr/bin/env python3
"""Times `nodevet inventory` beyond Ansible's own time, in CPU seconds.

The real ansible-inventory lists each inventory once. A script then replays its output to nodevet.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

REPLAY = '#!/bin/sh\nif [ "$2" = --export ]; then cat export.json; else cat list.json; fi\n'
SETTINGS = 100


def inventory(hosts: int, faulty: bool) -> str:
    """In the faulty one, each host has a removed variable and a node group that does not exist."""
    lines = ["[OSEv3:children]", "masters", "nodes", "[OSEv3:vars]"]
    lines += ["openshift_deployment_type=origin", "openshift_release=v3.11"]
    lines += [f"openshift_setting_{n}=a value of an ordinary length" for n in range(SETTINGS)]
    lines += ["[masters]", "node0.example.test", "[nodes]"]
    for n in range(hosts):
        group = {0: "master", 1: "infra"}.get(n, "compute")
        fault = f"-{n} openshift_hostname=node{n}" if faulty else ""
        lines.append(f"node{n}.example.test openshift_node_group_name=node-config-{group}{fault}")
    return "\n".join(lines)


def run(command: list[str], folder: Path, code: int, path: str) -> tuple[float, bytes]:
    """The CPU seconds that it took, which a busy machine does not inflate, and its output."""
    started = sum(os.times()[2:4])
    done = subprocess.run(
        command, cwd=folder, env={**os.environ, "PATH": path}, input=b"", capture_output=True, check=False
    )
    if done.returncode != code:
        raise SystemExit(f"{command} exited {done.returncode}: {done.stderr.decode()}")
    return sum(os.times()[2:4]) - started, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=5000)
    parser.add_argument("--nodevet", type=Path, default=Path("target/release/nodevet"))
    options = parser.parse_args()
    path = os.environ["PATH"]
    for faulty in [False, True]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "hosts").write_text(inventory(options.hosts, faulty))
            listing = ["ansible-inventory", "--list", "-i", "hosts"]
            ansible, plain = run(listing, folder, 0, path)
            (folder / "list.json").write_bytes(plain)
            (folder / "export.json").write_bytes(run([*listing, "--export"], folder, 0, path)[1])
            (folder / "ansible-inventory").write_text(REPLAY)
            (folder / "ansible-inventory").chmod(0o755)
            command = [str(options.nodevet.resolve()), "inventory", "-i", "hosts"]
            ours = statistics.median(run(command, folder, int(faulty), f"{name}:{path}")[0] for _ in range(5))
            kind = "faulty" if faulty else "sound"
            print(
                f"{options.hosts} {kind} hosts, {len(plain) >> 20} MiB: Ansible {ansible:.1f} s, nodevet {ours:.2f} s"
            )


if __name__ == "__main__":
    main()
