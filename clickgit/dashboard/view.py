"""All that the page shows, as data."""

from __future__ import annotations

import os
import time
from typing import Any

from clickgit.agent.guarded import claims
from clickgit.agent.guarded.approved_work import approved_work
from clickgit.agent.reports import status_report
from clickgit.base.errors import Refusal
from clickgit.dashboard.history import history_of
from clickgit.git.repository import LOG, Repository
from clickgit.receipts.coverage import Judge
from clickgit.store import activity
from clickgit.store.journal import Event, Ran, Reused
from clickgit.store.tasks import latest_task
from clickgit.verify.context import Context, files_only
from clickgit.verify.known import KnownChecks

Json = dict[str, Any]

NEVER_STARTED = "never started"
_RECENT_COMMITS = 12
_MOST_MAPPED = 200


def evidence_view(repository: Repository) -> Json:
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
            checks.append(_check(_unknown(check.label, check.id), None, running))
    return {
        "format": "git-click-dashboard",
        "version": 1,
        "time": time.time(),
        "workspace": os.path.basename(repository.root),
        "checks": checks,
        "map": _evidence_map(checks),
        "contract": _contract(context, report["task"]),
        "history": history_of(known),
    }


def _unknown(label: str, check_id: str) -> Json:
    blank: Json = {"name": None, "state": "never run", "reason": "never-passed", "flaky": False}
    return blank | {"check": label, "id": check_id, "explanation": "", "changes": [], "shards": []}


def _check(report: Json, last: Event | None, running: list[Json]) -> Json:
    own = [run for run in running if run["check"] == report["id"]]
    prefix = report["check"].partition(" (in ")[0] + "["
    live = {
        it["shard"][len(prefix) : -1]: "running" for it in running if it["shard"].startswith(prefix)
    }
    live |= {name: state for run in own for name, state in run["shards"].items()}
    state = report["state"].replace("never run", NEVER_STARTED)
    if own or live:
        state = "running"
    elif state == "current" and isinstance(last, Reused):
        state = "reused"
    shards = {it["shard"]: it for it in report["shards"]}
    for name in live.keys() - shards.keys():
        shards[name] = {
            "shard": name,
            "state": "",
            "explanation": "",
            "changes": [],
            "seconds": None,
        }
    ran = set(last.ran) if isinstance(last, Ran) else set()
    for name, shard in shards.items():
        settled = "reused" if shard["state"] == "current" and name not in ran else shard["state"]
        shard["state"] = live.get(name, settled).replace("never run", NEVER_STARTED)
    return {
        "label": report["check"],
        "name": report["name"],
        "state": state,
        **{name: report[name] for name in ("reason", "explanation", "flaky", "changes")},
        "shards": list(shards.values()),
    }


def _evidence_map(checks: list[Json]) -> list[Json]:
    """From each changed input to what it touches."""
    found: dict[str, Json] = {}
    for check in checks:
        for owner in (check, *check["shards"]):
            for change in owner["changes"]:
                row = found.setdefault(change["input"], {"change": change["change"], "touches": {}})
                shards = row["touches"].setdefault(check["label"], [])
                shards += [owner["shard"]] if "shard" in owner else []
    return [
        {
            "input": name,
            "change": row["change"],
            "touches": [
                {"check": label, "shards": shards} for label, shards in row["touches"].items()
            ],
        }
        for name, row in sorted(found.items())[:_MOST_MAPPED]
    ]


def _contract(context: Context, task: Json | None) -> Json | None:
    latest = latest_task(context.private, context.repository.root)
    ledger = latest and claims.view(context.private, latest["session"])
    if not (task and task["contract"] and ledger and (contract := ledger["contract"])):
        return None
    document = contract["document"]
    report: Json = task["contract"]
    return report | {
        "plain_language": document["plain_language"],
        "must_hold": document["must_hold"],
        "done_when": document["verification"]["done_when"],
        "paths": document["boundary"].get("paths") or [],
    }


def coverage_view(repository: Repository) -> list[Json]:
    """Of the recent commits, newest first. Nothing is run, signed or stored."""
    if not repository.resolve("HEAD^{commit}"):
        return []
    judge, found = Judge(repository, read_only=True, approved_work=approved_work), []
    log = repository.git_text(*LOG, "--first-parent", f"-{_RECENT_COMMITS}", "-z", "--format=%H %s")
    for oid, _, subject in (row.partition(" ") for row in log.split("\0") if row):
        try:
            findings = [it for commit in judge.commits([oid]) for it in judge.findings(commit)]
            checks = [{"name": it.name, "covered": it.covered, "why": it.why} for it in findings]
        except Refusal as refusal:
            checks = [{"name": "(policy)", "covered": False, "why": str(refusal)}]
        found.append({"commit": oid[:12], "subject": subject, "checks": checks})
    return found
