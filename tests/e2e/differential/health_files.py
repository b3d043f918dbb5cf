"""Saves and restores the files that the edits of health.py touch. Runs inside a lab node."""

import os
import shutil
import stat
import subprocess
from collections.abc import Iterator
from pathlib import Path

PROGRAMS = ["usr/bin/containerd", "usr/bin/containerd-shim-runc-v2", "usr/bin/ctr", "usr/sbin/runc"]
SETTINGS = [
    "etc/cni",
    "etc/containerd",
    "etc/crictl.yaml",
    "etc/default",
    "etc/hosts",
    "etc/kubernetes",
    "etc/systemd/system",
    "opt/cni",
    "srv",
    "usr/lib/systemd/system/containerd.service",
    "usr/local/bin",
    "usr/local/sbin",
]
STATE = ["var/lib/cni", "var/lib/kubelet"]
IMAGES = ["var/lib/containerd"]


def save(store: Path, trees: list[str]) -> None:
    shutil.rmtree(store, ignore_errors=True)
    store.mkdir()
    present = [tree for tree in trees if Path("/", tree).exists()]
    subprocess.run(["cp", "--archive", "--parents", *present, store], cwd="/", check=True)


def signature(path: Path) -> object:
    if not os.path.lexists(path):
        return None
    info = path.lstat()
    content = None if stat.S_ISDIR(info.st_mode) else (info.st_size, info.st_mtime_ns)
    return info.st_mode, info.st_uid, info.st_gid, content


def is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def changes(store: Path, trees: list[str]) -> Iterator[str]:
    """The topmost paths that differ from their saved copies."""
    for tree in trees:
        saved, live = store / tree, Path("/", tree)
        if signature(saved) != signature(live):
            yield tree
        if is_folder(saved) and is_folder(live):
            names = sorted({*os.listdir(saved), *os.listdir(live)})
            yield from changes(store, [f"{tree}/{name}" for name in names])


def restore(store: Path, trees: list[str]) -> None:
    for tree in list(changes(store, trees)):
        saved, live = store / tree, Path("/", tree)
        if is_folder(saved) and is_folder(live):
            os.chown(live, saved.stat().st_uid, saved.stat().st_gid)
            shutil.copymode(saved, live)
            continue
        if is_folder(live):
            shutil.rmtree(live)
        else:
            live.unlink(missing_ok=True)
        if os.path.lexists(saved):
            subprocess.run(["cp", "--archive", saved, live], check=True)


def restorable_while_running(store: Path, trees: list[str]) -> bool:
    """False if a service may hold on to what was changed: a program, a folder or a socket."""
    changed = changes(store, trees)
    return not any(tree in PROGRAMS or is_folder(store / tree) or (store / tree).is_socket() for tree in changed)
