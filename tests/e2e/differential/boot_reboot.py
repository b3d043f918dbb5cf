"""The part of boots.py that reboots a machine, and finds out what became of it.

A failure counts only with evidence from the machine. A timeout is an error, and is not recorded.
"""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable
from typing import Any

from boot_machine import PATIENT, VM, Edit, Machine

PEERS = {"findmnt": "findmnt --verify", "systemd-analyze": "systemd-analyze verify default.target"}
UNITS = ["containerd", "kubelet", "kube-proxy"]
STILL_WORKS = """systemctl is-active containerd && systemctl is-active kubelet &&
curl -fsS -m 60 http://127.0.0.1:10248/healthz && curl -fksS -m 60 https://192.0.2.1:6443/livez"""
DEAD_END = re.compile(r"(emergency|rescue) mode|grub( rescue)?>|Enter username|Kernel panic|\(initramfs\)")
CONSOLE_ERROR = re.compile(r"error: |FAILED|TIME |DEPEND|ALERT")
ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
FATAL = re.compile(r"^([EF]\d{4} |panic|containerd:|Error)|level=fatal|Failed (at step|to load env)|ependency|cycle")
# What the unedited node logs too, and what a busy host causes.
ROUTINE = re.compile("RuntimeConfig from|Eviction manager|Skipping pod sync|Image garbage|[Dd]eadline|[Tt]imeout")
# How often the kubelet must log an error before it counts as lasting.
LASTING = {
    "Unable to register node with API server": 6,
    'Error syncing pod.*pod="default/server-': 3,
    # Once for each of the two pods, which are not started again.
    "Error syncing pod.*RunContainerError": 2,
}
UNANSWERED_TRIES = 8


def ask_peers(machine: Machine) -> dict[str, Any]:
    answers = {peer: machine.attempt("run", "sh", "-c", f"{command} 2>&1") for peer, command in PEERS.items()}
    if errors := "".join(answer.stderr for answer in answers.values()):
        raise RuntimeError(errors)
    return {peer: {"exit": done.returncode, "lines": done.stdout.splitlines()} for peer, done in answers.items()}


def beyond(answers: dict[str, Any], stock: dict[str, Any]) -> dict[str, Any]:
    return {
        peer: answer | {"lines": [line for line in answer["lines"] if line and line not in stock[peer]["lines"]]}
        for peer, answer in answers.items()
    }


class Watch:
    """Looks for evidence that a machine has failed for good."""

    def __init__(self, machine: Machine, edit: Edit) -> None:
        self.machine, self.edit = machine, edit
        self.restarts_at_boot: dict[str, int] = {}
        self.early_tries: int | None = None

    def console(self) -> str | None:
        lines = [line.strip() for line in ESCAPE.sub("", self.machine.attempt("console").stdout).splitlines()]
        ends = [line for line in lines if DEAD_END.search(line)]
        return " | ".join([*filter(CONSOLE_ERROR.search, lines)][:2] + ends[:1]) if ends else None

    def node(self) -> str | None:
        return self.route() or self.services() or self.kubelet() or self.traffic()

    def errors(self, unit: str) -> list[str]:
        log = self.machine.ask(f"journalctl --boot --quiet --all --output=cat --lines=300 --unit={unit}")
        return [line for line in log.splitlines() if FATAL.search(line) and not ROUTINE.search(line)]

    def route(self) -> str | None:
        question = "ip route get 192.0.2.1 2>&1 || ip -brief address"
        if "unreachable" not in self.machine.ask(question):
            return None
        # networkd may still be at work, if nothing made the boot wait for it.
        time.sleep(30)
        answer = self.machine.ask(question)
        return f"no route to the API server: {answer}" if "unreachable" in answer else None

    def services(self) -> str | None:
        shown = self.machine.ask(f"systemctl show --property=SubState,NRestarts,Job {' '.join(UNITS)}")
        for unit, block in zip(UNITS, shown.split("\n\n") if shown else [], strict=False):
            state = dict(re.findall("(.+)=(.*)", block))
            restarts = int(state["NRestarts"])
            if state["SubState"] in ("dead", "failed") and not state.get("Job"):
                return " ".join([f"{unit} is {state['SubState']} after the boot", *self.errors(unit)[-1:]])
            if restarts >= self.restarts_at_boot.setdefault(unit, restarts) + 2 and (errors := self.errors(unit)):
                return f"{unit} restarted {restarts} times: {errors[-1]}"
        return None

    def kubelet(self) -> str | None:
        errors = self.errors("kubelet")
        for error, times in LASTING.items():
            found = [line for line in errors if re.search(error, line)]
            if len(found) >= times:
                return f"{len(found)} times: {found[-1]}"
        return None

    def traffic(self) -> str | None:
        """Lost packets leave no log, so this needs the edit's proof. Tries count once the Service has its rule."""
        if not self.edit.proof:
            return None
        tries = self.machine.ask("grep -ho 'no answer.*' /var/log/pods/default_client-*/*/*.log").splitlines()
        if tries and self.early_tries is None and self.machine.ask("iptables -t nat -S | grep 'probe.*DNAT'"):
            self.early_tries = len(tries)
        if self.early_tries is None or len(tries) < self.early_tries + UNANSWERED_TRIES:
            return None
        return f"a pod has {tries[-1]} in {len(tries)} tries" if self.machine.ask(self.edit.proof) else None


def watch_step(machine: Machine, evidence: Callable[[], str | None], pause: int, verb: str, *args: str) -> str | None:
    """Runs `vm VERB` until it succeeds, or until there is evidence that it never will."""
    with subprocess.Popen(
        [VM, verb, machine.name, *args],
        env=PATIENT | {"VM_POLL": "4", "VM_SHIFT": "0"},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as step:
        try:
            while True:
                try:
                    _, complaint = step.communicate(timeout=pause)
                except subprocess.TimeoutExpired:
                    if found := evidence():
                        return found
                    continue
                if step.returncode == 0:
                    return None
                if found := evidence():
                    return found
                raise RuntimeError(f"no evidence, so not recorded: {complaint}")
        finally:
            if step.poll() is None:
                os.killpg(step.pid, signal.SIGKILL)


def reboot(machine: Machine, edit: Edit) -> dict[str, Any]:
    machine.do("run", "sh", "-c", STILL_WORKS)
    watch = Watch(machine, edit)
    if evidence := watch_step(machine, watch.console, 4, "reboot", "--force"):
        return {"works": False, "step": "boot", "evidence": evidence}
    if evidence := watch.services() or watch_step(machine, watch.node, 25, "works"):
        outcome = {"works": False, "step": "node", "evidence": " ".join(evidence.split())[:700]}
        return outcome | ({"proof": machine.ask(edit.proof)[:400]} if edit.proof else {})
    return {"works": True}
