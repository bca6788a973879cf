"""All that the page shows, as data."""

from __future__ import annotations

import os
import time
from typing import TYPE_CHECKING, TypedDict

from clickgit.agent.guarded import claims
from clickgit.agent.guarded.approved_work import approved_work
from clickgit.agent.guarded.report import ContractReport
from clickgit.agent.reports import status_report
from clickgit.base.console import command_line
from clickgit.base.errors import Refusal
from clickgit.dashboard.history import History, history_of
from clickgit.git.repository import LOG, Repository
from clickgit.receipts.coverage import Judge
from clickgit.store import activity
from clickgit.store.journal import Event, Ran, Reused
from clickgit.store.tasks import latest_task
from clickgit.verify.context import Context, files_only
from clickgit.verify.known import KnownChecks
from clickgit.verify.shards.report import ShardReport

if TYPE_CHECKING:
    from clickgit.agent.reports import CheckReport
    from clickgit.decide.explain import ChangeReport
    from clickgit.store.activity import Running

NEVER_STARTED = "never started"
_SHOWN_AS = {"never run": NEVER_STARTED}
_RECENT_COMMITS = 12
_MOST_MAPPED = 200


class CheckView(TypedDict):
    label: str
    name: str | None
    state: str
    reason: str
    explanation: str
    flaky: bool
    changes: list[ChangeReport]
    shards: list[ShardReport]


class Touch(TypedDict):
    check: str
    shards: list[str]


class MapRow(TypedDict):
    input: str
    change: str
    touches: list[Touch]


class ContractView(ContractReport):
    plain_language: str
    must_hold: list[str]
    done_when: list[dict[str, str]]
    paths: list[str]


class EvidenceView(TypedDict):
    format: str
    version: int
    time: float
    workspace: str
    checks: list[CheckView]
    map: list[MapRow]
    contract: ContractView | None
    history: History


class Coverage(TypedDict):
    name: str
    covered: bool
    why: str


class CommitView(TypedDict):
    commit: str
    subject: str
    checks: list[Coverage]


def evidence_view(repository: Repository) -> EvidenceView:
    context = files_only(repository)
    known = KnownChecks(context)
    report = status_report(context, [], known)
    running = activity.running(context.private)
    last = {event.check: event for event in known.events}
    checks = [_check(it, last.get(it["id"]), running) for it in report["checks"]]
    listed = {it["id"] for it in report["checks"]}
    for run in running:  # a command's first run is in no journal yet
        is_new = not run["shard"] and run["check"] not in listed
        if is_new and (check := context.check(run["argv"], run["folder"])).id == run["check"]:
            checks.append(_first_run(check.label, _live_shards(check.label, running)))
    return {
        "format": "git-click-dashboard",
        "version": 1,
        "time": time.time(),
        "workspace": os.path.basename(repository.root),
        "checks": checks,
        "map": _evidence_map(checks),
        "contract": _contract(context, report["task"]["contract"] if report["task"] else None),
        "history": history_of(known),
    }


def _live_shards(label: str, running: list[Running]) -> dict[str, ShardReport]:
    """Those that are running. Each is labelled PARENT[id]."""
    own = (it["shard"] for it in running if it["shard"].startswith(f"{label}["))
    return {
        name: ShardReport(shard=name, state="running", explanation="", changes=[], seconds=None)
        for name in (it[len(label) + 1 : -1] for it in own)
    }


def _first_run(label: str, live: dict[str, ShardReport]) -> CheckView:
    return {
        "label": label,
        "name": None,
        "state": "running",
        "reason": "never-passed",
        "explanation": "",
        "flaky": False,
        "changes": [],
        "shards": list(live.values()),
    }


def _check(report: CheckReport, last: Event | None, running: list[Running]) -> CheckView:
    live = _live_shards(report["name"] or command_line(report["argv"]), running)
    state = _SHOWN_AS.get(report["state"], report["state"])
    if live or any(run["check"] == report["id"] for run in running):
        state = "running"
    elif state == "current" and isinstance(last, Reused):
        state = "reused"
    ran = set(last.ran) if isinstance(last, Ran) else set()
    for shard in report["shards"]:
        if shard["shard"] in live:
            shard["state"] = live.pop(shard["shard"])["state"]
        elif shard["state"] == "current" and shard["shard"] not in ran:
            shard["state"] = "reused"
        shard["state"] = _SHOWN_AS.get(shard["state"], shard["state"])
    return {
        "label": report["check"],
        "name": report["name"],
        "state": state,
        "reason": report["reason"],
        "explanation": report["explanation"],
        "flaky": report["flaky"],
        "changes": report["changes"],
        "shards": [*report["shards"], *live.values()],
    }


def _evidence_map(checks: list[CheckView]) -> list[MapRow]:
    """From each changed input to what it touches."""
    rows: dict[str, MapRow] = {}
    for check in checks:
        touches: dict[str, Touch] = {}
        of_shards = [(it, [shard["shard"]]) for shard in check["shards"] for it in shard["changes"]]
        for change, shards in [*((it, []) for it in check["changes"]), *of_shards]:
            name = change["input"]
            row = rows.setdefault(name, MapRow(input=name, change=change["change"], touches=[]))
            if name not in touches:
                touches[name] = Touch(check=check["label"], shards=[])
                row["touches"].append(touches[name])
            touches[name]["shards"] += shards
    return [rows[name] for name in sorted(rows)[:_MOST_MAPPED]]


def _contract(context: Context, report: ContractReport | None) -> ContractView | None:
    task = latest_task(context.private, context.repository.root)
    ledger = claims.view(context.private, task["session"]) if task else None
    if not (report and ledger and (contract := ledger["contract"])):
        return None
    document = contract["document"]
    return {
        **report,
        "plain_language": document["plain_language"],
        "must_hold": document["must_hold"],
        "done_when": document["verification"]["done_when"],
        "paths": document["boundary"].get("paths") or [],
    }


def coverage_view(repository: Repository) -> list[CommitView]:
    """Of the recent commits, newest first. Nothing is run, signed or stored."""
    if not repository.resolve("HEAD^{commit}"):
        return []
    judge, found = Judge(repository, read_only=True, approved_work=approved_work), []
    log = repository.git_text(*LOG, "--first-parent", f"-{_RECENT_COMMITS}", "-z", "--format=%H %s")
    for oid, _, subject in (row.partition(" ") for row in log.split("\0") if row):
        try:
            findings = [it for commit in judge.commits([oid]) for it in judge.findings(commit)]
            checks = [Coverage(name=it.name, covered=it.covered, why=it.why) for it in findings]
        except Refusal as refusal:
            checks = [Coverage(name="(policy)", covered=False, why=str(refusal))]
        found.append(CommitView(commit=oid[:12], subject=subject, checks=checks))
    return found
