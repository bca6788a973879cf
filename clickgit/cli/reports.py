"""`status` and `why`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from clickgit.agent.reports import Report, status_report, why_report
from clickgit.base.console import count, emit_json, printable, say, some
from clickgit.cli.display import show_table
from clickgit.verify.context import Context, open_context
from clickgit.verify.plan import mention_policy
from clickgit.verify.shards.report import ShardReport, tally

if TYPE_CHECKING:
    from clickgit.agent.reports import CheckReport
    from clickgit.verify.selection.report import SelectionReport

_MOST_CAUSES = 20


def _context() -> Context:
    context = open_context(hands_on_stdin=False)
    mention_policy(context, [])
    return context


def _rows(whole: Report, as_json: bool) -> list[CheckReport]:
    """The checks to show as text. There are none once the report has gone out as JSON."""
    if as_json:
        emit_json(whole)
        return []
    if not whole["checks"]:
        say("No check has run here yet. Try: git click verify -- pytest -q")
    return whole["checks"]


def show_status(words: list[str], as_json: bool) -> None:
    whole = status_report(_context(), words)
    if not as_json and (contract := whole["task"]["contract"] if whole["task"] else None):
        print(f"Contract {contract['id']} is {contract['status']}.")
        for source in contract["sources"]:
            if source["state"] == "current":
                print(f"  {source['id']} is current: {source['why']}.")
        for obstacle in contract["obstacles"]:
            print(f"  {obstacle}")
    if reports := _rows(whole, as_json):
        show_table(
            (r["check"], r["state"], r["explanation"] + _shards(r) + _flaky(r)) for r in reports
        )


def _shards(report: CheckReport) -> str:
    return (
        f"; its shards: {tally(report['shards'])}"
        if report["shards"] and not report["reusable"]
        else ""
    )


def _flaky(report: CheckReport) -> str:
    return " (it has been flaky)" if report["flaky"] and report["reason"] != "revoked" else ""


def _shard_lines(shards: list[ShardReport]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for it in shards:
        if it["state"] != "current":
            alike.setdefault(f"{it['state']}: {it['explanation']}", []).append(it["shard"])
    return [f"  [{some(names)}] {why}" for why, names in alike.items()]


def _selection_lines(selection: SelectionReport | None) -> list[str]:
    if not selection:
        return []
    causes, unsure = selection["causes"], selection["needs_import"]
    lines = [f"  {selection['explanation']}"]
    lines += (
        f"    {it['explanation']}: {it['examples'][0]}{', ...' * (it['tests'] > 1)}"
        for it in causes[:_MOST_CAUSES]
    )
    if more := len(causes[_MOST_CAUSES:]):
        lines.append(f"    and {count(more, 'more cause')}, which --json lists")
    if unsure:
        lines.append(f"    only a real import can tell what else has changed with {some(unsure)}")
    return lines


def show_why(words: list[str], as_json: bool) -> None:
    for report in _rows(why_report(_context(), words), as_json):
        lines = [f"  {change['input']} {change['change']}" for change in report["changes"]]
        lines += [f"  {path} changed, which policy calls safe" for path in report["safe_changes"]]
        lines += _shard_lines(report["shards"]) + _selection_lines(report["selection"])
        since = (
            f"since its pass on {report['baseline']['commit'][:7]}:" if report["baseline"] else ""
        )
        summary = since if report["reason"] == "changed" else f"- {report['explanation']}"
        for line in (f"{report['check']}: {report['state']} {summary}{_flaky(report)}", *lines):
            print(printable(line))
        for advice in report["advice"]:
            print(printable(f"  hint: {advice}"))
