"""The benchmark's measurements. `benches/run` starts this inside a lab node."""

import json
import os
import signal
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

NODEVET_PORT, EXPORTER_PORT = 9737, 9100
CONFIG = Path("/etc/nodevet/config.toml")
MONITRC = """set daemon 1
set statefile /run/monit.state
set idfile /run/monit.id
set pidfile /run/monit.pid
check program node with path /usr/local/bin/check-by-hand
  if status != 0 then alert
"""


def sh(script: str) -> str:
    return subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout


def pid(unit: str) -> int:
    return int(sh(f"systemctl show --value --property=MainPID {unit}"))


def status(unit: str, key: str) -> int:
    lines = Path(f"/proc/{pid(unit)}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{key}:"))


def cpu_ms(unit: str) -> float:
    """Of the unit's whole control group, so with children."""
    stat = next(Path("/sys/fs/cgroup").glob(f"**/{unit}.service/cpu.stat"))
    return int(stat.read_text().split("usage_usec")[1].split()[0]) / 1000


def scrape(port: int) -> bytes:
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"GET /metrics HTTP/1.1\r\nHost: node\r\nConnection: close\r\n\r\n")
        reply = b"".join(iter(lambda: connection.recv(1 << 20), b""))
    assert reply.startswith(b"HTTP/1.1 200"), reply[:100]
    return reply


def scrape_ms(port: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        scrape(port)
        return (time.perf_counter() - start) * 1000

    return statistics.median(once() for _ in range(200))


def check_ms(peer: str, rounds: int, each: int) -> tuple[float, float]:
    """The medians of `--check` and of its peer. They take turns, so that a noisy minute slows both.

    A command that fails, as a check with a failure or an `unknown` does, ends the benchmark.
    """
    times: tuple[list[float], list[float]] = [], []
    for _ in range(rounds):
        sh(f"""hyperfine -N --style none -w {each // 10} -r {each} --export-json /tmp/times.json \
            'nodevet --check' {peer} 2>/dev/null""")
        for own, result in zip(times, json.loads(Path("/tmp/times.json").read_text())["results"], strict=True):
            own.extend(result["times"])
    return statistics.median(times[0]) * 1000, statistics.median(times[1]) * 1000


def restart_nodevet(config: str) -> None:
    CONFIG.parent.mkdir(exist_ok=True)
    CONFIG.write_text(config)
    sh("systemctl restart nodevet; sleep 1")


def runs() -> int:
    return int(scrape(NODEVET_PORT).split(b"\nnodevet_runs_total ")[1].split()[0])


def edit_to_journal_ms(edits: int = 200) -> list[float]:
    """From before the write until journald's own timestamp of the entry for the check."""
    starts = []
    for edit in range(edits):
        starts.append(time.time())
        Path("/etc/default/kubelet").write_text("KUBELET_EXTRA_ARGS=" + ("\n" if edit % 2 else "--wrong\n"))
        time.sleep(0.3)
    entries = sh("journalctl --output=json NODEVET_CHECK=kubelet.args").splitlines()
    ends = [int(json.loads(entry)["__REALTIME_TIMESTAMP"]) / 1e6 for entry in entries]
    return sorted((end - start) * 1000 for start, end in zip(starts, ends, strict=True))


def row(what: str, unit: str, ours: float, peer: str, theirs: float) -> None:
    print(f"| {what} | {ours:.2f} {unit} | {peer} {theirs:.2f} {unit} | {theirs / ours:.1f}× |", flush=True)


def peers() -> None:
    print("| | nodevet | peer | peer ÷ nodevet |\n| --- | --- | --- | --- |")
    restart_nodevet('interval = "1s"')
    Path("/lab/monitrc").write_text(MONITRC)
    sh(f"""chmod 600 /lab/monitrc
        systemd-run --quiet --unit=monit monit -I -c /lab/monitrc
        systemd-run --quiet --unit=exporter prometheus-node-exporter --web.listen-address=127.0.0.1:{EXPORTER_PORT}
        sleep 5""")
    before = cpu_ms("nodevet"), cpu_ms("monit")
    time.sleep(60)
    row("CPU a run", "ms", (cpu_ms("nodevet") - before[0]) / 60, "monit", (cpu_ms("monit") - before[1]) / 60)
    row("a scrape", "ms", scrape_ms(NODEVET_PORT), "node_exporter", scrape_ms(EXPORTER_PORT))
    for what, key in [("resident memory", "VmRSS"), ("private memory", "RssAnon")]:
        for peer, unit in [("node_exporter", "exporter"), ("monit", "monit")]:
            row(what, "MiB", status("nodevet", key) / 1024, peer, status(unit, key) / 1024)
    sh("systemctl stop monit exporter")
    restart_nodevet('interval = "1h"')
    for peer, rounds in [("check-by-hand", 15), ("whole-job", 3)]:
        ours, theirs = check_ms(peer, rounds, each=20)
        row("`--check`", "ms", ours, peer, theirs)
    ours, theirs = (os.path.getsize(f"/usr/bin/{name}") / 1e6 for name in ("nodevet", "prometheus-node-exporter"))
    row("the binary", "MB", ours, "node_exporter", theirs)
    delays = edit_to_journal_ms()
    p50, p99 = statistics.median(delays), delays[len(delays) * 99 // 100 - 1]
    print(f"| an edit, until the journal has it | {p50:.0f} ms, p99 {p99:.0f} ms | | |")


def grow(start: int, end: int) -> None:
    """Adds a busy node's worth of each kind of input for every step."""
    sh(f"""mkdir -p /etc/systemd/system/kubelet.service.d /etc/watched
        for i in $(seq {start * 300 + 1} {end * 300}); do sleep 1h >/dev/null 2>&1 & done
        for i in $(seq {start * 30 + 1} {end * 30}); do
          echo "link add veth$i up type veth peer name pod$i"; echo "link set pod$i up"
        done | ip -batch -
        for i in $(seq {start * 20 + 1} {end * 20}); do echo "key: $i" >/etc/watched/$i.yaml; done
        for i in $(seq {start * 5 + 1} {end * 5}); do
          printf '[Service]\\nEnvironment=V%s=1\\n' $i >/etc/systemd/system/kubelet.service.d/50-$i.conf
          nmcli connection add type ethernet con-name spare$i ifname spare$i autoconnect no
        done >/dev/null
        for i in $(seq {start * 100 + 1} {end * 100}); do mkdir -p /mnt/$i; mount -t tmpfs volume /mnt/$i; done
        for i in $(seq {start * 2 + 1} {end * 2}); do
          echo "volume /mnt/$i tmpfs defaults 0 0" >>/etc/fstab
          mkdir -p /boot /lib/modules/6.1.0-$i; truncate -s 8M /boot/{{vmlinuz,initrd.img}}-6.1.0-$i
        done
        systemctl daemon-reload; systemctl restart kubelet; sleep 35""")


def scale() -> None:
    print("| input | `--check` | whole-job | daemon's CPU a run | daemon's private memory |")
    print("| --- | --- | --- | --- | --- |")
    # As on a real node, NetworkManager leaves the pods' interfaces alone.
    unmanaged = "[keyfile]\nunmanaged-devices=interface-name:veth*;interface-name:pod*\n"
    Path("/etc/NetworkManager/conf.d/pods.conf").write_text(unmanaged)
    sh("systemctl restart NetworkManager")
    for start, end in [(0, 1), (1, 10)]:
        grow(start, end)
        sh("systemctl stop nodevet; rm -rf /var/lib/nodevet")
        restart_nodevet('interval = "1s"\ndrift.extra_paths = ["/etc/watched/*"]')
        time.sleep(3)
        cpu, count = cpu_ms("nodevet"), runs()
        time.sleep(15)
        per_run, private = (cpu_ms("nodevet") - cpu) / (runs() - count), status("nodevet", "RssAnon") / 1024
        sh("systemctl stop nodevet")
        ours, theirs = check_ms("whole-job", rounds=2, each=5)
        print(f"| {end}× | {ours:.0f} ms | {theirs:.0f} ms | {per_run:.0f} ms | {private:.2f} MiB |", flush=True)


def fleet() -> None:
    """Reports of this node under 5,000 names, every tenth with a fault. jq only counts a verdict."""
    check = "nodevet --check --format json || true"
    healthy = sh(check)
    faulty = sh(f"echo KUBELET_EXTRA_ARGS=--wrong >/etc/default/kubelet; {check}; : >/etc/default/kubelet")
    os.mkdir("/lab/reports")
    print("| reports | `nodevet fleet` | jq |\n| --- | --- | --- |")
    for start, end in [(0, 5000), (5000, 50_000)]:
        for number in range(start, end):
            report = (healthy if number % 10 else faulty).replace("node1", f"node{number}")
            Path(f"/lab/reports/{number}").write_text(report)
        cells = []
        for command in ["nodevet fleet .", "jq -n 'reduce inputs.verdict.reboot as $v ({}; .[$v] += 1)' *"]:
            script = f"cd /lab/reports; /usr/bin/time -qo /tmp/cost -f '%e %M' {command} >/dev/null || :; cat /tmp/cost"
            seconds, kib = sorted(tuple(map(float, sh(script).split())) for _ in range(3))[1]
            cells.append(f"{seconds:.2f} s, {kib / 1024:.0f} MiB")
        print(f"| {end:,} | {' | '.join(cells)} |", flush=True)


def soak() -> None:
    print("| runs | resident | private | threads | descriptors |\n| --- | --- | --- | --- | --- |")
    restart_nodevet('interval = "1h"')
    sh("systemctl set-property --runtime nodevet CPUQuota=")
    daemon = pid("nodevet")
    for goal in (1000, 10_000, 50_000, 100_000):
        while runs() < goal:
            for _ in range(50):
                os.kill(daemon, signal.SIGHUP)  # Each reload ends in a run.
                time.sleep(0.002)
        time.sleep(5)
        memory = " | ".join(f"{status('nodevet', key) / 1024:.2f} MiB" for key in ("VmRSS", "RssAnon"))
        descriptors = len(os.listdir(f"/proc/{daemon}/fd"))
        print(f"| {goal:,} | {memory} | {status('nodevet', 'Threads')} | {descriptors} |", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:]:
        {"peers": peers, "scale": scale, "fleet": fleet, "soak": soak}[part]()
