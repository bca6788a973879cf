"""`audit`: does what would be reused really still pass?"""

from __future__ import annotations

from typing import NamedTuple

import typer

from clickgit.base.console import emit_json, say
from clickgit.cli.display import show_table
from clickgit.cli.options import AsJson, Selection
from clickgit.decide.verdicts import Reuse
from clickgit.receipts.aftermath import verify_and_settle
from clickgit.runners.whole import exit_as
from clickgit.verify.assessment import Assessment
from clickgit.verify.context import open_context
from clickgit.verify.known import KnownChecks
from clickgit.verify.options import Options


class Row(NamedTuple):
    check: str
    result: str
    flaky: bool
    detail: str


def audit(selection: Selection = None, as_json: AsJson = False) -> None:
    """Rerun what would be reused, and revoke any pass that disagrees. Exits 1 if one does."""
    context = open_context(hands_on_stdin=False)
    rows = []
    for check in KnownChecks(context).select(selection or []):
        before = Assessment(context, check)
        result, detail = "skipped", "it would run anyway"
        if isinstance(before.verdict, Reuse):
            options = Options(fresh=True, as_json=as_json, whole=True)
            outcome = verify_and_settle(context, check, options)
            if outcome.attempt and outcome.attempt.execution.interrupted:
                exit_as(outcome.status or 130)
            origin = f"would have been reused from {before.verdict.baseline.commit[:7]}"
            result = "failed" if outcome.status else "agrees"
            detail = f"{origin}, {'but fails now; revoked' if outcome.status else 'and passes'}"
        flaky = before.flaky or result == "failed"
        rows.append(Row(check.label, result, flaky, detail))
    if as_json:
        emit_json({"checks": [row._asdict() for row in rows]})
    elif rows:
        show_table((it.check, it.result, "flaky" if it.flaky else "", it.detail) for it in rows)
    else:
        say("No check has run here yet, so there is nothing to audit.")
    raise typer.Exit(int(any(row.result == "failed" for row in rows)))
