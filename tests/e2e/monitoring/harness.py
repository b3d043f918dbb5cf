"""A real Prometheus with the shipped scrape config and rules, and the dashboard's queries."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parents[3]
SHIPPED = PROJECT / "packaging" / "prometheus"
DASHBOARD = json.loads((PROJECT / "packaging" / "grafana" / "nodevet.json").read_text())


def within(seconds: float, what: str | Callable[[], str], holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            sys.exit(f"not within {seconds} s: {what() if callable(what) else what}")
        time.sleep(0.5)


@dataclass
class Server:
    """A program that serves HTTP on loopback. `prefix` enters its network namespace, if any."""

    address: str
    prefix: Sequence[str] = ()

    def get(self, path: str, **parameters: str) -> str:
        """The reply's body; nothing if the server does not answer."""
        pairs = [word for k, v in parameters.items() for word in ("--data-urlencode", f"{k}={v}")]
        curl = ["curl", "--silent", "--get", "--noproxy", "*", "--max-time", "120", *pairs]
        command = [*self.prefix, *curl, f"http://{self.address}{path}"]
        return subprocess.run(command, check=False, capture_output=True, text=True).stdout

    @contextmanager
    def running(self, program: str, *flags: str) -> Iterator[None]:
        ours = [f"--web.listen-address={self.address}", "--log.level=error"]
        with subprocess.Popen([*self.prefix, program, *ours, *flags]) as process:
            try:
                within(60, f"{program} is ready", lambda: re.search("is Ready|^OK", self.get("/-/ready")))
                yield
            finally:
                process.kill()


class Prometheus(Server):
    @contextmanager
    def scraping(
        self, folder: Path, targets: list[Any], interval: int, alertmanager: Server | None = None
    ) -> Iterator[None]:
        """Scrapes and evaluates every `interval` seconds. With an Alertmanager, alerts do not wait."""
        config = (SHIPPED / "scrape.yml").read_text()
        rules = (SHIPPED / "nodevet.rules.yml").read_text()
        if alertmanager:
            config += f"alerting: {{alertmanagers: [{{static_configs: [{{targets: ['{alertmanager.address}']}}]}}]}}\n"
            rules = re.sub(r"for: \w+", "for: 0s", rules)
        for name, text in [("prometheus.yml", config), ("nodevet.rules.yml", rules)]:
            (folder / name).write_text(text.replace("interval: 1m", f"interval: {interval}s"))
        (folder / "nodevet.targets.yml").write_text(json.dumps(targets))
        flags = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
        with self.running("prometheus", *flags):
            yield

    def api(self, path: str, **parameters: str) -> Any:
        reply = json.loads(self.get(f"/api/v1/{path}", **parameters))
        if reply["status"] != "success":
            sys.exit(f"{path} {parameters}: {reply['error']}")
        return reply["data"]

    def query(self, expr: str) -> list[Any]:
        return list(self.api("query", query=expr)["result"])

    def panels(self, instance: str) -> Iterator[tuple[str, list[Any], float]]:
        """Each panel's title, its rows, and the seconds that its query took."""

        def fill(text: str) -> str:
            return text.replace("$cluster", ".*").replace("$instance", instance)

        for variable in DASHBOARD["templating"]["list"]:
            found = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"])
            if found and not self.api(f"label/{found[2]}/values", **{"match[]": fill(found[1])}):
                sys.exit(f"the variable {variable['name']} has no value")
        for panel in DASHBOARD["panels"]:
            for target in panel.get("targets", []):
                now, started, expr = time.time(), time.monotonic(), fill(target["expr"])
                if target.get("instant"):
                    rows = self.query(expr)
                else:
                    span = {"start": str(now - 6 * 3600), "end": str(now), "step": "60"}
                    rows = self.api("query_range", query=expr, **span)["result"]
                seconds = time.monotonic() - started
                for transformation in panel.get("transformations", [])[:1]:
                    # A node that uses no cloud has no such label.
                    columns = set(transformation["options"]["include"]["names"]) - {"Value", "cloud_provider"}
                    if any(columns - set(row["metric"]) for row in rows):
                        sys.exit(f"{panel['title']}: a row lacks one of {columns}")
                yield panel["title"], rows, seconds
