#!/usr/bin/env python3
"""Holds nodevet's command line against the real systemd's, on seeded awkward units.

Run it inside a lab node that has no kubelet: expansion.py SEED COUNT
"""

import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

UNIT = Path("/etc/systemd/system/kubelet.service")
DROP_INS = [
    Path(directory, name)
    for directory in (f"{UNIT}.d", "/usr/lib/systemd/system/kubelet.service.d")
    for name in ("10-a.conf", "20-b.conf")
]
FILES = [Path("/etc/expansion/1.env"), Path("/etc/expansion/2.env")]
SHOW, SEEN = Path("/usr/local/bin/show"), Path("/run/expansion")
FLAG, HIDDEN = "--provider-id=", "[hidden]"
# The flags' values and whether there are other words; None if systemd starts nothing.
Start = tuple[list[str], bool] | None
# What may stand inside a word. Plain letters come most often.
PIECES = [
    *"xyzxyzxyz", *"\"'\\$%#;=", " ", "\t", "é", '"a b"', "'c d'", "\\\\", '\\"', "\\ ", "\\x41", "\\q", "\\s",
    "$$", "$A", "${A}", "${B}", "${C}", "${A:-d}", "${", "%%", "%n", "%H", "%,", "\\\n", "\\\n# note\n",
]  # fmt: skip


def flags(rng: random.Random) -> str:
    words = [FLAG + "".join(rng.choices(PIECES, k=rng.randint(0, 2))) for _ in range(rng.randint(1, 2))]
    return rng.choice([" ", "  ", " \\\n  "]).join(words)


def quoted(rng: random.Random, text: str) -> str:
    return rng.choice(["{}", '"{}"', "'{}'", '"{}" ']).format(text)


def start(rng: random.Random) -> str:
    words = rng.choices(["$A", "$B", '"$C"', "${A}", flags(rng), quoted(rng, flags(rng))], k=4)
    return f"ExecStart={rng.choice(['', '', '', '-', ':'])}{SHOW} kubelet {' '.join(words)}"


def setting(rng: random.Random) -> str:
    name = rng.choice("ABC")
    return rng.choice(
        [
            f"Environment={quoted(rng, f'{name}={flags(rng)}')}",
            f"Environment={name}={quoted(rng, flags(rng))}",
            f"EnvironmentFile={rng.choice(['-', ''])}{rng.choice([*FILES, '/etc/expansion/*.env'])}",
            f"EnvironmentFile=-{rng.choice(FILES)}",
            f"ExecStart=\n{start(rng)}",
            rng.choice(["Environment=", "EnvironmentFile=", f"UnsetEnvironment={name}", start(rng)]),
            rng.choice(["# note \\", "; note", "", "[Unit]", "[Service] ", "[Service", "stray"]),
        ]
    )


def assignment(rng: random.Random) -> str:
    lead = rng.choice(["", "", "", "", " ", "export ", "#", "# note \\\n"])
    return f"{lead}{rng.choice('ABC')}{rng.choice(['=', '=', ' = '])}{quoted(rng, flags(rng))}"


def save(rng: random.Random, path: Path, lines: list[str]) -> None:
    text = rng.choice([""] * 9 + ["\ufeff"]) + "\n".join(lines) + rng.choice(["\n", "\n", ""])
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.replace("\n", rng.choice(["\n"] * 5 + ["\r\n"])).encode())


def lay_out(rng: random.Random) -> None:
    for directory in {path.parent for path in DROP_INS + FILES}:
        shutil.rmtree(directory, ignore_errors=True)
    save(rng, UNIT, ["[Service]", f"EnvironmentFile=-{FILES[0]}", start(rng), setting(rng)])
    for path in rng.sample(DROP_INS, rng.randint(0, 3)):
        save(rng, path, ["[Service]", *(setting(rng) for _ in range(rng.randint(0, 3)))])
    for path in rng.sample(FILES, rng.choice([1, 2, 2])):
        save(rng, path, [assignment(rng) for _ in range(rng.randint(1, 4))])


def call(*command: str) -> str:
    return subprocess.run(command, check=False, capture_output=True, text=True).stdout


def real() -> Start:
    SEEN.unlink(missing_ok=True)
    for verb in (["daemon-reload"], ["reset-failed"], ["start", "kubelet"]):
        call("systemctl", *verb)
    while call("systemctl", "is-active", "kubelet").strip() == "active":
        time.sleep(0.01)
    if not SEEN.exists():
        return None
    words = SEEN.read_bytes().decode().split("\0")[1:-1]
    values = [word.removeprefix(FLAG) for word in words if word.startswith(FLAG)]
    return values, len(values) < len(words)


def foretold() -> Start:
    facts = json.loads(call("nodevet", "facts", "--root", "/", "--kubelet-version", "1.34"))
    command = facts["kubelet"]["next"].get("command")
    if command is None:
        return None
    return [flag["value"] for flag in command["flags"]], "strays" in command


def agree(truth: Start, forecast: Start) -> bool:
    """nodevet hides the end of a value that has swallowed another flag, which may be a secret."""
    if truth is None or forecast is None:
        return truth == forecast
    pairs = list(zip(truth[0], forecast[0]))
    same = (a == b or (b.endswith(HIDDEN) and a.startswith(b.removesuffix(HIDDEN))) for a, b in pairs)
    return len(truth[0]) == len(forecast[0]) and truth[1] == forecast[1] and all(same)


def main() -> int:
    seed, count = map(int, sys.argv[1:])
    SHOW.write_text(f"#!/bin/sh\nprintf '%s\\0' \"$@\" >{SEEN}\n")
    SHOW.chmod(0o755)
    wrong = refused = 0
    for trial in range(count):
        lay_out(random.Random(f"{seed}/{trial}"))
        truth, forecast = real(), foretold()
        refused += truth is None
        if not agree(truth, forecast):
            wrong += 1
            print(f"trial {trial}: systemd {truth}, nodevet {forecast}")
            for path in filter(Path.exists, [UNIT, *DROP_INS, *FILES]):
                print(f"    {path}: {path.read_bytes()!r}")
    print(f"{count - wrong} of {count} agree; systemd refused to start {refused}")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
