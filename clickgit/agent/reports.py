"""What `status` and `why` know, as data for the command line and the MCP server."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NotRequired, TypedDict, cast

from clickgit.agent.guarded.ledger import COMPLETE
from clickgit.agent.guarded.report import ContractReport, contract_report
from clickgit.agent.mode import GUARDED
from clickgit.agent.task_checks import execution
from clickgit.decide import explain
from clickgit.decide.advice import advice_for
from clickgit.store import requests
from clickgit.store.tasks import latest_task
from clickgit.verify.assessment import Assessment
from clickgit.verify.context import Context
from clickgit.verify.known import KnownChecks
from clickgit.verify.selection import may_select
from clickgit.verify.shards.report import is_every_shard_reused, shard_reports

if TYPE_CHECKING:
    from clickgit.store.tasks import Task
    from clickgit.verify.selection.report import SelectionReport
    from clickgit.verify.shards.report import ShardReport

_MOST_CHANGES_IN_STATUS = 10


if TYPE_CHECKING:

    class CheckReport(explain.VerdictReport):
        check: str  # its label, and its folder if that tells it from others
        id: str
        state: str
        flaky: bool
        shards: list[ShardReport]
        selection: NotRequired[SelectionReport | None]  # in `why`
        advice: NotRequired[list[str]]  # in `why`
        execution: NotRequired[str | None]  # in `status`


class TaskReport(TypedDict):
    id: str
    host: str
    mode: str
    approval_bound: bool
    execution_authority: str
    contract: ContractReport | None
    request_digest: str | None
    mutation_revision: int
    status: str
    checks: dict[str | None, int]  # how many have each kind of execution


class Report(TypedDict):
    compared: str
    task: NotRequired[TaskReport | None]  # in `status`
    checks: list[CheckReport]


def _checks(
    context: Context, words: list[str], known: KnownChecks | None = None
) -> Iterator[tuple[Assessment, CheckReport]]:
    known = known or KnownChecks(context)
    for check in known.select(words):
        assessment, last = Assessment(context, check), known.last_runs.get(check.id)
        report = explain.as_json(check, assessment.verdict, context.site)
        state = "current" if report["reusable"] else "stale"
        if made_in := report["reusable"] and explain.made_elsewhere(
            assessment.verdict, context.site
        ):
            report["explanation"] += f"; it passed in {made_in}"
        if last and not report["reusable"]:
            state = "failed" if check.id in known.failing else state
            if report["reason"] == "never-passed" and last.status:
                report["explanation"] += f"; for its output: git click log {last.id[:8]}"
            elif report["reason"] == "never-passed" and last.remark:
                report["explanation"] = f"its last run was {last.remark}"
        elif report["reason"] == "never-passed":
            state = "never run"
        shards = shard_reports(context, assessment.now) if check.is_split else []
        states = {shard["state"] for shard in shards}
        if (
            state == "stale"
            and states == {"current"}
            and is_every_shard_reused(context, assessment.now)
        ):
            state = "current"
            report |= {"reusable": True, "changes": [], "explanation": "every shard is current"}
            report["reason"] = "shards"
        place = "" if check.name or report["folder"] == "." else f" (in {report['folder']})"
        own = {"check": check.label + place, "id": check.id, "state": state}
        whole = {**own, "flaky": assessment.flaky, **report, "shards": shards}
        yield assessment, cast("CheckReport", whole)


def _compared(context: Context) -> str:
    return "everything" if context.knows_environment else "files only"


def why_report(context: Context, words: list[str]) -> Report:
    from clickgit.verify.selection.report import selection_report

    checks = []
    for assessment, report in _checks(context, words):
        is_stale = not report["reusable"]
        selects = is_stale and may_select(context, assessment.check)
        report["selection"] = selection_report(context, assessment.now) if selects else None
        report["advice"] = advice_for(assessment.verdict, context.site) if is_stale else []
        checks.append(report)
    return {"compared": _compared(context), "checks": checks}


def status_report(context: Context, words: list[str], known: KnownChecks | None = None) -> Report:
    task, checks = latest_task(context.private, context.repository.root), []
    for assessment, report in _checks(context, words, known):
        del report["changes"][_MOST_CHANGES_IN_STATUS:]
        last = requests.latest(context.private, assessment.check.id)
        checks.append(report | {"execution": execution(last, task) if task else None})
    summary = _task_report(context, task, checks) if task else None
    return {"compared": _compared(context), "task": summary, "checks": checks}


def _task_report(context: Context, task: Task, checks: list[CheckReport]) -> TaskReport:
    contract = contract_report(context.repository, context.private, task)
    is_bound = bool(contract and contract["approval"])
    is_complete = contract["status"] == COMPLETE if contract else task["outcome"] is not None
    return {
        "id": task["id"],
        "host": task["host"],
        "mode": GUARDED if contract else task["mode"],
        "approval_bound": is_bound,
        "execution_authority": "approved-contract" if is_bound else "none" if contract else "host",
        "contract": contract,
        "request_digest": task["request"] or None,
        "mutation_revision": task["revision"],
        "status": "active" if not task["finished"] else "complete" if is_complete else "stopped",
        "checks": dict(Counter(check["execution"] for check in checks)),
    }
