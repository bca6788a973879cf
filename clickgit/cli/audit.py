"""`audit`: does what would be reused really still pass?"""

from __future__ import annotations

from clickgit.cli.display import show_table
from clickgit.console import emit_json, say
from clickgit.decision import Reuse
from clickgit.known import KnownChecks
from clickgit.run.execution import exit_as
from clickgit.verify import Assessment, Options, verify
from clickgit.workspace import Workspace


def audit_command(words: list[str], as_json: bool) -> int:
    workspace = Workspace()
    workspace.hands_on_stdin = False
    rows = []
    for check in KnownChecks(workspace).select(words):
        before = Assessment(workspace, check)
        result, detail = "skipped", "it would run anyway"
        if isinstance(before.verdict, Reuse):
            options = Options(fresh=True, as_json=as_json)
            options.whole = True
            outcome = verify(workspace, check, options)
            if outcome.attempt and outcome.attempt.execution.interrupted:
                exit_as(outcome.status or 130)
            origin = f"would have been reused from {before.verdict.baseline.commit[:7]}"
            result = "failed" if outcome.status else "agrees"
            detail = f"{origin}, {'but fails now; revoked' if outcome.status else 'and passes'}"
        flaky = before.flaky or result == "failed"
        rows.append({"check": check.label, "result": result, "flaky": flaky, "detail": detail})
    if as_json:
        emit_json({"checks": rows})
    elif rows:
        show_table(
            [str(r["check"]), str(r["result"]), "flaky" if r["flaky"] else "", str(r["detail"])]
            for r in rows
        )
    else:
        say("No check has run here yet, so there is nothing to audit.")
    return int(any(row["result"] == "failed" for row in rows))
