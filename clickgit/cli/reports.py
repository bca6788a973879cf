"""`status` and `why`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from clickgit import explain
from clickgit.advice import advice_for
from clickgit.console import emit_json, printable, say
from clickgit.known import KnownChecks
from clickgit.verify import Assessment, mention_uncommitted
from clickgit.workspace import Workspace


def _reports(words: list[str]) -> Iterator[tuple[Assessment, dict[str, Any]]]:
    workspace = Workspace()
    workspace.hands_on_stdin = False
    mention_uncommitted(workspace)
    known = KnownChecks(workspace)
    checks = known.select(words)
    if not checks:
        say("No check has run here yet. Try: git click verify -- pytest -q")
    for check in checks:
        assessment, last = Assessment(workspace, check), known.last_runs.get(check.id)
        report = explain.as_json(check, assessment.verdict, workspace.repository)
        state = "current" if report["reusable"] else "stale"
        if last and not report["reusable"]:
            state = "failed" if last["status"] else state
            if report["reason"] == "never-passed" and last["remark"]:
                report["explanation"] = f"its last run was {last['remark']}"
        elif report["reason"] == "never-passed":
            state = "never run"
        place = "" if check.name or report["folder"] == "." else f" (in {report['folder']})"
        yield (
            assessment,
            {"check": check.label + place, "state": state, "flaky": assessment.flaky, **report},
        )


def show_status(words: list[str], as_json: bool) -> None:
    reports = [report for _, report in _reports(words)]
    if as_json:
        emit_json({"checks": reports})
    elif reports:
        from clickgit.cli.display import show_table

        show_table((r["check"], r["state"], r["explanation"] + _flaky(r)) for r in reports)


def _flaky(report: dict[str, Any]) -> str:
    return " (it has been flaky)" if report["flaky"] and report["reason"] != "revoked" else ""


def show_why(words: list[str], as_json: bool) -> None:
    reports: list[dict[str, Any]] = [
        report | {"advice": advice_for(assessment)} for assessment, report in _reports(words)
    ]
    if as_json:
        emit_json({"checks": reports})
        return
    for report in reports:
        lines = [f"  {change['input']} {change['change']}" for change in report["changes"]]
        lines += [f"  {path} changed, which policy calls safe" for path in report["safe_changes"]]
        since = (
            f"since its pass on {report['baseline']['commit'][:7]}:" if report["baseline"] else ""
        )
        summary = since if report["reason"] == "changed" else f"- {report['explanation']}"
        for line in (f"{report['check']}: {report['state']} {summary}{_flaky(report)}", *lines):
            print(printable(line))
        for advice in report["advice"]:
            print(printable(f"  hint: {advice}"))
