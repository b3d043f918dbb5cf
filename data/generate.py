#!/usr/bin/env python3
"""Writes the tables beside it from real kubelet binaries, one for each minor.

    data/generate.py /tmp/nodevet-lab/k8s/*/bin/kubelet

Every run of a kubelet here ends before it would touch the machine. Needs Linux on x86-64.
"""

import os
import re
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby
from pathlib import Path

Table = dict[str, str]

# The type that --help prints, and our name for it.
FLAG_KINDS = {
    **{kind: kind for kind in ("string", "strings", "duration", "int32", "ip", "quantity")},
    "": "bool",
    "int": "int64",
    "uint": "uint64",
    "float": "float",
    "Level": "level",
    "mapStringBool": "gates",
    "[]api.Taint": "taints",
    "[]v1.Taint": "taints",
    "moduleSpec": "vmodule",
    "pattern=N,...": "vmodule",
    "reserved-memory": "numa",
    "severity": "severity",
    "traceLocation": "location",
    "version[=true]": "version",
}
# For a flag that is hidden or has a made-up type name: the first value that it takes tells.
SAMPLES = {
    "bool": "",
    "string": "=?",
    "duration": "=1s",
    "float": "=1.5",
    "int64": "=9999999999",
    "int32": "=1",
    "ip": "=192.0.2.1",
    "headers": "=a:b",
}
# Four syntaxes share one type name.
MAP_SAMPLES = {"labels": "=a", "thresholds": "=a<b", "pair": "=a=b,c", "pairs": "=a=b"}
GO_KINDS = {1: "bool", 2: "int64", 5: "int32", 6: "int64", 10: "uint32", 14: "float", 24: "string"}
GO_MAP, GO_POINTER, GO_SLICE = 21, 22, 23
# Structs that parse themselves, by their fields.
GO_SCALARS: dict[tuple[str, ...], str] = {
    ("Duration",): "duration",
    ("Duration", "SerializeAsString"): "duration-or-int",
    ("Time",): "string",
    ("Quantity",): "quantity",
    ("i", "d", "s", "Format"): "quantity",
}


def run(kubelet: str, *args: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [kubelet, *args], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )


def flags(kubelet: str, usage: str) -> Table:
    listed = dict(re.findall(r"^ {2,6}(?:-\w, )?--([\w-]+) ?(.*?)  ", usage, re.MULTILINE))
    # Hidden flags show only in the log, which comes before the bad TLS version ends the run.
    doomed = ["--tls-min-version=none", "--tls-cert-file=/none", "--tls-private-key-file=/none"]
    log = run(kubelet, "--v=1", "--container-runtime-endpoint=unix:///none", *doomed).stdout
    logged = re.findall(r"FLAG: --([\w-]+)=", log)
    assert "kubeconfig" in logged, f"{kubelet} logged no flags"

    def kind(name: str) -> str:
        if listed.get(name) in FLAG_KINDS:
            return FLAG_KINDS[listed[name]]
        samples = MAP_SAMPLES if listed.get(name) == "mapStringString" else SAMPLES
        for guess, sample in samples.items():
            if run(kubelet, "--version", f"--{name}{sample}").returncode == 0:
                return guess
        raise SystemExit(f"{kubelet}: cannot tell the type of --{name}")

    return {name: kind(name) for name in {*listed, *logged}}


class Memory:
    """A kubelet's memory once it has started up, and waits for its config file."""

    def __init__(self, kubelet: str) -> None:
        self.regions: list[tuple[int, bytes]] = []
        self.heap: list[tuple[int, bytes]] = []
        with tempfile.TemporaryDirectory() as directory:
            fifo = f"{directory}/config"
            os.mkfifo(fifo)
            process = subprocess.Popen([kubelet, f"--config={fifo}"], stderr=subprocess.DEVNULL)
            with open(fifo, "wb"), open(f"/proc/{process.pid}/mem", "rb") as memory:
                for line in Path(f"/proc/{process.pid}/maps").read_text().splitlines():
                    span, mode, *rest = line.split()
                    start, end = (int(address, 16) for address in span.split("-"))
                    # From Go 1.26 the heap is at a random address, so take all that may be it.
                    may_be_heap = mode == "rw-p" and (len(rest) == 3 or "Go: heap" in line)
                    if may_be_heap or (mode.startswith("r") and rest[-1].endswith("/kubelet")):
                        memory.seek(start)
                        self.regions.append((start, memory.read(end - start)))
                        if may_be_heap:
                            self.heap.append(self.regions[-1])
                process.kill()
            process.wait()

    def read(self, address: int, size: int) -> bytes:
        for start, data in self.regions:
            if start <= address < start + len(data):
                return data[address - start : address - start + size]
        return b""

    def word(self, address: int) -> int:
        return int.from_bytes(self.read(address, 8), "little")

    def find(self, pattern: bytes) -> Iterator[int]:
        for start, data in self.regions:
            yield from (start + match.start() for match in re.finditer(pattern, data))

    def pointers_to(self, address: int) -> Iterator[int]:
        return self.find(re.escape(struct.pack("<Q", address)))

    def heap_names(self) -> Iterator[tuple[int, str]]:
        """Each Go string on the heap that could name a gate, with the place of its header."""
        for start, data in self.heap:
            for match in re.finditer(rb"[\x03-\x60]\0{7}", data):
                at = match.start()
                if at % 8 == 0 and at > 0:
                    text = self.read(*struct.unpack_from("<QQ", data, at - 8))
                    if re.fullmatch(rb"[A-Z][A-Za-z0-9]+", text):
                        yield start + at, text.decode()


def gates(kubelet: str, usage: str, memory: Memory) -> Table:
    table = {}
    for name, stage, default in re.findall(r"(\w+)=true\|false \((\w+) - default=(\w+)\)", usage):
        table[name] = f"{stage.lower()}-{'on' if default == 'true' else 'off'}"
    # --help leaves out stable and deprecated gates. They share a map with the listed ones, so
    # take the names that lie near those in memory, and let the kubelet sort them out.
    names = list(memory.heap_names())
    if not table or not table.keys() <= {name for _, name in names}:
        raise SystemExit(f"{kubelet}: found no heap that holds the feature gates of its --help")
    near = {at // 256 + step for at, name in names if name in table for step in (-1, 0, 1)}
    unlisted = {name: "settable" for at, name in names if at // 256 in near and name not in table}
    for value in ("true", "false"):
        while open_gates := [name for name, state in unlisted.items() if state == "settable"]:
            wanted = ",".join(f"{name}={value}" for name in open_gates)
            said = run(kubelet, f"--feature-gates={wanted}", "--config=/nonexistent").stdout
            unknown = re.findall(r"unrecognized feature gate: (\w+)", said)
            locked = re.findall(r"gate (\w+) to \w+, feature is locked to (\w+)", said)
            if not unknown and not locked:
                assert "/nonexistent" in said, said
                break
            for name in unknown:
                unlisted.pop(name, None)
            for name, fixed in locked:
                unlisted[name] = f"locked-{'on' if fixed == 'true' else 'off'}"
    return table | unlisted


def config(memory: Memory) -> Table:
    """Walks Go's own description of KubeletConfiguration, as `reflect` would."""
    # A field's name is a flag byte, then the name and the tag, each after its length.
    # The length took two bytes before Go 1.17.
    tag = b'json:"staticPodPath,omitempty"'
    marker, width = next(
        (address, width)
        for width in (1, 2)
        for address in memory.find(
            re.escape(b"\3%bStaticPodPath%b%b" % ((13).to_bytes(width), (30).to_bytes(width), tag))
        )
    )

    def text(address: int) -> tuple[str, int]:
        size = int.from_bytes(memory.read(address, width))
        if width == 1 and size > 127:
            address, size = address + 1, size - 128 + (memory.read(address + 1, 1)[0] << 7)
        return memory.read(address + width, size).decode(), address + width + size

    def fields(go_type: int) -> Iterator[tuple[str, str, int]]:
        first, count = memory.word(go_type + 56), memory.word(go_type + 64)
        for field in range(first, first + 24 * count, 24):
            name, after = text(memory.word(field) + 1)
            tags = text(after)[0] if memory.read(memory.word(field), 1)[0] & 2 else ""
            key = re.search(r'json:"([^",]*)', tags)
            yield name, key[1] if key else name, memory.word(field + 8)

    def walk(go_type: int, path: str, optional: str = "") -> Iterator[tuple[str, str]]:
        kind = memory.read(go_type + 23, 1)[0] & 31
        if kind in GO_KINDS:
            yield path, optional + GO_KINDS[kind]
        elif kind == GO_POINTER:
            yield from walk(memory.word(go_type + 48), path, "*")
        elif kind in (GO_SLICE, GO_MAP):
            yield path, "list" if kind == GO_SLICE else "map"
            yield from walk(memory.word(go_type + (48 if kind == GO_SLICE else 56)), f"{path}.*")
        elif scalar := GO_SCALARS.get(tuple(name for name, _, _ in fields(go_type))):
            yield path, optional + scalar
        else:
            assert kind == 25, f"{path} is of Go's kind {kind}"
            if path:
                yield path, "struct"
            for _, key, member in fields(go_type):
                yield from walk(member, f"{path}.{key}".strip("."))

    # StaticPodPath is one of the struct's first fields, and the type points at the very first.
    root = next(
        pointer - 56
        for field in memory.pointers_to(marker)
        for before in (1, 2, 3)
        for pointer in memory.pointers_to(field - 24 * before)
        if memory.word(pointer + 8) == memory.word(pointer + 16) > 50
    )
    return dict(walk(root, ""))


def examine(kubelet: str) -> tuple[int, str, dict[str, Table]]:
    version = run(kubelet, "--version").stdout.split()[-1].lstrip("v")
    usage = run(kubelet, "--help").stdout
    memory = Memory(kubelet)
    tables = {
        "flags": flags(kubelet, usage),
        "gates": gates(kubelet, usage, memory),
        "config": config(memory),
        "ciphers": dict.fromkeys(re.findall(r"\bTLS_\w+", usage), "ok"),
    }
    print(version, {name: len(table) for name, table in tables.items()}, file=sys.stderr)
    return int(version.split(".")[1]), version, tables


def lines(by_minor: dict[int, Table]) -> Iterator[str]:
    """`NAME FIRST-LAST:WHAT...`, where a range runs over the minors that were examined."""
    for name in sorted({name for table in by_minor.values() for name in table}):
        states = [(minor, table.get(name)) for minor, table in by_minor.items()]
        runs = [(what, list(run)) for what, run in groupby(states, key=lambda state: state[1])]
        spans = (f"{run[0][0]}-{run[-1][0]}:{what}" for what, run in runs if what)
        yield f"{name} {' '.join(spans)}\n"


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    with ProcessPoolExecutor() as pool:
        kubelets = sorted(pool.map(examine, sys.argv[1:]), key=lambda kubelet: kubelet[0])
    if len({minor for minor, _, _ in kubelets}) < len(kubelets):
        raise SystemExit("give one kubelet for each minor")
    here = Path(__file__).parent
    (here / "versions.txt").write_text("".join(f"{version}\n" for _, version, _ in kubelets))
    for name in kubelets[0][2]:
        by_minor = {minor: tables[name] for minor, _, tables in kubelets}
        (here / f"{name}.txt").write_text("".join(lines(by_minor)))


if __name__ == "__main__":
    main()
