"""The part of boots.py that scores nodevet and its peers against the recorded reboots."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from boot_machine import Edit
from boot_reboot import PEERS
from health import Report, alarms

ON_FAILURES = ["foretold", "only warned", "unknown", "wrong cause", "missed"]
ON_HARMLESS = ["quiet", "warned", "undecided", "false alarm"]


@dataclass(frozen=True)
class Opinion:
    """A verdict, with what was said beyond what is said of the stock machine."""

    verdict: str
    failures: list[str]
    warnings: list[str]


def findings(report: Report, status: str) -> list[str]:
    return [
        " ".join(str(finding.get(part) or "") for part in ("message", "file", "fix"))
        for check in report["checks"]
        for finding in check["findings"]
        if finding["status"] == status
    ]


def nodevet_opinion(report: Report, stock: Report) -> Opinion:
    def new(status: str) -> list[str]:
        return [text for text in findings(report, status) if text not in findings(stock, status)]

    return Opinion(report["verdict"]["reboot"], new("fail"), new("warn"))


def peer_opinion(answer: dict[str, Any]) -> Opinion:
    # The exit code alone will not do: systemd-analyze fails the stock machine, which has no manual pages.
    if answer["exit"] and answer["lines"]:
        return Opinion("fail", answer["lines"], [])
    return Opinion("pass", [], answer["lines"])


def judge(edit: Edit, works: bool, opinion: Opinion) -> str:
    said = opinion.failures + opinion.warnings
    if works:
        return {"fail": "false alarm", "unknown": "undecided"}.get(opinion.verdict, "warned" if said else "quiet")
    if opinion.verdict == "fail" and any(map(edit.is_named_in, opinion.failures)):
        return "foretold"
    if any(map(edit.is_named_in, said)):
        return "only warned"
    return {"fail": "wrong cause", "unknown": "unknown"}.get(opinion.verdict, "missed")


def summarize(edits: list[Edit], truth: dict[str, Any], reports: dict[str, Report]) -> bool:
    """Prints the scores. False on a false alarm, or on a miss that is not marked as known."""
    tallies = {judged: Counter[str]() for judged in ["nodevet", *PEERS]}
    passed = True
    for edit in edits:
        record, report = truth[edit.name], reports[edit.name]
        for peer in PEERS:
            tallies[peer][judge(edit, record["works"], peer_opinion(record["peers"][peer]))] += 1
        outcome = judge(edit, record["works"], nodevet_opinion(report, reports["stock"]))
        tallies["nodevet"][outcome] += 1
        if outcome == "foretold" and edit.missed:
            print(f"no longer missed: {edit.name}\n")
        if outcome in ("foretold", "quiet"):
            continue
        passed &= outcome != "false alarm" if record["works"] else bool(edit.missed)
        known = f" (known: {edit.missed})" if edit.missed else ""
        news = [alarm for alarm in alarms(report) if alarm not in alarms(reports["stock"])]
        print(f"{outcome}: {edit.name}{known}", f"truth: {record.get('evidence', 'works')}", *news, sep="\n  ")
        print()
    harmless = sum(truth[edit.name]["works"] for edit in edits)
    for title, outcomes in [(f"{len(edits) - harmless} failures", ON_FAILURES), (f"{harmless} harmless", ON_HARMLESS)]:
        print(f"{title:16}" + "".join(f"{outcome:>13}" for outcome in outcomes))
        for judged, tally in tallies.items():
            print(f"{judged:16}" + "".join(f"{tally[outcome]:13}" for outcome in outcomes))
        print()
    print(f"reboot verdict on the stock machine: {reports['stock']['verdict']['reboot']}")
    return passed and reports["stock"]["verdict"]["reboot"] != "fail"
