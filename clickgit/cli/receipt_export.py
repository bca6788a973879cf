"""`receipt export`."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

import typer

from clickgit.agent.completion import completion_receipt
from clickgit.agent.guarded.approved_work import approved_work
from clickgit.base.console import emit_json
from clickgit.base.errors import Refusal
from clickgit.cli.coverage import judge_commits
from clickgit.cli.options import JsonAnyway
from clickgit.git.repository import discover
from clickgit.receipts.coverage import Judge
from clickgit.receipts.files import as_bundle, as_envelope
from clickgit.store.tasks import latest_task
from clickgit.verify.context import current_folder


class ExportFormat(StrEnum):
    json = "json"
    in_toto = "in-toto"


def export(
    revision: Annotated[
        str | None, typer.Argument(metavar="REV", help="A commit; else HEAD.")
    ] = None,
    form: Annotated[
        ExportFormat, typer.Option("--format", help="in-toto gives a DSSE envelope.")
    ] = ExportFormat.json,
    as_json: JsonAnyway = False,
) -> None:
    """Print a commit's receipts. Exits 1 if a required check has none.

    With no REV, a finished agent task's completion receipt is included, and is enough.
    """
    in_toto = form is ExportFormat.in_toto
    judge = Judge(discover(current_folder()), approved_work=approved_work)
    results = judge_commits(judge, [revision or "HEAD"], run=False)
    if len(results) != 1:
        raise Refusal("A file holds the receipts of one commit.", "Name one, not a range.")
    commit, findings = results[0]
    findings = [it for it in findings if it.name in commit.policy["checks"]]
    task = None if revision or in_toto else latest_task(judge.private, judge.repository.root)
    if completion := task and completion_receipt(judge.repository, judge.private, task):
        exact = [it for it in findings if it.receipt and it.receipt.tree == commit.tree]
        emit_json(as_bundle(commit, exact, completion).model_dump())
        return
    if task and not findings:
        why = "The agent's last task has not finished on evidence that is still current."
        raise Refusal(why, "`git click status` shows what is stale.", status=1)
    if not findings:
        raise Refusal("That commit requires no check.", "`git click init` proposes some.")
    for found in findings:
        if not found.receipt or found.receipt.tree != commit.tree:
            why = (
                "has a receipt only for another tree"
                if found.covered
                else f"is not covered: {found.why}"
            )
            mend = f"git click verify {found.name}" if found.covered else found.mend
            raise Refusal(f"{found.name} {why}.", f"Run: {mend}", status=1)
    emit_json(
        as_envelope(commit, findings, judge.signer)
        if in_toto
        else as_bundle(commit, findings, None).model_dump()
    )
