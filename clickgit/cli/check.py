"""`check`."""

from __future__ import annotations

import html
from pathlib import Path
from typing import Annotated

import typer

from clickgit.agent.guarded.approved_work import approved_work
from clickgit.base.console import emit_json, printable, say
from clickgit.base.errors import Refusal, describe
from clickgit.cli.coverage import judge_commits, report_lines
from clickgit.cli.options import AsJson, Base, RunMissing
from clickgit.git.repository import discover
from clickgit.inputs.policy_faults import idle_settings
from clickgit.receipts.coverage import Judge, Results, coverage_report, in_ci, is_covered
from clickgit.verify.context import current_folder
from clickgit_policy.compiled import CONFIG


def check(
    revisions: Annotated[
        list[str] | None, typer.Argument(metavar="REV", help="Commits or ranges; else HEAD.")
    ] = None,
    base: Base = None,
    run: RunMissing = False,
    ci: Annotated[
        bool | None,
        typer.Option("--ci/--no-ci", help="Trust only what the base allows. On if CI is set."),
    ] = None,
    summary: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Append a Markdown report to this file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say whether the required checks passed on the content of these commits.

    Exits 0 if they did, 1 if not, and 2 if it could not tell.
    """
    try:
        ci = in_ci() if ci is None else ci
        judge = Judge(discover(current_folder()), base, ci, approved_work=approved_work)
        results = judge_commits(judge, revisions or ["HEAD"], run, as_json)
        if summary:
            with summary.open("a", encoding="utf-8") as file:
                file.write(_summary(results))
    except OSError as error:
        raise Refusal(describe(error)) from None
    if results and not any(
        it.policy["checks"] or it.policy["guarded"]["paths"] or found for it, found in results
    ):
        raise Refusal(
            f"No named check is committed in {CONFIG}.", "`git click init` proposes some."
        )
    for commit, _ in results[:1]:
        for line in idle_settings(judge.repository, commit.policy, list(commit.policy["checks"])):
            say(line)
    if as_json:
        emit_json(coverage_report(judge, results))
    else:
        print("\n".join(map(printable, report_lines(results))) or "The range holds no commit.")
    raise typer.Exit(int(not is_covered(results)))


def _summary(results: Results) -> str:
    """HTML, which is also Markdown, and in which a name cannot turn into markup."""
    rows = ["<tr><th>Commit</th><th>Check</th><th>Result</th><th>Why</th><th>Assurance</th></tr>"]
    for commit, findings in results:
        for found in findings:
            result = "not covered" if not found.covered else "ran" if found.ran else "skipped"
            cells = (
                commit.id[:12],
                found.name + (" (as redefined)" if commit.redefined else ""),
                result,
                found.why,
                found.assurance,
            )
            rows.append(
                "<tr>" + "".join(f"<td>{html.escape(printable(c))}</td>" for c in cells) + "</tr>"
            )
    return "\n### git click\n\n<table>\n" + "\n".join(rows) + "\n</table>\n"
