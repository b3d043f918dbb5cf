#!/usr/bin/env python3
"""Holds nodevet's rules for containerd and CNI against three real releases. Needs root and the lab.

Each round edits a stock node, asks `nodevet --check --root`, starts containerd in namespaces of its
own and asks it for a pod. A stand-in takes runc's place: a pod that gets as far as that works.
Exits 1 on a false alarm, or if over 5% of the failures that a copy can show were not foretold.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from containerd_edits import EDITS, LIVE_ONLY, PRELUDE, STOCK

STORE = Path(os.environ.get("LAB_STORE", f"{tempfile.gettempdir()}/nodevet-lab"))
SUITES = ["bookworm", "trixie", "testing"]
CHECKS = "node.runtime,runtime.service,runtime.config,net.cni"

# Unpacks a suite's containerd and CNI plugins into ./files, and makes an image of one empty layer.
FETCH = r"""
mkdir -p lists/partial cache/archives/partial
sed -n "1,/^\$/{s/^Suites:.*/Suites: $1/;p}" /etc/apt/sources.list.d/debian.sources >apt.sources
apt=(apt-get -qq -o "Dir::Etc::sourcelist=$PWD/apt.sources" -o Dir::Etc::sourceparts=-
  -o "Dir::State::lists=$PWD/lists" -o "Dir::Cache=$PWD/cache" -o APT::Sandbox::User=root)
"${apt[@]}" update
"${apt[@]}" download containerd containernetworking-plugins
for deb in *.deb; do dpkg-deb --extract "$deb" new; done
rm -rf new/lib lists cache
mkdir -p new/var/lib/dpkg new/opt
{ echo 'Status: install ok installed'; dpkg-deb --field containerd_*.deb Package Version; } >new/var/lib/dpkg/status
tar -cf layer.tar apt.sources
printf '{"architecture":"%s","os":"linux","config":{"Entrypoint":["/pause"]},
  "rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
  "$(dpkg --print-architecture)" "$(sha256sum <layer.tar | cut -d' ' -f1)" >config.json
echo '[{"Config":"config.json","RepoTags":["lab.example.test/box:1"],"Layers":["layer.tar"]}]' >manifest.json
tar -cf new/opt/box.tar layer.tar config.json manifest.json
mv new files
"""

MOUNT = r"""
mount -t tmpfs tmpfs "$SCRATCH"; cd "$SCRATCH"; mkdir upper work root
mount -t overlay overlay -o "lowerdir=$LAYERS,upperdir=upper,workdir=work" root; cd root
rm -f usr/bin/runc etc/resolv.conf; : >etc/resolv.conf
mkdir -p proc/1 sys/fs/cgroup; : >sys/fs/cgroup/cgroup.controllers
echo "1 1 8:1 / / rw - ext4 /dev/sda1 rw" >proc/1/mountinfo
printf '#!/bin/sh\necho "$*" >>/run/runc.calls\nexit 1\n' | install /dev/stdin usr/sbin/runc
"""

# Prints `works`, or the step that failed and why. The request is a RunPodSandbox with only a name.
START = r"""
mount -t proc proc proc; mount -t sysfs -o ro sysfs sys; mount --rbind /dev dev
mount -t cgroup2 -o ro cgroup2 sys/fs/cgroup
mkdir -p var/lib/containerd; mount -t tmpfs tmpfs var/lib/containerd; mount -t tmpfs tmpfs run
ip link set lo up
mkdir old; pivot_root . old; cd /; umount --lazy old
socket=/run/containerd/containerd.sock
call() {
  printf "$2" | curl -si --max-time 15 --http2-prior-knowledge --unix-socket $socket --data-binary @- \
    -H 'content-type: application/grpc' "http://localhost/runtime.v1.RuntimeService/$1" | tr -d '\0\r'
}
set +e; : >/run/log
$(sed -n 's/^ExecStart=//p' $U) >/run/log 2>&1 &
for _ in {1..600}; do
  kill -0 $! 2>/dev/null && ! grep -q 'successfully booted' /run/log || break
  sleep 0.03
done
for _ in {1..20}; do
  answer=$(call Status '\0\0\0\0\0'); [[ $answer == *'not initialized yet'* ]] || break; sleep 0.1
done
[[ $answer != *'grpc-status: 0'* ]] || ctr -n k8s.io images import /opt/box.tar >/dev/null 2>&1
pod=$(call RunPodSandbox '\0\0\0\0\x0f\x0a\x0d\x0a\x09\x0a\x01p\x12\x01u\x1a\x01n\x42\0')
if ! kill -0 $! 2>/dev/null; then echo "exits: $(grep -av level=info /run/log | tr -d '\0' | tail -1)"
elif [[ $answer != *'grpc-status: 0'* ]]; then echo "no CRI: $(grep 'failed to load' /run/log | tail -1)"
elif [[ $answer == *NetworkPluginNotReady* ]]; then echo "no network: $(grep -a 'failed to load cni' /run/log | tail -1)"
elif grep -qs ' create ' /run/runc.calls; then echo works
else echo "no pod: $(grep -ao 'grpc-message.*' <<<"$pod")"; fi
"""

ASK = f'"$NODEVET" --check --root . --kubelet-version 1.34.3 --only {CHECKS} --timeout 60s --format json || true'


def on_node(release: Path, edit: str, script: str, nodevet: Path) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        env = {
            "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
            "SCRATCH": scratch,
            "LAYERS": f"{release}/files:{STORE}/base",
            "NODEVET": str(nodevet),
        }
        unshare = ["unshare", "--mount", "--net", "--pid", "--uts", "--ipc", "--fork", "--kill-child"]
        command = [*unshare, "bash", "-ec", f"{MOUNT}\n{PRELUDE}\n{STOCK}\n{edit}\n{script}"]
        done = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, timeout=120)
    return done.stdout.decode(errors="replace").strip()


def fetch(suite: str) -> Path:
    release = STORE / "containerd" / suite
    if not (release / "files").is_dir():
        release.mkdir(parents=True, exist_ok=True)
        subprocess.run(["bash", "-ec", FETCH, "fetch", suite], cwd=release, check=True)
    return release


def truth(release: Path, edit: str) -> str:
    """What the real programs do. It is kept beside them, since it does not change."""
    file = release / "truth.json"
    known: dict[str, str] = json.loads(file.read_text()) if file.exists() else {}
    if edit not in known:
        known[edit] = on_node(release, edit, START, Path())
        file.write_text(json.dumps(known, indent=1))
    return known[edit]


def compare(release: Path, edit: str, nodevet: Path) -> str:
    report = json.loads(on_node(release, edit, ASK, nodevet))
    findings = [finding for check in report["checks"] for finding in check["findings"]]
    statuses = {finding["status"] for finding in findings}
    real = truth(release, edit)
    if real == "works":
        outcome = "false alarm" if "fail" in statuses else "harmless"
    else:
        outcome = "foretold" if "fail" in statuses else "warned" if "warn" in statuses else "missed"
        if outcome != "foretold" and (edit in LIVE_ONLY or "dial tcp: lookup" in real):
            outcome = "not shown by a copy"
    if outcome in ("false alarm", "warned", "missed"):
        said = [finding["message"] for finding in findings if finding["status"] != "pass"]
        print(f"{outcome}: {release.name}: {edit}\n    {real[-200:]}\n    {said}", flush=True)
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodevet", type=Path, default=Path("target/release/nodevet"))
    parser.add_argument("--suite", action="append", choices=SUITES)
    parser.add_argument("-k", default="", metavar="TEXT", help="only edits with TEXT in them")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="each Nth edit, other ones for each suite")
    options = parser.parse_args()

    total: Counter[str] = Counter()
    for index, suite in enumerate(options.suite or SUITES):
        edits = [edit for edit in EDITS if options.k in edit][index % options.every :: options.every]
        release, nodevet = fetch(suite), options.nodevet.resolve()
        outcomes = Counter(compare(release, edit, nodevet) for edit in edits)
        print(suite, dict(sorted(outcomes.items())), flush=True)
        total += outcomes
    failures = total["foretold"] + total["warned"] + total["missed"]
    return int(total["false alarm"] > 0 or total["foretold"] < failures * 0.95 or not total)


if __name__ == "__main__":
    sys.exit(main())
