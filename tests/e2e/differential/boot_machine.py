"""The edits of boots.py, and the virtual machine that they are made on."""

import hashlib
import os
import subprocess
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from health import HERE, run

VM = HERE.parent / "lab/vm"
# A busy host slows a machine down many times over, so a timeout is only the last resort.
PATIENT = os.environ | {"VM_WAIT": os.environ.get("VM_WAIT", "900"), "VM_PATIENCE": "120"}


@dataclass(frozen=True)
class Edit:
    name: str
    script: str
    cause: list[str] = field(default_factory=list)
    proof: str = ""
    missed: str = ""

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.script.encode()).hexdigest()[:12]

    def is_named_in(self, text: str) -> bool:
        return any(word.lower() in text.lower() for word in self.cause)


STOCK = Edit("stock", "")


def load_edits(batch: int) -> list[Edit]:
    tables = tomllib.loads((HERE / f"boot_edits_{batch}.toml").read_text())
    return [Edit(name, **table) for name, table in tables.items()]


@dataclass(frozen=True)
class Machine:
    name: str

    def attempt(self, verb: str, *args: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [VM, verb, self.name, *args],
            env=PATIENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )

    def do(self, verb: str, *args: str | Path) -> str:
        done = self.attempt(verb, *args)
        if done.returncode:
            raise RuntimeError(f"vm {verb}: exit {done.returncode}\n{done.stdout}{done.stderr}")
        return done.stdout

    def ask(self, script: str) -> str:
        """What a script prints, whether or not it succeeds."""
        return self.attempt("run", "sh", "-c", script).stdout.strip()

    def make(self, edit: Edit) -> None:
        self.do("run", "bash", "-euc", edit.script)


@contextmanager
def working_machine(edit: Edit) -> Iterator[Machine]:
    machine = Machine(f"boots-{os.getpid()}-{edit.digest}")
    try:
        machine.do("up")
        yield machine
    finally:
        run(VM, "down", machine.name)
